"""Other people's files, in places that a store needs for its own."""

import json
import os
import re
from contextlib import suppress

from decon_storage.files import exists, reading
from decon_storage.store.folder import MARKER, Store, is_intact


def foreign_keys(store: Store) -> list[str]:
    """What making a store here would replace, or take for a run and later delete."""
    with reading(store.location):
        if store.is_local and not os.path.isdir(store.location):
            return []
        marked, used = exists(store.url(MARKER)), _holds_work(store)
        if marked and not _is_our_marker(store, used):
            return [MARKER]
        if marked or used:
            return []
        files = [key for key in ("runs", "latest", "work") if os.path.isfile(store.url(key))]
        return files or [
            f"{folder}/{name}"
            for folder in ("runs", "latest")
            for name in store.names(folder)
            if name.isdecimal()
        ]


def _holds_work(store: Store) -> bool:
    """Whether a folder has anything under a name that only our hashes make."""
    names = (name for folder in ("estimates", "problems") for name in store.names(folder))
    return any(re.search(r"\b[0-9a-f]{20}\b", name) for name in names)


def _is_our_marker(store: Store, used: bool) -> bool:
    """A damaged marker is repaired in a folder of results, unless it is some other JSON."""
    if os.path.isdir(store.url(MARKER)):
        return False
    if is_intact(store.read_document, MARKER):
        return True
    with suppress(ValueError, TypeError):
        document = json.loads(store.read(MARKER))
        return used and ("format_version" in document or "checksum" in document)
    return used

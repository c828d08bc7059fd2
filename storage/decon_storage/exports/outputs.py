"""Files that the user names, local or at a URL, which appear whole or not at all."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import fsspec

from decon_core.errors import InputError
from decon_storage.files import shown
from decon_storage.store.folder import Store


def format_of(out: str | os.PathLike[str], formats: Collection[str]) -> str:
    """Which of `formats` a file's name ends in."""
    for name in formats:
        if os.fspath(out).lower().endswith(f".{name}"):
            return name
    endings = ", ".join(f".{name}" for name in formats)
    raise InputError(f"{shown(os.fspath(out))}: end the file's name in one of {endings}.")


def folder_and_name(out: str | os.PathLike[str]) -> tuple[Store, str]:
    folder, name = os.path.split(os.fspath(out))
    return Store(folder or "."), name


@contextmanager
def staged(out: str | os.PathLike[str]) -> Iterator[Path]:
    """A local path to fill, which becomes `out` if the block ends well."""
    folder, name = folder_and_name(out)
    if not folder.is_local:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch, name)
            filesystem, path = fsspec.url_to_fs(folder.url(name))
            filesystem.put_file(os.path.join(scratch, name), path)
        return
    target = Path(folder.location, name)
    try:
        if target.is_dir():
            raise IsADirectoryError("it is a folder")
        target.parent.mkdir(parents=True, exist_ok=True)
        beside = tempfile.TemporaryDirectory(suffix=".partial", dir=target.parent)
    except OSError as error:
        raise InputError(f"{target} cannot be written ({error}). Choose another --out.") from None
    with beside as scratch:
        yield Path(scratch, name)
        Path(scratch, name).replace(target)

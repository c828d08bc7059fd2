"""Paths and URLs, read through fsspec and shown without their credentials."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from glob import has_magic
from typing import NamedTuple
from urllib.parse import urlsplit

import fsspec
from fsspec.registry import known_implementations

from decon_core.errors import InputError


def is_url(location: str) -> bool:
    return "://" in location


def shown(location: str) -> str:
    """A location fit for messages and provenance: no user, password or signed query."""
    if not is_url(location):
        return location
    parts = urlsplit(location)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def absolute(location: str | os.PathLike[str]) -> str:
    """A URL as it is, or a path with `~` and any link among its folders resolved."""
    location = os.fspath(location).removeprefix("file://")
    if is_url(location):
        return location
    folder, name = os.path.split(os.path.expanduser(location))
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def located(location: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system and the path in it. fsspec alone would split `elt-2::GFP.tsv` in two."""
    start = location.partition("::")[0] if is_url(location) else "file://"
    filesystem, _ = fsspec.url_to_fs(start, use_listings_cache=False)
    return filesystem, filesystem._strip_protocol(location)


def exists(location: str) -> bool:
    """Whether anything is there, even a broken link."""
    if not is_url(location):
        return os.path.lexists(location)
    with reading(location):
        filesystem, path = located(location)
        return bool(filesystem.exists(path))


def sha256_of(location: str) -> str:
    """Of a file's content; blank for anything that is no file."""
    with reading(location):
        filesystem, path = located(location)
        if not filesystem.isfile(path):
            return ""
        with filesystem.open(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def reading(location: str) -> Iterator[None]:
    """Report a failure to reach `location` as bad input, without echoing its credentials."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{shown(location)}: no such file. Check the path.") from None
    except ImportError:
        raise missing_backend(location) from None
    except InputError:
        raise
    except Exception as error:  # each fsspec backend has error classes of its own
        cause = type(error).__name__ if is_url(location) else error
        raise InputError(
            f"{shown(location)} cannot be read ({cause}). Check the location and your access."
        ) from None


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(
        f"{purpose} needs the {extra} extra. In the project's folder, run: "
        f'pip install ".[{extra}]"'
    )


def missing_backend(location: str) -> InputError:
    """What to install for a URL whose file system cannot be imported."""
    protocol = urlsplit(location).scheme
    if protocol in ("s3", "s3a"):
        return missing_extra("s3", shown(location))
    known = known_implementations.get(protocol, {})
    package = known.get("class", protocol).partition(".")[0]
    cure = known.get("err", "") if package == "fsspec" else f"Run: pip install {package}"
    return InputError(
        f"{shown(location)} needs a package for {protocol}:// that is missing. {cure}"
    )


def expand(patterns: Iterable[str]) -> list[str]:
    """The files that paths, URLs and globs name, each once. A glob may match nothing."""
    found = []
    for pattern in patterns:
        if not has_magic(shown(pattern)) or os.path.exists(pattern):
            found.append(pattern)
            continue
        with reading(pattern):
            filesystem, path = located(pattern)
            matches = sorted(filesystem.glob(path))
        found += map(filesystem.unstrip_protocol, matches) if is_url(pattern) else matches
    return list(dict.fromkeys(found))


class Stamp(NamedTuple):
    """Changes whenever a file does. `modified` is 0 where the file system does not tell."""

    modified: float
    identity: str


def stamps(locations: Iterable[str]) -> dict[str, Stamp]:
    """The stamps of those files that exist, by shown location."""
    found = {}
    for location in locations:
        with reading(location), suppress(FileNotFoundError):
            filesystem, path = located(location)
            modified = 0.0
            with suppress(NotImplementedError):
                modified = filesystem.modified(path).timestamp()
            found[shown(location)] = Stamp(modified, filesystem.ukey(path))
    return found

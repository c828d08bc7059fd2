"""The output folder, local or on object storage, as atomic and checksummed files."""

import hashlib
import io
import json
import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import fsspec
import numpy as np

from decon_core.arrays import Arrays
from decon_core.errors import InputError, RunError
from decon_storage.files import is_url, missing_backend, reading, shown

FORMAT_VERSION = 2
MARKER = "decon.json"
_DIGEST_BYTES = 32
_LOCK_SECONDS = 10

Document = dict[str, Any]
Content = TypeVar("Content")


class DamagedError(RunError):
    """A stored file is missing or fails its checksum."""

    def __init__(self, location: str, key: str) -> None:
        super().__init__(location, key)
        self.location, self.key = location, key

    def __str__(self) -> str:
        return (
            f"{self.location}/{self.key} is damaged or missing. Repeat the command that wrote "
            "it to recompute just that part, or drop its run with `decon remove`. `decon verify` "
            "lists all damage."
        )


def digest(*parts: Any) -> str:
    """A short hash of JSON values and named arrays, the same on every machine."""
    sha = hashlib.sha256()

    def describe(array: np.ndarray) -> list[Any]:
        sha.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        return [array.dtype.str, array.shape]

    sha.update(json.dumps(parts, sort_keys=True, default=describe).encode())
    return sha.hexdigest()[:20]


class Store:
    """Files under one folder or URL. A reader sees a file whole or not at all."""

    holds_cubes = True

    def __init__(self, location: str | os.PathLike[str]) -> None:
        location = os.fspath(location).removeprefix("file://")
        self.is_local = not is_url(location)
        if shown(location) != location:
            raise InputError(
                f"{shown(location)}: give credentials in the environment, not in the URL."
            )
        if self.is_local:
            self.location = self._root = os.path.abspath(os.path.expanduser(location))
            self._filesystem = fsspec.filesystem("file")
            return
        self.location = location.rstrip("/")
        try:
            self._filesystem, self._root = fsspec.url_to_fs(self.location, use_listings_cache=False)
        except ImportError:
            raise missing_backend(location) from None
        except ValueError as error:
            raise InputError(f"{location}: {error}. Give a folder or an s3:// URL.") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.location,)  # a worker connects with its own credentials

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Store) and other.location == self.location

    def __hash__(self) -> int:
        return hash(self.location)

    @classmethod
    def create(cls, location: str | os.PathLike[str]) -> "Store":
        """Open a store, making it if need be. Other files in the folder are left alone."""
        store = cls(location)
        try:
            store.claim_document(MARKER, {"format_version": FORMAT_VERSION})
        except (FileExistsError, NotADirectoryError, PermissionError, FileNotFoundError) as error:
            raise InputError(
                f"{store.location} cannot be written ({error}). Choose another --out."
            ) from None
        return cls.open(location)

    @classmethod
    def open(cls, location: str | os.PathLike[str]) -> "Store":
        store = cls(location)
        with reading(store.location):
            if not store.exists(MARKER):
                raise InputError(f"{store.location} holds no results. Give a run's --out folder.")
        if (version := store.read_document(MARKER)["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{store.location} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade lineage-decon."
            )
        return store

    def url(self, key: str) -> str:
        return f"{self.location}/{key}"

    def exists(self, key: str) -> bool:
        return bool(self._filesystem.exists(f"{self._root}/{key}"))

    def names(self, folder: str) -> list[str]:
        """What a folder holds, sorted, less files still being written and macOS's `._` files."""
        try:
            paths = self._filesystem.ls(f"{self._root}/{folder}", detail=False)
        except FileNotFoundError:
            return []
        names = (path.rstrip("/").rpartition("/")[2] for path in paths)
        return sorted(n for n in names if not (n.startswith(".") or n.endswith(".partial")))

    def make_folder(self, folder: str) -> None:
        if self.is_local:
            Path(self._root, folder).mkdir(parents=True, exist_ok=True)

    def delete(self, key: str) -> None:
        """Remove a file or a whole folder, if it is there."""
        with suppress(FileNotFoundError):
            if self.is_local or self._filesystem.isdir(f"{self._root}/{key}"):
                self._filesystem.rm(f"{self._root}/{key}", recursive=True)
            else:
                self._filesystem.rm_file(f"{self._root}/{key}")

    def read(self, key: str) -> bytes:
        try:
            return self._filesystem.cat_file(f"{self._root}/{key}")
        except FileNotFoundError:
            raise DamagedError(self.location, key) from None

    def write(self, key: str, data: bytes, *, replace: bool = True) -> None:
        """Without `replace`, the first of several writers wins and the others change nothing."""
        try:
            if self.is_local:
                _write_atomically(Path(self._root, key), data, replace)
            else:
                mode = "overwrite" if replace else "create"
                self._filesystem.pipe_file(f"{self._root}/{key}", data, mode=mode)
        except OSError:  # each S3 server words a lost race in its own way
            if replace or not self.exists(key):
                raise

    def read_document(self, key: str) -> Document:
        with suppress(ValueError, AttributeError, TypeError):
            document = json.loads(self.read(key))
            if document.pop("checksum", None) == digest(document):
                return document
        raise DamagedError(self.location, key)

    def write_document(
        self, key: str, document: Mapping[str, Any], *, replace: bool = True
    ) -> None:
        plain = json.loads(json.dumps(document))  # as a reader will see it
        sealed = json.dumps({**plain, "checksum": digest(plain)}, indent=1)
        self.write(key, sealed.encode(), replace=replace)

    def read_arrays(self, key: str) -> Arrays:
        data = self.read(key)
        archive, checksum = data[:-_DIGEST_BYTES], data[-_DIGEST_BYTES:]
        del data
        if hashlib.sha256(archive).digest() != checksum:
            raise DamagedError(self.location, key)
        with np.load(io.BytesIO(archive)) as arrays:
            return dict(arrays)

    def write_arrays(self, key: str, arrays: Arrays, *, replace: bool = True) -> None:
        """Write an npz archive followed by its SHA-256."""
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        buffer.write(hashlib.sha256(buffer.getvalue()).digest())
        self.write(key, buffer.getvalue(), replace=replace)

    def claim_document(self, key: str, document: Mapping[str, Any]) -> Document:
        """The intact document at `key`, which is `document` unless another came first."""
        return self._claim(key, self.read_document, self.write_document, lambda: document)

    def claim_arrays(self, key: str, make: Callable[[], Arrays]) -> Arrays:
        """The intact arrays at `key`, made now unless they are there already."""
        return self._claim(key, self.read_arrays, self.write_arrays, make)

    def _claim(
        self,
        key: str,
        read: Callable[[str], Content],
        write: Callable[..., None],
        make: Callable[[], Any],
    ) -> Content:
        if present := self.exists(key):
            with suppress(DamagedError):
                return read(key)
        write(key, make(), replace=present)
        return read(key)


def _write_atomically(path: Path, data: bytes, replace: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        (os.replace if replace else _place_first)(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _place_first(partial: Path, path: Path) -> None:
    """Put a file in place, unless another is there."""
    try:
        os.link(partial, path)
    except FileExistsError:
        raise
    except OSError:  # exFAT, SMB and synced folders have no hard links, so take turns
        with _locked(path.with_name(f"{path.name}.lock.partial")):
            if not path.exists():
                os.replace(partial, path)


@contextmanager
def _locked(lock: Path) -> Iterator[None]:
    """Making a folder is atomic everywhere. A lock that outlasts the wait is a killed writer's."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        with suppress(FileExistsError):
            lock.mkdir()
            break
        time.sleep(0.01)
    try:
        yield
    finally:
        with suppress(OSError):
            lock.rmdir()


def is_intact(read: Callable[..., object], *arguments: object) -> bool:
    """Whether a read succeeds, rather than finding damage."""
    try:
        read(*arguments)
    except DamagedError:
        return False
    return True

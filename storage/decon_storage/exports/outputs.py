"""The one rule for outputs, which every command that writes goes through.

1. An input of the command, or of the runs that it reads, is never written, by whatever path.
2. A file whose name we chose is replaced or deleted only if we wrote it and it is unchanged.

Anything else is refused before a byte is written, and a file appears whole or not at all.
"""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import overload

from decon_core.errors import InputError, listed
from decon_storage.exports.protected import ProtectedInputs
from decon_storage.files import absolute, exists, is_url, located, sha256_of, shown
from decon_storage.store.folder import DamagedError, Store
from decon_storage.store.ownership import foreign_keys

Location = str | os.PathLike[str]


def format_of(out: Location, formats: Collection[str]) -> str:
    """Which of `formats` a file's name ends in."""
    for name in formats:
        if os.fspath(out).lower().endswith(f".{name}"):
            return name
    endings = ", ".join(f".{name}" for name in formats)
    raise InputError(f"{shown(os.fspath(out))}: end the file's name in one of {endings}.")


class Outputs:
    """Hands out the places that one command may write to.

    `given` is whatever the command was given: options, paths, globs and tables. Every file that
    they name is protected. `results` is the folder or Dataset that the command reads, if any.
    """

    def __init__(self, *given: object, results: object = None) -> None:
        self._inputs = ProtectedInputs(given, results)
        self._files: set[str] = set()

    @overload
    def file(self, out: Location, formats: Collection[str]) -> "OutputFile": ...
    @overload
    def file(self, out: Location | None, formats: Collection[str]) -> "OutputFile | None": ...
    def file(self, out: Location | None, formats: Collection[str]) -> "OutputFile | None":
        """A file that the user named, in one of `formats`. It may replace any file but an input."""
        if out is None:
            return None
        kind, location = format_of(out, formats), absolute(out)
        Store(location)  # refuses credentials, and URLs that cannot be written
        self._inputs.refuse(os.fspath(out))
        if location in self._files:
            raise InputError(f"{location} is named for two outputs. Give each a name of its own.")
        if os.path.isdir(location):
            raise InputError(f"{location} cannot be written (it is a folder). Name a file.")
        self._files.add(location)
        return OutputFile(location, kind)

    def folder(
        self, out: Location, command: str, names: Iterable[str] = (), marks: Sequence[bytes] = ()
    ) -> "OutputFolder":
        """A folder for files that `command` names. Give `names` to refuse before the work starts.

        In a folder with no record of what we wrote, a file that holds one of `marks` is ours.
        """
        folder = OutputFolder(Store(absolute(out)), command, self._inputs, marks)
        folder.check(names)
        return folder

    def check_store(self, out: Location) -> None:
        store = Store(out)
        if foreign := foreign_keys(store):
            raise _not_ours(store, foreign)

    def store(self, out: Location) -> Store:
        """Create or open a folder of results, and note its inputs there for later commands."""
        self.check_store(out)
        store = Store.create(out)
        self._inputs.record(store)
        return store


@dataclass(frozen=True)
class OutputFile:
    """A file that has passed the rule. `kind` is its format."""

    location: str
    kind: str

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A local path to fill, which becomes the file if the block ends well."""
        folder, name = os.path.split(self.location)
        with _scratch(folder) as scratch:
            yield scratch / name
            _move(scratch / name, self.location)


@dataclass(frozen=True)
class OutputFolder:
    """The files of one command in a folder, with a hidden record of the SHA-256 of each."""

    store: Store
    command: str
    inputs: ProtectedInputs
    marks: Sequence[bytes]

    @property
    def _record_key(self) -> str:
        return f".decon-{self.command}.json"

    def _record(self) -> dict[str, list[str]]:
        with suppress(DamagedError, NotADirectoryError):
            files = self.store.read_document(self._record_key)["files"]
            return {name: hashes for name, hashes in files.items() if ".." not in name.split("/")}
        return {}

    def check(self, names: Iterable[str], new: Mapping[str, str] = {}) -> None:
        """Refuse unless these files and our earlier ones may go. `new` hashes what would come."""
        record, foreign = self._record(), []
        for name in dict.fromkeys([*names, *record]):
            if not exists(location := self.store.url(name)):
                continue
            self.inputs.refuse(location)
            found = sha256_of(location)
            if not found or found not in [new.get(name), *record.get(name, ())]:
                marks = self.marks if found and not record else ()
                foreign += [] if any(mark in self.store.read(name) for mark in marks) else [name]
        if foreign:
            raise _not_ours(self.store, foreign)

    def write(self, files: Mapping[str, bytes]) -> None:
        with self.staged() as scratch:
            for name, data in files.items():
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(data)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """An empty local folder to fill. Its files then take the place of all our earlier ones."""
        had_files = bool(self._record())
        with _scratch(self.store.location) as scratch:
            yield scratch
            paths = sorted(path for path in scratch.rglob("*") if path.is_file())
            self._commit({path.relative_to(scratch).as_posix(): path for path in paths})
        if had_files:
            self._remove_if_empty([""])

    def _commit(self, paths: Mapping[str, Path]) -> None:
        new, old = {name: sha256_of(str(path)) for name, path in paths.items()}, self._record()
        self.check(new, new)
        # An interruption leaves some files of each set, so the record knows both until the end.
        self._save(old | {name: [*old.get(name, ()), found] for name, found in new.items()})
        stale = old.keys() - new.keys()
        for name in stale:
            self.store.delete(name)
        for name, path in paths.items():
            _move(path, self.store.url(name))
        self._save({name: [found] for name, found in new.items()})
        self._remove_if_empty({os.path.dirname(name) for name in stale})

    def _save(self, record: dict[str, list[str]]) -> None:
        if record:
            self.store.write_document(self._record_key, {"files": record})
        elif self.store.exists(self._record_key):
            self.store.delete(self._record_key)

    def _remove_if_empty(self, folders: Iterable[str]) -> None:
        for folder in folders if self.store.is_local else ():
            with suppress(OSError):
                os.rmdir(self.store.url(folder))


def _not_ours(store: Store, names: list[str]) -> InputError:
    them = "them" if len(names) > 1 else "it"
    return InputError(
        f"{store.location} already holds {listed(names)}. decon has no record of writing {them}, "
        f"or you have changed {them} since, so nothing was written. Move or delete {them}, or "
        "choose another --out."
    )


@contextmanager
def _scratch(folder: str) -> Iterator[Path]:
    """A temporary folder, on the disk of `folder` if that is local, which is not yet created."""
    within = None
    if not is_url(folder):
        within = next(path for path in (Path(folder), *Path(folder).parents) if path.exists())
    try:
        scratch = tempfile.TemporaryDirectory(suffix=".partial", dir=within)
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written ({error.strerror}). Choose another --out."
        ) from None
    with scratch as name:
        yield Path(name)


def _move(path: Path, location: str) -> None:
    if is_url(location):
        filesystem, target = located(location)
        filesystem.put_file(str(path), target)
    else:
        os.makedirs(os.path.dirname(location), exist_ok=True)
        path.replace(location)

"""The inputs of a command and of the runs that it reads, recognised by whatever path."""

import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase

from decon_core.errors import InputError
from decon_core.settings import Options
from decon_storage.files import absolute, exists, is_url, sha256_of, shown
from decon_storage.store.folder import DamagedError, Store, digest

_RECORDS = "work/inputs"


class ProtectedInputs:
    def __init__(self, given: object, results: object) -> None:
        self._given, self._results = list(_locations(given)), results

    def refuse(self, out: str) -> None:
        """Raise if `out` is one of the inputs."""
        if not exists(target := absolute(out)):
            return
        if any(_is_same(target, location) for location in self._given):
            raise InputError(f"{shown(out)} is one of the inputs. Choose another --out.")
        # By its place, since it may have been edited; and by its content, since it may have moved.
        places, hashes = _inputs_of(self._results)
        if any(_is_same(target, place) for place in places) or (
            hashes and sha256_of(target) in hashes
        ):
            raise InputError(
                f"{shown(out)} is one of the inputs of this run. Choose another --out."
            )

    def record(self, store: Store) -> None:
        """Note in the store where its inputs are."""
        places = sorted({shown(at) for at in self._given if is_url(at) or os.path.isfile(at)})
        if places:
            store.claim_document(f"{_RECORDS}/{digest(places)}.json", {"inputs": places})


def _locations(given: object) -> Iterator[str]:
    """Every text is taken for a possible path or glob, so that no new option is overlooked."""
    if isinstance(given, str | os.PathLike):
        location = absolute(given)
        yield location
        if glob.has_magic(os.fspath(given)) and not is_url(location):
            yield from map(absolute, glob.glob(os.path.expanduser(given), recursive=True))
    elif isinstance(given, Options):
        yield from _locations([v for name, v in given if name.rpartition("_")[2] != "out"])
    elif isinstance(given, list | tuple):
        for each in given:
            yield from _locations(each)


def _is_same(target: str, location: str) -> bool:
    if is_url(target) or is_url(location):
        return target == shown(location) or fnmatchcase(target, shown(location))
    with suppress(OSError):
        return os.path.samefile(target, location)
    return False


def _inputs_of(results: object) -> tuple[list[str], set[str]]:
    """Where the inputs of a Dataset, or of all the runs in a folder, were; and their SHA-256."""
    places: list[str] = []
    read: list[Mapping[str, str]] = [getattr(results, "attrs", {}).get("input_hashes", {})]
    if isinstance(results, str | os.PathLike):
        from decon_storage.store.runs import all_runs  # Zarr is slow to import

        store = Store(results)
        for name in store.names(_RECORDS):
            with suppress(DamagedError):
                places += store.read_document(f"{_RECORDS}/{name}")["inputs"]
        for run in all_runs(store):
            with suppress(DamagedError):
                read += [e.attributes.get("input_hashes", {}) for e in run.planned_estimates]
    hashes = {found for each in read for found in each.values()}
    return places + [absolute(label) for each in read for label in each], hashes

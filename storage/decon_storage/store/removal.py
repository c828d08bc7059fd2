"""Remove a run, and whatever the remaining runs do not need."""

import re
from collections.abc import Iterator

from decon_core.errors import InputError
from decon_storage.store.checkpoints import chain_key
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import DamagedError, Store
from decon_storage.store.problems import StoredProblem
from decon_storage.store.runs import Run, all_runs, latest_run
from decon_storage.store.writers import LAPSE_SECONDS, active_writers

_HASHED = re.compile(r"([\w-]+-)?[0-9a-f]{20}(\.zarr)?")  # any other name is not ours to delete
_OUTPUTS, _SOURCES = ("work", "estimates"), ("problems", "checkpoints")


def remove_run(run: Run) -> list[int]:
    """Returns the runs that are too damaged to say what they need, which is therefore all kept."""
    store = run.store
    if run == latest_run(store):
        raise InputError(
            f"Run {run.number} is the latest in {store.location}. Publish another first, or "
            "delete the whole folder."
        )
    stored = [*_hashed_keys(store)]  # listed first, so that nothing newer is taken for unneeded
    _refuse_while_written(run)
    needed, unknown = set(), []
    for other in all_runs(store):
        if other != run:
            try:
                for estimate in other.known_estimates:
                    needed |= {estimate.folder, estimate.group, *_sources(estimate, stored)}
            except DamagedError:
                unknown.append(other.number)
    unneeded = [] if unknown else [key for key in stored if key not in needed]
    # Manifests go first, so that no reader finds a published run with parts missing.
    own = [*run.manifest_keys, run.pointer_key, run.folder, run.report_key.rpartition("/")[0]]
    for key in [*own, *unneeded]:
        store.delete(key)
    return unknown


def _refuse_while_written(run: Run) -> None:
    for writer in active_writers(run.store):
        if writer["run"] in (run.number, None):  # one still being planned may need anything
            what = f"Run {run.number}" if writer["run"] else run.store.location
            raise InputError(
                f"{what} is being written by process {writer['process']} on {writer['host']}. "
                f"Let it finish or stop it; if it was killed, wait {LAPSE_SECONDS} seconds."
            )


def _hashed_keys(store: Store) -> Iterator[str]:
    for folder in (*_OUTPUTS, *_SOURCES):
        yield from (f"{folder}/{name}" for name in store.names(folder) if _HASHED.fullmatch(name))


def _sources(estimate: Estimate, stored: list[str]) -> list[str]:
    """An estimate's problem and checkpoints; every one stored, if its plan is damaged."""
    try:
        problem = estimate.attributes.get("problem")
    except DamagedError:
        return [key for key in stored if key.startswith(_SOURCES)]
    if not problem:
        return []
    return [StoredProblem(estimate.store, problem).folder, f"checkpoints/{chain_key(estimate)}"]

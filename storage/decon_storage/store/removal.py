"""Remove a run, and what it alone needs."""

from collections.abc import Iterable

from decon_core.errors import InputError
from decon_storage.store.checkpoints import chain_key
from decon_storage.store.estimate import Estimate
from decon_storage.store.problems import StoredProblem
from decon_storage.store.runs import Run, all_runs, latest_run


def remove_run(run: Run) -> None:
    store = run.store
    if run == latest_run(store):
        raise InputError(
            f"Run {run.number} is the latest in {store.location}. Publish another first, or "
            "delete the whole folder."
        )
    others = (e for other in all_runs(store) if other != run for e in other.planned_estimates)
    shared = set(_folders(others))
    own = [folder for folder in _folders(run.planned_estimates) if folder not in shared]
    # Manifests go first, so that no reader finds a published run with parts missing.
    for key in [*run.manifest_keys, run.folder, run.report_key.rpartition("/")[0], *own]:
        store.delete(key)


def _folders(estimates: Iterable[Estimate]) -> list[str]:
    folders = []
    for estimate in estimates:
        folders += [estimate.folder, estimate.group]
        if problem := estimate.attributes.get("problem"):
            folders.append(StoredProblem(estimate.store, problem).folder)
            folders.append(f"checkpoints/{chain_key(estimate)}")
    return folders

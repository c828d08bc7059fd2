"""Find everything that is damaged in a store."""

from collections.abc import Iterator
from contextlib import suppress

from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import DamagedError, Store, is_intact
from decon_storage.store.problems import StoredProblem
from decon_storage.store.runs import all_runs, latest_run


def damaged_keys(store: Store) -> list[str]:
    damaged: list[str] = []
    estimates: dict[Estimate, None] = {}
    runs = all_runs(store)
    for run in runs:
        damaged += _damaged_among(store, [f"{run.folder}/plan.json", *run.manifest_keys])
        with suppress(DamagedError):
            estimates |= dict.fromkeys(run.known_estimates)
    latest = latest_run(store)
    if latest and not latest.manifest_keys:
        damaged.append(f"{latest.folder}/manifest")
    for estimate in estimates:
        try:
            damaged += _damage_of(estimate)
        except DamagedError as error:
            damaged.append(error.key)
    return list(dict.fromkeys(damaged))


def _damage_of(estimate: Estimate) -> Iterator[str]:
    store = estimate.store
    keys = [f"{estimate.folder}/{name}" for name in store.names(estimate.folder)]
    if problem := estimate.attributes.get("problem"):
        keys += [estimate.learnt_key, *StoredProblem(store, problem).keys(estimate.plan["genes"])]
    yield from _damaged_among(store, keys)
    if metadata := estimate.damaged_metadata():
        yield from metadata  # the chunks cannot be found without it
        return
    for chunk_keys in estimate.damaged_chunks().values():
        yield from chunk_keys


def _damaged_among(store: Store, keys: list[str]) -> list[str]:
    readers = {"json": store.read_document, "npz": store.read_arrays}
    return [
        key
        for key in keys
        if (read := readers.get(key.rpartition(".")[2])) and not is_intact(read, key)
    ]

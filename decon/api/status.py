"""`decon.status`: a folder's runs, and how far the last one has come."""

from dataclasses import dataclass

from decon.api.arguments import Location
from decon_storage.store.estimate import Estimate, status_counts
from decon_storage.store.folder import Document, Store, is_intact
from decon_storage.store.runs import Run, all_runs, find_run, latest_run

_RECENT_CHUNKS = 50
_PAUSE_FACTOR = 3  # a gap this many times the longest chunk means that the run was stopped


@dataclass(frozen=True)
class RunState:
    number: int
    kind: str
    planned: str
    state: str  # published, partly published, unfinished or damaged
    is_latest: bool
    methods: tuple[str, ...]


@dataclass(frozen=True)
class Progress:
    condition: str
    method: str
    genes: int
    done: int
    by_status: dict[str, int]
    seconds_left: float | None  # at the pace of the last chunks; None before the first


@dataclass(frozen=True)
class FolderStatus:
    runs: list[RunState]
    run: int | None  # the one that `progress` describes
    progress: list[Progress]


def status(out: Location, run: int | str | None = None) -> FolderStatus:
    """List the runs in `out`, with the progress of one.

    Parameters
    ----------
    out
        The folder or URL that the runs were written to.
    run
        The number of the run whose progress to give; by default the last planned.
    """
    store = Store.open(out)
    runs, latest = all_runs(store), latest_run(store)
    if not runs:
        return FolderStatus([], None, [])
    chosen = runs[-1] if run is None else find_run(store, run)
    contents = chosen.plan["estimates"] if chosen.has_plan else {}
    progress = [
        _progress(condition, method, Estimate(store, key))
        for condition, keys in contents.items()
        for method, key in keys.items()
    ]
    return FolderStatus([_state(each, each == latest) for each in runs], chosen.number, progress)


def _state(run: Run, is_latest: bool) -> RunState:
    if not (run.has_plan and is_intact(lambda: run.manifest)):
        return RunState(run.number, "", "", "damaged", is_latest, ())
    state = "unfinished"
    if run.manifest_keys:
        state = "published" if run.is_complete else "partly published"
    methods = dict.fromkeys(method for keys in run.plan["estimates"].values() for method in keys)
    plan = run.plan
    return RunState(run.number, plan["kind"], plan["planned"], state, is_latest, tuple(methods))


def _progress(condition: str, method: str, estimate: Estimate) -> Progress:
    records = estimate.records()
    genes, done = estimate.plan["genes"], sum(map(estimate.size, records))
    left = (genes - done) * _seconds_per_gene(list(records.values())) if records else None
    return Progress(condition, method, genes, done, status_counts(records), left)


def _seconds_per_gene(records: list[Document]) -> float:
    """Wall time, so that it reflects how many workers there are."""
    recent = sorted(records, key=lambda record: -record["finished"])[:_RECENT_CHUNKS]
    pause = _PAUSE_FACTOR * max(record["seconds"] for record in recent) + 1
    began, genes = recent[0]["finished"], 0
    for record in recent:
        if began - record["finished"] > pause:
            break
        began = min(began, record["finished"] - record["seconds"])
        genes += sum(record["status"].values())
    return (recent[0]["finished"] - began) / genes

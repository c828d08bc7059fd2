"""The one loop that computes what a store lacks, for runs, mixtures and the study."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from decon_flows.execution.clusters import connected
from decon_flows.execution.jobs import Job, Outcome, Workers, gene_range, run_jobs
from decon_flows.execution.monitor import Monitor
from decon_flows.options import ClusterOptions
from decon_storage.store.estimate import Estimate


@dataclass(frozen=True)
class Backlog:
    """Of so many `genes`, the `jobs` for those that are not stored yet.

    Up to `few` genes are solved before worker processes could start. It is 0 for work of
    unknown length, which may also spread over a worker for each gene.
    """

    label: str
    genes: int
    jobs: list[Job]
    few: float

    @property
    def missing(self) -> int:
        return sum(job.genes for job in self.jobs)


@dataclass(frozen=True)
class Stage:
    """Work that runs together, what follows it, and whether newer input has made it needless."""

    backlogs: Sequence[Backlog]
    then: Callable[[], None] = lambda: None
    superseded: Callable[[], bool] = lambda: False


def chunk_backlog(
    estimate: Estimate, solve: Callable[[Estimate, int], Outcome], few: float, monitor: Monitor
) -> Backlog:
    """A job for each chunk that the estimate lacks, damaged ones included."""
    if damaged := estimate.reopen_damaged():
        monitor.note(f"Recomputing what is damaged: {', '.join(damaged)}")
    label, records = estimate.attributes["method"], estimate.records()
    jobs = [
        Job(label, gene_range(estimate.rows(chunk)), estimate.size(chunk), solve, (estimate, chunk))
        for chunk in estimate.chunks
        if chunk not in records
    ]
    return Backlog(label, estimate.plan["genes"], jobs, few)


@dataclass(frozen=True)
class Load:
    """So many genes in so many jobs, with `few` as in a Backlog."""

    genes: int
    jobs: int
    few: float


def compute_missing(stages: Sequence[Stage], options: ClusterOptions, monitor: Monitor) -> None:
    """Run the stages in order, on one cluster that is started only if it is needed."""
    waiting = [backlog for stage in stages for backlog in stage.backlogs if backlog.jobs]
    loads = [Load(each.missing, len(each.jobs), each.few) for each in waiting]
    with connected(options, monitor, _is_small(loads), _tasks(loads)) as workers:
        _run_stages(stages, workers, monitor)


def plan_and_compute(
    plan: Callable[[], Sequence[Stage]],
    foreseen: Sequence[Load],
    modules: Sequence[str],
    options: ClusterOptions,
    monitor: Monitor,
) -> None:
    """If the work `foreseen` needs a cluster, plan while its workers start and import `modules`."""
    if _is_small(foreseen):
        compute_missing(plan(), options, monitor)
        return
    stages: list[Stage] = []
    with connected(
        options, monitor, False, _tasks(foreseen), lambda: stages.extend(plan()), modules
    ) as workers:
        _run_stages(stages, workers, monitor)


def _is_small(loads: Sequence[Load]) -> bool:
    return all(each.few for each in loads) and sum(each.genes / each.few for each in loads) <= 1


def _tasks(loads: Sequence[Load]) -> int:
    return sum(each.jobs if each.few else each.genes for each in loads)


def _run_stages(stages: Sequence[Stage], workers: Workers | None, monitor: Monitor) -> None:
    for stage in stages:
        if jobs := [job for backlog in stage.backlogs for job in backlog.jobs]:
            totals: Counter[str] = Counter()
            for backlog in stage.backlogs:
                totals[backlog.label] += backlog.genes
            work = partial(run_jobs, workers, jobs, totals, monitor, stage.superseded)
            monitor.stage(f"work: {', '.join(totals)}", work)
        stage.then()

"""The one loop that computes what a store lacks, for runs, mixtures and the study."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from decon_flows.execution.clusters import connected
from decon_flows.execution.jobs import Job, Outcome, gene_range, run_jobs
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


def compute_missing(stages: Sequence[Stage], options: ClusterOptions, monitor: Monitor) -> None:
    """Run the stages in order, on one cluster that is started only if it is needed."""
    waiting = [backlog for stage in stages for backlog in stage.backlogs if backlog.jobs]
    small = all(each.few for each in waiting) and sum(e.missing / e.few for e in waiting) <= 1
    tasks = sum(len(each.jobs) if each.few else each.missing for each in waiting)
    with connected(options, monitor, small, tasks) as workers:
        for stage in stages:
            if jobs := [job for backlog in stage.backlogs for job in backlog.jobs]:
                totals: Counter[str] = Counter()
                for backlog in stage.backlogs:
                    totals[backlog.label] += backlog.genes
                work = partial(run_jobs, workers, jobs, totals, monitor, stage.superseded)
                monitor.stage(f"work: {', '.join(totals)}", work)
            stage.then()

"""The steps of a run in order: plan, then work and aggregate, fast methods first."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial

from decon_flows.clusters import connected
from decon_flows.jobs import Job, run_jobs
from decon_flows.monitor import Monitor
from decon_flows.options import RunOptions
from decon_flows.plan import plan
from decon_flows.read import Request
from decon_flows.work import jobs_for
from decon_storage.estimate import Estimate
from decon_storage.runs import Run
from decon_storage.store import Store

# Up to this many values, a fast method is done before worker processes could start.
_SMALL_GENE_CELLS = 1_000_000


class Backlog:
    """The chunks that some estimates lack, damaged ones included."""

    def __init__(self, estimates: Iterable[Estimate], monitor: Monitor) -> None:
        self.missing: dict[Estimate, list[int]] = {}
        self.progress: dict[str, tuple[int, int]] = {}
        for estimate in estimates:
            if damaged := estimate.reopen_damaged():
                monitor.note(f"Recomputing what is damaged: {', '.join(damaged)}")
            records = estimate.records()
            self.missing[estimate] = [chunk for chunk in estimate.chunks if chunk not in records]
            label = estimate.attributes["method"]
            done, total = self.progress.get(label, (0, 0))
            done += sum(map(estimate.size, records))
            self.progress[label] = done, total + estimate.plan["genes"]

    @property
    def genes(self) -> int:
        return sum(total - done for done, total in self.progress.values())

    def jobs(self, make: Callable[[Estimate, Sequence[int]], list[Job]]) -> list[Job]:
        return [job for pair in self.missing.items() if pair[1] for job in make(*pair)]


def execute(
    request: Request,
    options: RunOptions,
    monitor: Monitor,
    published: Callable[[Run], None] = lambda run: None,
    superseded: Callable[[], bool] = lambda: False,
) -> Run:
    """Compute what is missing and publish it. Only slow methods can be superseded."""
    assert options.out is not None
    store = Store.create(options.out)
    run = monitor.stage("plan", partial(plan, request, store, options.chunk_size))
    fast = [name for name, method in request.methods.items() if not method.slow]
    slow = [name for name in request.methods if name not in fast]
    first, second = (_backlog(run, methods, monitor) for methods in (fast, slow))
    cells = max(len(problem.design.anatomy) for problem in request.experiment.problems.values())
    small = not second.genes and first.genes * cells <= _SMALL_GENE_CELLS
    tasks = max(sum(map(len, first.missing.values())), second.genes)  # chains split by gene
    with connected(options, monitor, small, tasks) if tasks else nullcontext() as client:
        for methods, ready, backlog, interrupt in (
            (fast, fast, first, lambda: False),
            (slow, fast + slow, second, superseded),
        ):
            if not methods:
                continue
            if backlog.genes:
                jobs = backlog.jobs(jobs_for)
                work = partial(run_jobs, client, jobs, backlog.progress, monitor, interrupt)
                monitor.stage(f"work: {', '.join(methods)}", work)
            monitor.stage("aggregate", partial(run.publish, ready))
            published(run)
    return run


def _backlog(run: Run, methods: list[str], monitor: Monitor) -> Backlog:
    estimates = dict.fromkeys(run.planned_estimates)  # two conditions can hold the same data
    return Backlog((e for e in estimates if e.attributes["method"] in methods), monitor)

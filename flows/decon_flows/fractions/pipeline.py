"""The steps of a run in order: plan, then work and aggregate, fast methods first."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial

from decon_core.methods import method_named
from decon_flows.execution.backlog import Backlog
from decon_flows.execution.clusters import connected
from decon_flows.execution.jobs import Job, run_jobs
from decon_flows.execution.monitor import Monitor
from decon_flows.execution.work import chunk_jobs
from decon_flows.fractions.plan import plan
from decon_flows.fractions.read import Request
from decon_flows.options import RunOptions
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import Store
from decon_storage.store.runs import Run

# Up to this many values, a fast method is done before worker processes could start.
_SMALL_GENE_CELLS = 1_000_000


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


def jobs_for(estimate: Estimate, chunks: Sequence[int]) -> list[Job]:
    if method_named(estimate.attributes["method"]).slow:
        from decon_flows.fractions.chains import chain_jobs

        return chain_jobs(estimate, chunks)
    return chunk_jobs(estimate, chunks)


def _backlog(run: Run, methods: list[str], monitor: Monitor) -> Backlog:
    estimates = dict.fromkeys(run.planned_estimates)  # two conditions can hold the same data
    return Backlog((e for e in estimates if e.attributes["method"] in methods), monitor)

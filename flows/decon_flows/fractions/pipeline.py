"""The steps of a run in order: plan, then work and aggregate, fast methods first."""

from collections.abc import Callable
from functools import partial

from decon_core.methods.resumable import Resumable
from decon_flows.execution.backlog import Stage, chunk_backlog, compute_missing
from decon_flows.execution.monitor import Monitor
from decon_flows.fractions.chains import advance_chains
from decon_flows.fractions.plan import plan
from decon_flows.fractions.read import Request
from decon_flows.fractions.work import solve_chunk
from decon_flows.options import RunOptions
from decon_storage.exports.outputs import Outputs
from decon_storage.store.estimate import Estimate
from decon_storage.store.runs import Run
from decon_storage.store.writers import writing

# Up to this many genes × cells, a fast method is done before worker processes could start.
_FEW_VALUES = 1_000_000


def execute(
    request: Request,
    options: RunOptions,
    monitor: Monitor,
    published: Callable[[Run], None] = lambda run: None,
    superseded: Callable[[], bool] = lambda: False,
) -> Run:
    """Compute what is missing and publish it. Only resumable methods can be superseded."""
    assert options.out is not None
    store = Outputs(options).store(options.out)
    with writing(store) as lease:
        run = monitor.stage("plan", partial(plan, request, store, options.chunk_size))
        lease.hold(run.number)
        compute_missing(_stages(request, run, monitor, published, superseded), options, monitor)
    return run


def _stages(
    request: Request,
    run: Run,
    monitor: Monitor,
    published: Callable[[Run], None],
    superseded: Callable[[], bool],
) -> list[Stage]:
    cells = max(len(problem.design.anatomy) for problem in request.experiment.problems.values())
    slow = [name for name, method in request.methods.items() if issubclass(method, Resumable)]
    fast = [name for name in request.methods if name not in slow]

    def estimates(methods: list[str]) -> list[Estimate]:
        distinct = dict.fromkeys(run.planned_estimates)  # two conditions can hold the same data
        return [estimate for estimate in distinct if estimate.attributes["method"] in methods]

    def publish(methods: list[str]) -> None:
        monitor.stage("aggregate", partial(run.publish, methods))
        published(run)

    stages = []
    if fast:
        few = _FEW_VALUES / cells
        backlogs = [chunk_backlog(each, solve_chunk, few, monitor) for each in estimates(fast)]
        stages.append(Stage(backlogs, partial(publish, fast)))
    if slow:
        backlogs = [chunk_backlog(each, advance_chains, 0, monitor) for each in estimates(slow)]
        stages.append(Stage(backlogs, partial(publish, fast + slow), superseded))
    return stages

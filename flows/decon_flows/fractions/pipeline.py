"""The steps of a run in order: plan, then work and aggregate, fast methods first."""

from collections.abc import Callable
from functools import partial

from decon_core.methods.resumable import Resumable
from decon_flows.execution.backlog import Load, Stage, chunk_backlog, plan_and_compute
from decon_flows.execution.monitor import Monitor
from decon_flows.fractions.chains import advance_chains
from decon_flows.fractions.plan import plan
from decon_flows.fractions.read import Request
from decon_flows.fractions.work import solve_chunk
from decon_flows.options import RunOptions
from decon_storage.exports.outputs import Outputs
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import Store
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
    runs: list[Run] = []

    def planned() -> list[Stage]:
        runs.append(monitor.stage("plan", partial(plan, request, store, options.chunk_size)))
        lease.hold(runs[0].number)
        return _stages(request, runs[0], monitor, published, superseded)

    modules = [each.__module__ for each in (solve_chunk, *request.methods.values())]
    with writing(store) as lease:
        plan_and_compute(planned, _foreseen(request, store, options), modules, options, monitor)
    return runs[0]


def _foreseen(request: Request, store: Store, options: RunOptions) -> list[Load]:
    """The work on the estimates that are new; none if another is half done, by an unknown part."""
    loads = {}
    for condition, keys in request.estimate_keys.items():
        genes = len(request.experiment.problems[condition].genes)
        for name, key in keys.items():
            method, estimate = request.methods[name], Estimate(store, key)
            if not estimate.is_planned:
                chunks = -(-genes // (options.chunk_size or method.chunk_size))
                loads[key] = Load(genes, chunks, _few(request, name))
            elif not estimate.is_finished:
                return []
    return list(loads.values())


def _few(request: Request, method: str) -> float:
    cells = max(len(problem.design.anatomy) for problem in request.experiment.problems.values())
    return 0 if issubclass(request.methods[method], Resumable) else _FEW_VALUES / cells


def _stages(
    request: Request,
    run: Run,
    monitor: Monitor,
    published: Callable[[Run], None],
    superseded: Callable[[], bool],
) -> list[Stage]:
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
        few = _few(request, fast[0])
        backlogs = [chunk_backlog(each, solve_chunk, few, monitor) for each in estimates(fast)]
        stages.append(Stage(backlogs, partial(publish, fast)))
    if slow:
        backlogs = [chunk_backlog(each, advance_chains, 0, monitor) for each in estimates(slow)]
        stages.append(Stage(backlogs, partial(publish, fast + slow), superseded))
    return stages

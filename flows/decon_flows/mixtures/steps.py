"""The steps of `decon mixtures` in order. Nothing is written until all input has passed."""

from collections.abc import Callable
from functools import partial

from threadpoolctl import threadpool_limits

from decon_core.mixtures import signature_problem
from decon_core.mixtures.evaluation import evaluate
from decon_flows.execution.monitor import Monitor
from decon_flows.mixtures import signatures
from decon_flows.mixtures.cell_types import type_cells
from decon_flows.mixtures.options import MixtureOptions
from decon_flows.mixtures.proportions import Mixed, mix
from decon_flows.mixtures.result import MixtureResult, by_gene, summary_of
from decon_storage.exports.mixture_files import write_files
from decon_storage.inputs.mixtures.reading import Inputs
from decon_storage.store.folder import Store
from decon_storage.store.runs import Run

_MOMENTS = ("signature_mean", "signature_variance")


def execute(
    inputs: Inputs,
    options: MixtureOptions,
    figures: Callable[[MixtureResult], dict[str, bytes]],
    monitor: Monitor,
) -> MixtureResult:
    """`figures` draws a result as files, to be written beside its tables."""
    cells, mixtures = inputs.cells, inputs.mixtures
    typed = monitor.stage("cell types", partial(type_cells, inputs, options))
    result = MixtureResult(
        typed.table, by_gene(typed.reference.mean, cells.panel.genes, typed.names)
    )
    warnings = [*cells.panel.warnings, *(mixtures.panel.warnings if mixtures else ())]
    warnings += typed.warnings
    measured_by_qpcr = [each.dct for each in (cells, mixtures) if each and each.dct is not None]
    result.dct, result.mixtures_dct, *_ = *measured_by_qpcr, None, None

    mixed = None
    with threadpool_limits(1):  # the matrices are small, and a repeat must round alike to resume
        if mixtures:
            step = partial(mix, mixtures.panel, cells.panel, typed, options)
            mixed = monitor.stage("proportions", step)
            result.add_proportions(mixed, typed.names)
            warnings += mixed.warnings
        if options.evaluate:
            simulate = partial(evaluate, cells.panel.values, typed.labels, seed=options.seed)
            result.add_trials(monitor.stage("evaluation", simulate))
    result.warnings = list(dict.fromkeys(warnings))
    if inputs.labels and inputs.labels.column:
        monitor.note(f"Types are from the column {inputs.labels.column!r}.")

    store = Store.create(options.out) if options.out else None
    if mixed:
        if store:
            summary = summary_of(typed, mixed, result.warnings, options)
            plan = partial(signatures.plan, store, mixed, summary, inputs.hashes, options)
            result.run = monitor.stage("plan", plan)
        moments = monitor.stage("signatures", partial(_solved, mixed, result.run, options, monitor))
        if mixed.solvability.solved.any():
            tables = (by_gene(values, mixed.panel.genes, typed.names) for values in moments)
            result.signatures, result.signature_variances = tables
    if store:
        monitor.stage("tables", lambda: write_files(store, result.files() | figures(result)))
    return result


def _solved(mixed: Mixed, run: Run | None, options: MixtureOptions, monitor: Monitor) -> list:
    """Means and variances: through the store if there is a run, and otherwise in memory."""
    if run is None:
        shared, values = signatures.prepare(mixed, options)
        arrays = signature_problem.solve(
            signature_problem.learn(options.signatures, shared, values), values
        )
        return [arrays[name] for name in _MOMENTS]
    signatures.work(run, options, monitor)
    run.publish([options.signatures])
    return [run.planned_estimates[0].read(name) for name in _MOMENTS]

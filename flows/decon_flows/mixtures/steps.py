"""The steps of `decon mixtures` in order. Nothing is written until all input has passed."""

from collections.abc import Callable
from functools import partial

from threadpoolctl import threadpool_limits

from decon_core.mixtures.evaluation import evaluate
from decon_flows.execution.monitor import Monitor
from decon_flows.mixtures import signatures
from decon_flows.mixtures.cautions import (
    convergence_warnings,
    proportion_warnings,
    signature_warnings,
)
from decon_flows.mixtures.cell_types import type_cells
from decon_flows.mixtures.options import MixtureOptions
from decon_flows.mixtures.proportions import mix
from decon_flows.mixtures.result import MixtureResult, by_gene, summary_of
from decon_flows.mixtures.signatures import SignatureWork
from decon_storage.exports.mixture_files import write_files
from decon_storage.inputs.mixtures.groups import Groups
from decon_storage.inputs.mixtures.reading import Inputs
from decon_storage.store.folder import Store
from decon_storage.store.writers import writing

_MOMENTS = ("signature_mean", "signature_variance")


def execute(
    inputs: Inputs,
    groups: Groups | None,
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
    with threadpool_limits(1):  # the matrices are small
        if mixtures:
            step = partial(mix, mixtures.panel, cells.panel, typed, options)
            mixed = monitor.stage("proportions", step)
            result.shares_of = typed.shares_of
            result.add_proportions(mixed, typed.names)
            warnings += proportion_warnings(mixed, typed.names)
            warnings += signature_warnings(mixed, typed.names)
            work = SignatureWork.of(typed, mixed, options)
            if groups:
                from decon_flows.mixtures.comparisons import compare_groups  # scipy.stats is slow

                tests = partial(compare_groups, groups, mixed, work, typed.names)
                result.proportion_tests, result.expression_tests, more = monitor.stage(
                    "tests", tests
                )
                warnings += more
        if options.evaluate:
            simulate = partial(evaluate, cells.panel.values, typed.labels, seed=options.seed)
            result.add_trials(monitor.stage("evaluation", simulate))
    result.warnings = list(dict.fromkeys(warnings))
    if inputs.labels and inputs.labels.column:
        monitor.note(f"Types are from the column {inputs.labels.column!r}.")

    store = Store.create(options.out) if options.out else None
    if mixed:
        if store:
            summary = summary_of(typed, mixed, groups, result, options)
            with writing(store) as lease:
                plan = partial(signatures.plan, store, work, inputs, typed, summary, options)
                result.run = run = monitor.stage("plan", plan)
                lease.hold(run.number)
                monitor.stage("signatures", partial(signatures.compute, run, options, monitor))
                run.publish([work.method])
            arrays = {name: run.planned_estimates[0].read(name) for name in (*_MOMENTS, "status")}
        else:
            arrays = monitor.stage("signatures", work.solve)
            result.in_memory = work.layout, arrays
        result.warnings += convergence_warnings(arrays["status"], mixed.panel.genes)
        if mixed.has_signature.any():
            tables = (by_gene(arrays[name], mixed.panel.genes, typed.names) for name in _MOMENTS)
            result.signatures, result.signature_variances = tables
    if store:
        monitor.stage("tables", lambda: write_files(store, result.files() | figures(result)))
    return result

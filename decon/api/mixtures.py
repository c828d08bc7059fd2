"""`decon.mixtures`: cell types, proportions and signatures from mixtures and single cells."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from decon.api.arguments import Location, Table
from decon.api.keywords import takes
from decon_core.errors import InputError
from decon_flows.execution.clusters import check_cluster
from decon_flows.execution.monitor import Monitor
from decon_flows.mixtures.options import MixtureOptions
from decon_flows.mixtures.result import MixtureResult
from decon_flows.mixtures.steps import execute
from decon_flows.options import validated
from decon_flows.service.launch import launch
from decon_storage.exports.mixture_files import check_files
from decon_storage.exports.outputs import Outputs
from decon_storage.inputs.mixtures.reading import read_inputs


@takes(MixtureOptions)
def mixtures(
    mixtures: Table | Sequence[Location] | None = None,
    single_cells: Table | None = None,
    *,
    labels: Table | pd.Series | Mapping[str, str] | None = None,
    monitor: Monitor | None = None,
    **options: Any,
) -> MixtureResult:
    """Find the single cells' types, each mixture's proportions, and every gene's signature.

    Without `out`, nothing is written. Read the result's `warnings`.

    Parameters
    ----------
    mixtures
        Expression in the mixtures, either way round. May be left out with `evaluate=True`.
    single_cells
        Expression of some of those genes in single cells, or in pure samples.
    labels
        Each cell's type, in place of clustering.
    """
    chosen = validated(MixtureOptions, options)
    if single_cells is None or (mixtures is None and not chosen.evaluate):
        raise InputError("Give the mixtures, and the single cells with --single-cells.")
    check_cluster(chosen)
    given = [_readable(table) for table in (mixtures, single_cells, labels)]
    outputs = Outputs(chosen, given)
    if chosen.out:
        ct = "ct" in (chosen.units, chosen.cell_units)
        check_files(outputs, chosen.out, ct=ct, evaluation=chosen.evaluate)
    inputs = read_inputs(given[0], given[1], given[2], chosen)  # bad input waits for no server
    steps = partial(execute, inputs, chosen, _figures)
    result = launch("decon-mixtures", steps, monitor or Monitor(), chosen.prefect)
    if chosen.out:
        outputs.store(chosen.out)  # notes the inputs, so that later commands spare them
    return result


def _readable(table: Any) -> Any:
    if isinstance(table, Mapping | pd.Series):
        return pd.Series(table, dtype=object).rename(index=str).to_frame("type")
    if isinstance(table, list | tuple):
        return [os.fspath(path) for path in table]
    return os.fspath(table) if isinstance(table, os.PathLike) else table


def _figures(result: MixtureResult) -> dict[str, bytes]:
    if not result.trials:
        return {}
    from decon.views.figures.mixtures import evaluation_figure
    from decon.views.figures.style import rendered

    return {"evaluation.png": rendered(evaluation_figure(result), "png")}

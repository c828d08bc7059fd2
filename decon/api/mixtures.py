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
from decon_flows.options import with_tables
from decon_flows.service.launch import launch
from decon_storage.exports.mixture_files import check_files
from decon_storage.exports.outputs import Outputs
from decon_storage.inputs.mixtures.groups import read_groups
from decon_storage.inputs.mixtures.reading import read_inputs
from decon_storage.inputs.sources import Source


@takes(MixtureOptions)
def mixtures(
    mixtures: Table | Sequence[Location] | None = None,
    single_cells: Table | None = None,
    *,
    reference: Table | None = None,
    labels: Table | pd.Series | Mapping[str, str] | None = None,
    groups: Table | pd.Series | Mapping[str, str] | None = None,
    monitor: Monitor | None = None,
    **options: Any,
) -> MixtureResult:
    """Find the cell types, each mixture's proportions, and every gene's signature.

    Without `out`, nothing is written. Read the result's `warnings`.

    Parameters
    ----------
    mixtures
        Expression in the mixtures, either way round. May be left out with `evaluate=True`.
    single_cells
        Expression of some of those genes in single cells, or in pure samples.
    reference
        In place of single cells: genes by types, in which a type's name may repeat.
    labels
        Each cell's type, in place of clustering.
    groups
        Each mixture's group, for tests of proportions and expression between the groups.
    """
    chosen, tables = with_tables(MixtureOptions, options)
    _check(chosen, mixtures, single_cells, reference, groups)
    check_cluster(chosen)
    given = list(map(_readable, (mixtures, single_cells, labels, reference, groups)))
    outputs = Outputs(chosen, given)
    if chosen.out:
        ct, tested = "ct" in (chosen.units, chosen.cell_units), groups is not None
        check_files(outputs, chosen.out, ct=ct, groups=tested, evaluation=chosen.evaluate)
    # Bad input waits for no server.
    inputs = read_inputs(given[0], given[1], given[2], chosen, given[3], **tables)
    grouped = None
    if groups is not None and inputs.mixtures:
        source, names = Source(given[4], "groups", inputs.hashes), inputs.mixtures.panel.samples
        grouped = read_groups(source, names, chosen.group_column, chosen.control)
    steps = partial(execute, inputs, grouped, chosen, _figures)
    result = launch("decon-mixtures", steps, monitor or Monitor(), chosen.prefect)
    if chosen.out:
        outputs.store(chosen.out)  # notes the inputs, so that later commands spare them
    return result


def _check(
    chosen: MixtureOptions, mixtures: Any, single_cells: Any, reference: Any, groups: Any
) -> None:
    if (single_cells is None) == (reference is None):
        raise InputError("Give either --single-cells or --reference, to say what the types are.")
    if mixtures is None and (groups is not None or not chosen.evaluate):
        raise InputError("Give the mixtures: a table, or a file for each.")
    if groups is None and (chosen.group_column or chosen.control):
        raise InputError("--group-column and --control need --groups.")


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

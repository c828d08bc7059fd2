"""`decon.plot`: one gene on the lineage tree, or as intervals."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from decon.api.arguments import Results, Table
from decon.api.keywords import takes
from decon.views.cell_types import mixture_run
from decon.views.figures.cell_types import types_figure
from decon.views.figures.intervals import (
    cells_figure,
    groups_figure,
    lineages_figure,
    tissues_figure,
)
from decon.views.figures.patterns import Pattern, Scene, by_group, measured_pattern
from decon.views.figures.resolution import resolution_figure
from decon.views.figures.style import FORMATS, save
from decon.views.figures.tree import tree_figure
from decon.views.options import PlotOptions
from decon_core.analysis.regions import LEVELS
from decon_core.errors import InputError
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.layout import is_timed
from decon_core.lineage.names import lineage_names
from decon_flows.options import validated
from decon_storage.exports.outputs import Outputs
from decon_storage.results.contrasts import group_levels
from decon_storage.results.held import run_of
from decon_storage.results.published import Result
from decon_storage.store.runs import Run

if TYPE_CHECKING:
    from pandas import Series

_STATUS_NOTES = {
    "all_zero": " (not detected)",
    "not_converged": " (not converged)",
    "failed": " (failed)",
}


@takes(PlotOptions)
def plot(
    results: Results,
    gene: str,
    *,
    measured: "Table | Series | None" = None,
    **options: Any,
) -> Figure:
    """Draw a gene, and save the figure if `out` is given.

    Parameters
    ----------
    gene
        A name or id, in any letter case.
    measured
        A pattern to draw too: a Series by cell, or a table of genes and cells either way round.
    """
    chosen = validated(PlotOptions, options)
    out = Outputs(chosen, measured, results=results).file(chosen.out, FORMATS)
    run = run_of(results, chosen.run)
    if mixed := mixture_run(run, chosen):
        if measured is not None:
            raise InputError("A run on mixtures has no cells to compare. Leave out measured.")
        figure = types_figure(mixed, mixed.row_of(gene), chosen.log)
    else:
        figure = _of_cells(run, gene, measured, chosen)
    if out:
        save(figure, out)
    return figure


def _of_cells(run: Run, gene: str, measured: Any, chosen: PlotOptions) -> Figure:
    shown = [
        Result.of(run, condition, method)
        for condition in chosen.condition or run.plan["estimates"]
        for method in chosen.method or [None]
    ]
    first, anatomy = shown[0], shown[0].anatomy
    row = first.row_of(gene)
    _check_alike(shown, chosen)
    is_by_group = chosen.level == "group" or chosen.kind == "groups"
    patterns = [_pattern(result, row, is_by_group) for result in shown]
    if measured is not None:
        from decon_storage.inputs.measured import read_measured  # pandas is slow to import

        values = read_measured(measured, [first.genes[row], first.gene_names[row]], anatomy.cells)
        match = patterns[0].levels["cell"].mean if first.units else None
        pattern = measured_pattern(anatomy, values, match)
        patterns.insert(0, by_group(pattern, first.groups) if is_by_group else pattern)
    root = 0 if chosen.lineage is None else _root(anatomy, chosen.lineage)
    scene = Scene(first.gene_names[row], first.units, anatomy, patterns, root, chosen.log)
    return _figure(scene, first, chosen)


def _root(anatomy: Anatomy, name: str) -> int:
    """A terminal cell is shown with its sister."""
    node = lineage_names(anatomy).one(name)
    assert anatomy.tree is not None
    return max(anatomy.tree.parent[node], 0) if anatomy.tree.is_terminal[node] else node


def _check_alike(shown: list[Result], chosen: PlotOptions) -> None:
    first = shown[0]
    for other in shown[1:]:
        if other.anatomy.cells != first.anatomy.cells:
            differing = "cells"
        elif chosen.kind == "groups" and (other.groups.of_cell != first.groups.of_cell).any():
            differing = "groups"
        else:
            continue
        raise InputError(
            f"{first.condition!r} and {other.condition!r} have different {differing}, so they "
            "cannot share a figure. Name one with --condition."
        )


def _pattern(result: Result, row: int, is_by_group: bool) -> Pattern:
    levels = {level: result.level(np.array([row]), level)[0] for level in LEVELS}
    label = result.label + _STATUS_NOTES.get(result.status_names[row], "")
    pattern = Pattern(label, levels, result.groups)
    if is_by_group:
        return by_group(pattern, result.groups, group_levels(result, np.array([row]))[0])
    return pattern


def _figure(scene: Scene, result: Result, chosen: PlotOptions) -> Figure:
    kind = chosen.kind or ("cells" if scene.anatomy.tree is None else "tree")
    if kind == "cells":
        return cells_figure(scene)
    if kind == "groups":
        return groups_figure(scene)
    if kind == "resolution":
        return resolution_figure(scene, result.outline.design)
    if kind == "tissues":
        if scene.root:
            raise InputError("Tissues span lineages. Leave out --lineage.")
        result.labels("tissue")
        return tissues_figure(scene)
    result.labels("lineage")
    if kind == "lineages":
        return lineages_figure(scene)
    timed = is_timed(scene.tree)
    if chosen.axis == "time" and not timed:
        raise InputError("This lineage lacks birth or division times. Use --axis generation.")
    return tree_figure(scene, chosen.level, timed and chosen.axis != "generation", chosen.sd)

"""The built-in atlas as a table and as a picture, for choosing what to sort on."""

from typing import TYPE_CHECKING

import numpy as np
from pandas import DataFrame

from decon_core.arrays import Floats
from decon_core.errors import InputError, suggestion
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.names import lineage_names
from decon_core.lineage.sulston import sulston_tree
from decon_storage.inputs.markers import reporter_position
from decon_storage.inputs.worm.reporters import worm_calls

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOSTLY = 0.6  # of a lineage's or tissue's terminal cells
_SHOWN = 4


def _worm() -> Anatomy:
    return Anatomy(sulston_tree().names, sulston_tree())


def reporter_table() -> DataFrame:
    calls, worm = worm_calls(), _worm()
    return DataFrame(
        {
            "reporter": calls.reporters,
            "on": (calls.on == 1).sum(axis=0),
            "borderline": (calls.on == 0.5).sum(axis=0),
            "traced": calls.traced.sum(axis=0),
            "lineages": [_lit_lineages(on) for on in calls.on.T],
            "tissues": [_lit_tissues(on, worm) for on in calls.on.T],
        }
    ).sort_values("reporter", key=lambda names: names.str.lower(), ignore_index=True)


def _lit_lineages(on: Floats) -> str:
    """The largest lineages that are mostly on, as are both of their halves."""
    tree = sulston_tree()
    lit, size = tree.subtree_sums(np.array([on * tree.is_terminal, tree.is_terminal]))
    mostly = lit >= _MOSTLY * size
    whole = mostly & ~np.isin(np.arange(len(tree)), tree.parent[~mostly])
    found: list[int] = []
    for node in np.flatnonzero(whole).tolist():
        if not found or node >= tree.stop[found[-1]]:
            found.append(node)
    return _first([tree.names[node] for node in sorted(found, key=lambda node: -size[node])])


def _lit_tissues(on: Floats, worm: Anatomy) -> str:
    cells = {name: worm.tissue_of == at for at, name in enumerate(worm.tissues)}
    lit = [name for name in cells if on[cells[name]].mean() >= _MOSTLY]
    return _first(sorted(lit, key=lambda name: -cells[name].sum()))


def _first(names: list[str]) -> str:
    more = len(names) - _SHOWN
    return ", ".join(names[:_SHOWN]) + f" and {more} more" * (more > 0)


def reporter_figure(name: str, lineage: str | None) -> "Figure":
    from decon.views.figures.calls import calls_figure

    calls, tree = worm_calls(), sulston_tree()
    if (column := reporter_position(name, calls.reporters)) < 0:
        hint = suggestion(name, calls.reporters) or " `decon reporters` lists those that it has."
        raise InputError(f"The built-in atlas has no reporter {name!r}.{hint}")
    root = lineage_names(_worm()).one(lineage) if lineage else 0
    nodes = np.arange(root, tree.stop[root])
    on, traced = calls.on[nodes, column], calls.traced[nodes, column]
    return calls_figure(calls.reporters[column], tree.spanning(nodes), on, traced)

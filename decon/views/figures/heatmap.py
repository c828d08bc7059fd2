"""Genes or clusters as columns: their estimates beside the lineage tree, and what was measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from decon.views.figures.colours import INK
from decon.views.figures.style import literal, new_figure, styled
from decon_core.arrays import Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.layout import TreeLayout, founders, is_timed
from decon_core.lineage.tree import Tree

_OCTAVES = 3  # either way, at the ends of the colour scale
_MOST_NAMED_ROWS, _COLUMN_INCHES = 120, 0.14
_COLOURS = colormaps["RdBu_r"].with_extremes(bad="#d9d9d9")


@dataclass(frozen=True, eq=False)
class Heatmap:
    """`estimated` is columns × cells and `measured` columns × gates, each relative to 1."""

    title: str
    columns: Sequence[str]
    anatomy: Anatomy
    estimated: Floats
    gates: Sequence[str]
    measured: Floats


@styled()
def heatmap_figure(heatmap: Heatmap) -> Figure:
    anatomy, across = heatmap.anatomy, max(_COLUMN_INCHES * len(heatmap.columns), 2.0)
    figure = new_figure(3.6 + 2 * across, 8.5)
    beside, cells, gates = figure.subplots(1, 3, width_ratios=[1.5, across, across])
    order = np.arange(len(anatomy))
    if anatomy.tree is None:
        beside.remove()
        _name_rows(cells, anatomy.cells)
    else:
        order = _draw_tree(beside, anatomy, anatomy.tree)
        cells.set_yticks([])
    _draw(cells, heatmap.estimated[:, order], heatmap.columns, "Estimated, by group of cells")
    image = _draw(gates, heatmap.measured, heatmap.columns, "Measured, by gate")
    _name_rows(gates, heatmap.gates)
    bar = figure.colorbar(image, ax=gates, shrink=0.25, aspect=12, extend="both")
    octaves = range(-_OCTAVES, _OCTAVES + 1)
    bar.set_ticks(octaves, labels=[f"{2**k}" if k >= 0 else f"1/{2**-k}" for k in octaves])
    bar.set_label("Times the gene's average")
    bar.outline.set_linewidth(0.4)
    figure.suptitle(literal(heatmap.title), fontweight="bold", fontsize=9, x=0.01, ha="left")
    return figure


def _draw(axes: Axes, values: Floats, columns: Sequence[str], title: str) -> AxesImage:
    octaves = np.log2(np.maximum(values.T, 1e-6))
    scale = Normalize(-_OCTAVES, _OCTAVES)
    image = axes.imshow(octaves, _COLOURS, scale, aspect="auto", interpolation="nearest")
    axes.set_xticks(range(len(columns)), map(literal, columns), rotation=90, fontsize=6)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_title(title, fontsize=8)
    return image


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    shown = names if len(names) <= _MOST_NAMED_ROWS else []
    axes.set_yticks(range(len(shown)), map(literal, shown), fontsize=6 if len(shown) < 70 else 4)


def _draw_tree(axes: Axes, anatomy: Anatomy, tree: Tree) -> Ints:
    """Each cell has a row between its daughters' descendants. Returns the cells in that order."""
    timed = is_timed(tree)
    layout = TreeLayout.of(tree, timed)
    order = np.argsort(layout.x[anatomy.node], kind="stable")
    places = layout.x[anatomy.node][order]
    row, first, last = (
        np.interp(x, places, np.arange(len(places))) for x in (layout.x, layout.left, layout.right)
    )
    lives = np.stack([layout.top, row, layout.bottom, row], axis=1)
    divisions = np.stack([layout.bottom, first, layout.bottom, last], axis=1)[~tree.is_terminal]
    segments = np.vstack([lives, divisions]).reshape(-1, 2, 2)
    width = float(np.clip(250 / len(places), 0.2, 0.8))
    axes.add_collection(LineCollection(list(segments), colors="#666666", linewidths=width))
    for node in founders(tree)[:20]:
        axes.annotate(
            literal(tree.names[node]),
            (layout.top[node], row[node]),
            xytext=(-1, 1),
            textcoords="offset points",
            fontsize=6.5,
            fontweight="bold",
            color=INK,
            ha="right",
        )
    start, end = layout.top.min(), layout.bottom.max()
    axes.set(xlim=(start - 0.1 * (end - start), end), ylim=(len(places) - 0.5, -0.5), yticks=[])
    axes.set_xlabel("Time (min)" if timed else "Divisions")
    axes.spines["left"].set_visible(False)
    return order

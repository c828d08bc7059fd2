"""A reporter's calls of on and off, on the lineage tree."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from decon.views.figures.colours import EXPRESSION_COLOURS, INK
from decon.views.figures.style import literal, new_figure, styled
from decon.views.figures.tree import frame_tree, label_nodes, line_segments
from decon_core.arrays import Bools, Floats
from decon_core.lineage.layout import TreeLayout
from decon_core.lineage.tree import Tree

_CALLS = {"On": 1, "Borderline": 0.5, "Off": 0}
_COLOURS = {1: EXPRESSION_COLOURS[3], 0.5: EXPRESSION_COLOURS[1], 0: "#9a9fa6"}
_UNTRACED_OPACITY = 0.35
_MOST_NAMED = 100  # terminal cells


@styled()
def calls_figure(reporter: str, tree: Tree, on: Floats, traced: Bools) -> Figure:
    layout, figure = TreeLayout.of(tree, by_time=True), new_figure(10, 3.6)
    axes, leaves = figure.add_subplot(), np.flatnonzero(tree.is_terminal)
    pitch = 72 * 8 / (len(leaves) + 1)
    lives = line_segments(layout.x, layout.top, layout.x, layout.bottom)
    divisions = line_segments(layout.left, layout.bottom, layout.right, layout.bottom)
    widths = np.minimum(0.85 * pitch * np.sqrt(layout.leaves), 3) * np.where(on > 0, 1, 0.5)
    axes.add_collection(LineCollection(list(divisions), colors=_COLOURS[0], linewidths=0.45))
    colours = [
        (_COLOURS[c], 1 if t else _UNTRACED_OPACITY) for c, t in zip(on, traced, strict=True)
    ]
    axes.add_collection(LineCollection(list(lives), colors=colours, linewidths=widths))
    label_nodes(axes, tree, layout, pitch)
    frame_tree(axes, tree, layout, by_time=True)
    if len(leaves) <= _MOST_NAMED:
        names = [tree.terminal_name[leaf] or tree.names[leaf] for leaf in leaves]
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=6)
        axes.tick_params(axis="x", length=0)
    axes.set_title(f"{literal(reporter)} reporter, built-in atlas", fontweight="bold")
    key = {name: Line2D([], [], color=_COLOURS[call], linewidth=2) for name, call in _CALLS.items()}
    key["Pale: not traced, so\ncalled as its mother"] = Line2D(
        [], [], color=_COLOURS[1], alpha=_UNTRACED_OPACITY, linewidth=2
    )
    key["Cell death"] = Line2D([], [], color=INK, marker="x", linestyle="", mew=0.7)
    figure.legend(key.values(), key, loc="outside right upper")
    return figure

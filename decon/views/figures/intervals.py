"""Means with their 95% intervals, for cells, lineages and tissues."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from decon.views.figures.colours import INK, MUTED, PALETTE
from decon.views.figures.groups import draw_groups, strip_key
from decon.views.figures.patterns import Scene
from decon.views.figures.style import literal, new_figure, styled
from decon_core.analysis.descriptions import group_sets
from decon_core.analysis.enrichment import Z95
from decon_core.analysis.regions import Level
from decon_core.analysis.resolution import lineage_cells
from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.layout import founders
from decon_core.lineage.tree import Tree

_BAND_COLOUR = "#b5d3e8"
_HOLLOW: dict[str, Any] = {"markersize": 3.5, "markerfacecolor": "white", "markeredgewidth": 0.7}
_UNRESOLVED = "Not resolved by the gates"
_MOST_NAMED_CELLS, _MOST_LINEAGES, _LONGEST_NAME = 90, 48, 56


def interval_ends(level: Level) -> Floats:
    """The highest value drawn for each."""
    return np.fmax(level.mean, level.interval(Z95)[1])


def draw_band(axes: Axes, level: Level, pitch: float) -> None:
    """Intervals as bars at 0, 1, 2 and so on, `pitch` points apart, with a dot at each mean."""
    x, (low, high) = np.arange(len(level.mean)), level.interval(Z95)
    width = pitch if pitch < 3 else min(0.6 * pitch, 6)
    axes.vlines(x, low, high, colors=_BAND_COLOUR, linewidths=width, capstyle="butt")
    _dots(axes, level.mean, pitch, "o", PALETTE[0])


def _dots(axes: Axes, values: Floats, pitch: float, marker: str, colour: str) -> None:
    size = float(np.clip(0.5 * pitch, 1.4, 3.5))
    axes.plot(values, marker, color=colour, markersize=size, markeredgewidth=0)


def band_key(mean: str = "Mean") -> dict[str, Artist]:
    return {
        mean: Line2D([], [], color=PALETTE[0], marker="o", markersize=2.5, linestyle=""),
        "95% interval": Patch(color=_BAND_COLOUR, linewidth=0),
    }


def expression_axis(axes: Axes, scene: Scene, values: Floats, which: str = "y") -> None:
    low, high = scene.limits(values)
    if scene.log:
        axes.set(**{f"{which}lim": (low, 1.3 * high), f"{which}scale": "log"})
        return
    axes.set(**{f"{which}lim": (-0.03 * high, 1.04 * high)})
    getattr(axes, f"{which}axis").set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))


def _sections(tree: Tree, largest: float) -> Ints:
    """The founders, with any lineage of more than `largest` nodes split into its daughters'."""
    sections, sizes = founders(tree), tree.stop - np.arange(len(tree))
    while len(large := sections[sizes[sections] > largest]):
        daughters = np.flatnonzero(np.isin(tree.parent, large))
        sections = np.union1d(np.setdiff1d(sections, large), daughters)
    return sections


def mark_cells(axes: Axes, scene: Scene, which: str, most: int, largest: float) -> None:
    """Name up to `most` cells along an axis, or else lineages of up to a `largest` share."""
    anatomy, axis = scene.anatomy, getattr(axes, f"{which}axis")
    if len(scene.cells) <= most:
        names = [literal(anatomy.cells[cell]) for cell in scene.cells]
        axis.set_ticks(range(len(names)), names, rotation=90 * (which == "x"), fontsize=6)
    elif anatomy.tree is None:
        axis.set_label_text("Cells, in the order of the sort matrix")
    else:
        nodes = scene.root + _sections(scene.tree, len(scene.tree) * largest)
        start, stop = (
            ends[nodes] - scene.cells[0] - 0.5
            for ends in (anatomy.lineage_start, anatomy.lineage_stop)
        )
        wide = stop - start > len(scene.cells) / 60
        names = [literal(anatomy.lineages[node]) for node in nodes[wide]]
        axis.set_ticks(((start + stop) / 2)[wide], names)
        axis.set_ticks(np.append(start, stop[-1]), minor=True)
        axis.set_tick_params(which="major", length=0, pad=3)
        axis.set_tick_params(which="minor", length=7)
        axis.set_label_text("Cells, in lineage order")


@styled()
def cells_figure(scene: Scene) -> Figure:
    """One row for each estimate, with any measured pattern over it."""
    estimates = [pattern for pattern in scene.patterns if not pattern.is_measured]
    measured = [pattern for pattern in scene.patterns if pattern.is_measured]
    cells = scene.cells
    width = float(np.clip(1.2 + 0.12 * len(cells), 4.5, 10))
    figure = new_figure(width, 1.0 + 2.0 * len(estimates))
    pitch = 72 * (width - 0.8) / (len(cells) + 1)
    highs = np.concatenate([interval_ends(each.levels["cell"][cells]) for each in scene.patterns])
    rows = figure.subplots(2 * len(estimates), height_ratios=[12, 1] * len(estimates))
    key = band_key() | strip_key()
    for axes, strip, estimate in zip(rows[::2], rows[1::2], estimates, strict=True):
        assert estimate.groups is not None
        draw_groups(strip, estimate.groups, cells, pitch)
        draw_band(axes, estimate.levels["cell"][cells], pitch)
        for pattern in measured:
            _dots(axes, pattern.levels["cell"].mean[cells], pitch, "D", INK)
            key[pattern.label.capitalize()] = Line2D([], [], color=INK, marker="D", ms=2.5, ls="")
        axes.set_title(literal(f"{scene.title}: {estimate.label}"), fontweight="bold")
        axes.set(xlim=(-1, len(cells)), xticks=[], ylabel=scene.quantity)
        expression_axis(axes, scene, highs)
    mark_cells(rows[-1], scene, "x", _MOST_NAMED_CELLS, 0.15)
    figure.legend(key.values(), key, loc="outside lower right", ncols=len(key))
    return figure


def lineages_figure(scene: Scene) -> Figure:
    """The largest lineages in view, in the tree's order."""
    tree = scene.tree
    sizes = (tree.stop - np.arange(len(tree))).astype(float)
    for founder in founders(tree):  # however small, with its ancestors
        sizes[(np.arange(len(tree)) <= founder) & (tree.stop > founder)] = np.inf
    nodes = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_LINEAGES])
    names = [
        f"{tree.names[node]} ({terminal})"
        if (terminal := tree.terminal_name[node])
        else tree.names[node]
        for node in nodes
    ]
    sets = [lineage_cells(scene.anatomy, node) for node in scene.root + nodes]
    return _averages_figure(scene, "lineage", scene.root + nodes, names, sets)


def tissues_figure(scene: Scene) -> Figure:
    """Every tissue, the highest first."""
    first = next(pattern for pattern in scene.patterns if not pattern.is_measured)
    order = np.argsort(-first.levels["tissue"].mean, kind="stable")
    names = [scene.anatomy.tissues[at] for at in order]
    sets = [scene.anatomy.tissue_of == at for at in order]
    return _averages_figure(scene, "tissue", order, names, sets)


def groups_figure(scene: Scene) -> Figure:
    """The largest groups that reach into the cells in view."""
    groups = next(pattern.groups for pattern in scene.patterns if pattern.groups)
    in_view = [each for each in group_sets(groups) if each.cells[scene.cells].any()]
    shown = sorted(in_view, key=lambda each: -each.cells.sum())[:_MOST_LINEAGES]
    numbers = np.array([groups.of_cell[each.cells.argmax()] for each in shown])
    names = [textwrap.shorten(each.name, _LONGEST_NAME, placeholder=" …)") for each in shown]
    return _averages_figure(scene, "group", numbers, names, [each.cells for each in shown])


@styled()
def _averages_figure(
    scene: Scene, level: str, groups: Ints, names: Sequence[str], sets: Sequence[Bools]
) -> Figure:
    """A set that the gates do not resolve has a hollow mark and a grey name."""
    count = len(scene.patterns)
    figure = new_figure(
        max(5, 3.6 + 0.055 * max(map(len, names), default=0)),
        1.3 + len(groups) * (0.1 + 0.035 * count),
    )
    axes, colours = figure.subplots(), cycle(PALETTE)
    values = [pattern.levels[level][groups] for pattern in scene.patterns]
    resolved = np.zeros(len(groups), dtype=bool)
    key: dict[str, Artist] = {}
    hollow: dict[str, Artist] = {}
    for index, (pattern, value) in enumerate(zip(scene.patterns, values, strict=True)):
        y = np.arange(len(groups)) + 0.7 * ((index + 0.5) / count - 0.5)
        colour, marker = (INK, "D") if pattern.is_measured else (next(colours), "o")
        axes.hlines(y, *value.interval(Z95), colors=colour, linewidths=1)
        (key[pattern.label],) = axes.plot(value.mean, y, marker, color=colour, markersize=3)
        if pattern.groups:
            placed = np.array(list(map(pattern.groups.places, sets)))
            axes.plot(value.mean[~placed], y[~placed], marker, color=colour, **_HOLLOW)
            resolved |= placed
            if not placed.all():
                hollow[_UNRESOLVED] = Line2D([], [], color=MUTED, marker="o", ls="", **_HOLLOW)
    for row in range(0, len(groups), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f3f4f6", linewidth=0, zorder=0)
    axes.set_yticks(range(len(groups)), map(literal, names))
    for label, is_resolved in zip(axes.get_yticklabels(), resolved, strict=True):
        label.set(color=INK if is_resolved else MUTED, style="normal" if is_resolved else "italic")
    axes.tick_params(axis="y", length=0)
    axes.set(ylim=(len(groups) - 0.5, -0.5), xlabel=f"{scene.quantity}: mean and 95% interval")
    expression_axis(axes, scene, np.concatenate(list(map(interval_ends, values))), "x")
    axes.set_title(literal(f"{scene.title}: {level} averages"), fontweight="bold")
    key |= hollow
    figure.legend(key.values(), map(literal, key), loc="outside lower center", ncols=2)
    return figure

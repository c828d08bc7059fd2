"""The lineage tree in Sulston's style, coloured by expression."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from decon.views.figures.colours import EXPRESSION_COLOURS, INK, MUTED
from decon.views.figures.groups import draw_groups, strip_key
from decon.views.figures.intervals import band_key, draw_band, expression_axis, interval_ends
from decon.views.figures.patterns import Scene
from decon.views.figures.style import literal, new_figure, styled
from decon_core.analysis.enrichment import Z95
from decon_core.analysis.regions import Level
from decon_core.analysis.resolution import Groups
from decon_core.arrays import Bools, Floats
from decon_core.lineage.layout import TreeLayout, landmarks
from decon_core.lineage.tree import Tree

COLOUR_MAP = LinearSegmentedColormap.from_list("expression", EXPRESSION_COLOURS)

# In inches.
_LEFT, _RIGHT, _HEADING, _TREE, _BAND, _GAP = 0.9, 1.6, 0.35, 2.7, 0.8, 0.08
_STRIP = 0.13
_NARROWEST, _WIDEST, _LEAF = 2.8, 8.4, 0.15
# In points.
_LABEL, _THICKEST, _THINNEST = 6.0, 5.0, 0.45
_RESOLVED = {"colors": "#3a3d42", "linewidths": 0.6}
_UNRESOLVED = {"colors": "#9a9fa6", "linewidths": 0.45, "linestyles": (0, (2, 1.5))}
_CHARACTER = 0.62  # the width of one, relative to the font's size


@dataclass(frozen=True, eq=False)
class _Panel:
    """A tree, and below it any `groups`, and a band of intervals if `level` has any."""

    title: str
    level: Level
    groups: Groups | None

    @property
    def has_intervals(self) -> bool:
        return bool(np.isfinite(self.level.sd).any())

    @property
    def height(self) -> float:
        strip = bool(self.groups) * (_GAP / 2 + _STRIP)
        return _HEADING + _TREE + strip + self.has_intervals * (_GAP + _BAND)


@styled()
def tree_figure(scene: Scene, level: str, by_time: bool, with_sd: bool) -> Figure:
    """One tree for each pattern. All share a colour scale."""
    tree, panels = scene.tree, _panels(scene, level, with_sd)
    layout = TreeLayout.of(tree, by_time)
    leaves = np.flatnonzero(tree.is_terminal)
    across = float(np.clip(_LEAF * len(leaves), _NARROWEST, _WIDEST))
    pitch = 72 * across / (len(leaves) + 1)
    names = [tree.terminal_name[leaf] or tree.names[leaf] for leaf in leaves]
    names = names if pitch >= _LABEL else []
    foot = 0.15 + max(map(len, names), default=0) * _CHARACTER * _LABEL / 72
    width, height = _LEFT + across + _RIGHT, sum(panel.height for panel in panels) + foot
    figure = new_figure(width, height, layout=None)

    def axes(left: float, down: float, wide: float, tall: float) -> Axes:
        return figure.add_axes(
            (left / width, 1 - (down + tall) / height, wide / width, tall / height)
        )

    ends = scene.limits(np.concatenate([panel.level.mean for panel in panels]))
    scale = ScalarMappable((LogNorm if scene.log else Normalize)(*ends, clip=True), COLOUR_MAP)
    highs = np.concatenate([interval_ends(panel.level[leaves]) for panel in panels])
    down = 0.0
    for panel in panels:
        bar = figure.colorbar(scale, axes(_LEFT + across + 0.3, down + _HEADING, 0.11, 1.35))
        bar.set_label(scene.quantity)
        bar.outline.set_linewidth(0.4)
        key = ((_LEFT + across + 0.22) / width, 1 - (down + _HEADING + 1.5) / height)
        _draw_key(figure, key, tree, panel)
        last = axes(_LEFT, down + _HEADING, across, _TREE)
        last.set_title(literal(panel.title), fontweight="bold", y=1.0)
        resolved = scene.resolved_divisions(panel.groups) if panel.groups else None
        _draw_divisions(last, layout, resolved)
        _draw_branches(last, layout, panel, scale, pitch)
        label_nodes(last, tree, layout, pitch)
        frame_tree(last, tree, layout, by_time)
        if panel.groups:
            last = axes(_LEFT, down + _HEADING + _TREE + _GAP / 2, across, _STRIP)
            draw_groups(last, panel.groups, scene.cell_of_node[leaves], pitch)
        if panel.has_intervals:
            last = axes(_LEFT, down + panel.height - _BAND, across, _BAND)
            draw_band(last, panel.level[leaves], pitch)
            expression_axis(last, scene, highs)
            last.set(xlim=(-1, len(leaves)), xticks=[], ylabel=scene.quantity.replace(" ", "\n"))
        down += panel.height
    last.set_xticks(range(len(names)), map(literal, names), rotation=90, fontsize=_LABEL)
    last.tick_params(axis="x", length=0)
    return figure


def _panels(scene: Scene, level: str, with_sd: bool) -> list[_Panel]:
    panels = []
    for pattern in scene.patterns:
        title = f"{scene.title}: {pattern.label}" + ", lineage averages" * (level == "lineage")
        panels.append(panel := _Panel(title, scene.on_tree(pattern, level), pattern.groups))
        if with_sd and panel.has_intervals:
            sd = panel.level.sd
            panels.append(_Panel(f"{title}, standard deviation", Level(sd, sd * np.nan), None))
    return panels


def line_segments(x0: Floats, y0: Floats, x1: Floats, y1: Floats) -> Floats:
    return np.stack([x0, y0, x1, y1], axis=1).reshape(-1, 2, 2)


def _is_doubtful(level: Level) -> Bools:
    return level.mean <= Z95 * level.sd


def _draw_divisions(axes: Axes, layout: TreeLayout, resolved: Bools | None) -> None:
    divides = layout.right > layout.left
    lines = line_segments(layout.left, layout.bottom, layout.right, layout.bottom)
    styles: list[tuple[Bools, dict[str, Any]]] = [(divides, _UNRESOLVED | {"linestyles": "-"})]
    if resolved is not None:
        styles = [(divides & ~resolved, _UNRESOLVED), (divides & resolved, _RESOLVED)]
    for chosen, style in styles:
        axes.add_collection(LineCollection(list(lines[chosen]), capstyle="butt", **style))


def _draw_branches(
    axes: Axes, layout: TreeLayout, panel: _Panel, scale: ScalarMappable, pitch: float
) -> None:
    level, known = panel.level, ~np.isnan(panel.level.mean)
    lives = line_segments(layout.x, layout.top, layout.x, layout.bottom)
    widths = np.full(len(lives), np.clip(0.85 * pitch, 0.75, 2))
    if panel.has_intervals:
        widest = np.clip(2.4 * pitch, 2, _THICKEST)
        thick = np.minimum(0.85 * pitch * np.sqrt(layout.leaves), widest)
        widths = np.where(_is_doubtful(level), np.maximum(thick / 3, _THINNEST), thick)
    colours = scale.to_rgba(np.fmax(level.mean, scale.get_clim()[0]))
    for segments, style in (
        (lives[~known], {"colors": MUTED, "linewidths": _THINNEST, "linestyles": ":"}),
        (lives[known], {"colors": colours[known], "linewidths": widths[known]}),
    ):
        axes.add_collection(LineCollection(list(segments), capstyle="butt", **style))


def label_nodes(axes: Axes, tree: Tree, layout: TreeLayout, pitch: float) -> None:
    """Name the founders, and any other cell that has room above its branch."""
    text = np.array([len(name) for name in tree.names]) * _CHARACTER * _LABEL
    offset = (layout.x - layout.x[np.maximum(tree.parent, 0)]) * pitch  # from the mother's branch
    has_room = (np.abs(offset) > text / 2 + 4) & (layout.leaves * pitch > text + 8)
    marked = landmarks(tree)
    for node in np.flatnonzero((marked | has_room) & ~tree.is_terminal):
        outwards = 0 if has_room[node] else int(np.sign(offset[node]))
        axes.annotate(
            literal(tree.names[node]),
            (layout.x[node], layout.top[node]),
            xytext=(-outwards, 2.2),
            textcoords="offset points",
            ha=("center", "left", "right")[outwards],
            fontsize=_LABEL + 0.5 * marked[node],
            fontweight="bold" if marked[node] else "normal",
            color=INK if marked[node] else "#555555",
            bbox={"facecolor": "white", "linewidth": 0, "pad": 0.3},
        )
    size = float(np.clip(0.5 * pitch, 1.3, 4))
    dead = layout.x[tree.dies], layout.bottom[tree.dies]
    axes.plot(*dead, "x", color=INK, markersize=size, markeredgewidth=size / 5)


def frame_tree(axes: Axes, tree: Tree, layout: TreeLayout, by_time: bool) -> None:
    first, last = layout.top.min(), layout.bottom.max()
    axes.set(xlim=(-1, layout.leaves[0]), ylim=(last, first - 0.05 * (last - first)), xticks=[])
    axes.set_ylabel("Time (min)" if by_time else f"Divisions after {literal(tree.names[0])}")
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=not by_time, steps=[1, 2, 5, 10]))
    axes.spines["bottom"].set_visible(False)
    axes.spines["left"].set_bounds(first, last)


def _draw_key(figure: Figure, at: tuple[float, float], tree: Tree, panel: _Panel) -> None:
    entries: dict[str, Artist] = {}
    if panel.has_intervals:
        for label, width in (("Interval excludes 0", 2.4), ("Interval includes 0", 0.7)):
            entries[label] = Line2D([], [], color=INK, marker="|", ms=6, mew=width, linestyle="")
    if panel.groups:
        entries["Gates tell sisters apart"] = Line2D([], [], color=INK, linewidth=0.6)
        entries["Gates do not"] = Line2D([], [], color=MUTED, linewidth=0.6, dashes=(2, 1.5))
    if np.isnan(panel.level.mean).any():
        entries["Unknown"] = Line2D([], [], color=MUTED, linewidth=0.7, linestyle=":")
    if tree.dies.any():
        entries["Cell death"] = Line2D([], [], color=INK, marker="x", linestyle="", mew=0.7)
    if panel.groups:
        entries |= strip_key()
    if panel.has_intervals:
        entries |= band_key("Terminal cell's mean")
    if entries:
        style = {"handlelength": 1.1, "handletextpad": 0.5, "borderaxespad": 0, "fontsize": 6.5}
        figure.legend(entries.values(), entries, loc="upper left", bbox_to_anchor=at, **style)

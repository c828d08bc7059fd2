"""One gene in each cell type of a run on mixtures."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from decon.views.figures.colours import INK, MUTED, PALETTE
from decon.views.figures.style import literal, new_figure, styled
from decon_core.analysis.enrichment import Z95
from decon_storage.results.mixtures import MixtureRun

_BAND = 0.3  # of a row, over which the mixtures' points are spread


def types_figure(result: MixtureRun, gene: int, log: bool) -> Figure:
    """A row for each type: its level with a 95% interval, above a point for each mixture."""
    level, rows = result.overall(np.array([gene]))[0], np.arange(len(result.types))
    with styled():
        figure = new_figure(6, 1.3 + 0.42 * len(rows))
        axes = figure.subplots()
        low, high = level.interval(Z95)
        axes.hlines(rows - 0.15, low, high, color=INK)
        axes.plot(level.mean, rows - 0.15, "D", color=INK, label="Overall, with 95% interval")
        if result.has_expression:
            _mixtures(axes, result, gene)
        for row in rows[np.isnan(level.mean)]:
            axes.text(0.01, row, "no estimate", color=MUTED, transform=axes.get_yaxis_transform())
        axes.set_yticks(rows, map(literal, result.types))
        units = f" ({result.units})" if result.units else ""
        axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=f"Expression{units}")
        axes.set_title(literal(f"{result.gene_names[gene]} ({result.basis})"))
        if log and (level.mean > 0).any():
            axes.set_xscale("log")
        else:
            axes.set_xlim(left=0)
        lines = axes.get_lines()
        labels = [str(line.get_label()) for line in lines]
        figure.legend(lines, labels, loc="outside lower center", ncols=min(len(lines), 4))
    return figure


def _mixtures(axes: Axes, result: MixtureRun, gene: int) -> None:
    values = result.in_each(np.array([gene])).mean[0]
    groups = np.array(result.groups_of_mixtures or ["Each mixture"] * len(values))
    names = list(dict.fromkeys(groups.tolist()))
    order = np.argsort([names.index(name) for name in groups], kind="stable")
    heights = 0.05 + _BAND * np.argsort(order) / len(order)
    for number, name in enumerate(names):
        own = groups == name
        axes.plot(
            values[own].ravel(),
            np.add.outer(heights[own], np.arange(values.shape[1])).ravel(),
            "o",
            color=PALETTE[number % len(PALETTE)] if name else MUTED,
            markersize=2.5,
            markeredgewidth=0,
            label=literal(name or "No group"),
        )

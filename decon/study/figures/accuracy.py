"""Figures 3, 8 and S2: accuracy against fractions, faults and the distribution of levels."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from pandas import DataFrame

from decon.study.figures.panels import COLOURS, SCORE_LABELS, Tables, add_legend, grid
from decon.study.tables import PAPER_METHODS, significant_best
from decon.views.figures.style import styled
from decon_core.study.cases import GAMMA_MEAN, NO_FAULT
from decon_flows.evaluate.results import Results

_FAULT_PANELS = {
    "wrong-entries": ("Wrong sort entries", "share of entries"),
    "lost-cells": ("Lost cells", "share of cells"),
    "noise-per-gene": ("One noise factor per gene\n(the authors' script)", "sd of the factor"),
    "noise": ("Independent noise,\ntaken as exact", "sd of the factor"),
    "noise-modelled": ("Independent noise,\nmodelled", "sd of the factor"),
    "mis-sorting": ("Known mis-sorting", "share of cells"),
}


@styled()
def by_fractions(results: Results, tables: Tables) -> Figure | None:
    summary, study = tables["summary"], results.grid
    summary = summary[(summary["fault"] == NO_FAULT) & ~summary["method"].str.startswith("mcmc")]
    if summary.empty:
        return None
    title = "Figure 3. Accuracy by number of fractions (mean and standard error over genes)\n"
    title += "Stars: significantly the best of all methods (top row), and of the paper's (below)"
    figure, panels = grid(2, len(study.datasets), title, sharex=True, sharey="row")
    for row, (score, label) in zip(panels, SCORE_LABELS.items(), strict=True):
        row[0].set_ylabel(label)
        for axes, dataset in zip(row, study.datasets, strict=True):
            _lines(axes, summary[summary["dataset"] == dataset], "fractions", score)
            axes.margins(y=0.16)
            for height, among in ((0.98, tuple(summary["method"])), (0.92, PAPER_METHODS)):
                for count in study.fractions:
                    if best := significant_best(tables["tests"], score, dataset, count, among):
                        place = axes.get_xaxis_transform()
                        axes.plot(count, height, "*", color=COLOURS[best], transform=place, ms=5)
    for top, bottom, dataset in zip(*panels, study.datasets, strict=True):
        top.set_title(dataset)
        bottom.set(xlabel="fractions", xticks=study.fractions)
    add_legend(figure)
    return figure


@styled()
def under_faults(results: Results, tables: Tables) -> Figure | None:
    summary, study = tables["summary"], results.grid
    summary = summary[(summary["dataset"] == study.real) & (summary["fractions"] == study.baseline)]
    summary = summary[~summary["method"].str.startswith("mcmc")]
    faults = [fault for fault in _FAULT_PANELS if fault in set(summary["fault"])]
    if not faults:
        return None
    title = f"Figure 8. Accuracy under faults: {study.real} patterns, {study.baseline} fractions"
    figure, panels = grid(2, len(faults), title, sharex="col", sharey="row")
    for row, (score, label) in zip(panels, SCORE_LABELS.items(), strict=True):
        row[0].set_ylabel(label)
        for axes, fault in zip(row, faults, strict=True):
            _lines(axes, summary[summary["fault"].isin([NO_FAULT, fault])], "level", score)
    for top, bottom, fault in zip(*panels, faults, strict=True):
        heading, measure = _FAULT_PANELS[fault]
        top.set_title(heading)
        bottom.set_xlabel(measure)
        if measure.startswith("share"):
            bottom.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    add_legend(figure)
    return figure


@styled()
def with_gamma_levels(results: Results, tables: Tables) -> Figure | None:
    summary = tables["summary"]
    gamma = summary[summary["fault"] == "gamma"]
    if gamma.empty:
        return None
    datasets, shapes = list(gamma["dataset"].unique()), sorted(set(gamma["level"]), reverse=True)
    summary = summary[summary["fault"].isin([NO_FAULT, "gamma"])]
    summary = summary[summary["method"].isin(gamma["method"])]
    summary = summary[summary["fractions"] == results.grid.baseline]
    summary = summary.assign(place=summary["level"].map([0, *shapes].index))
    title = f"Figure S2. Accuracy with gamma levels, {results.grid.baseline} fractions"
    figure, panels = grid(2, len(datasets), title, sharex=True, sharey="row")
    for row, (score, label) in zip(panels, SCORE_LABELS.items(), strict=True):
        row[0].set_ylabel(label)
        for axes, dataset in zip(row, datasets, strict=True):
            _lines(axes, summary[summary["dataset"] == dataset], "place", score)
    labels = ["normal", *(f"{shape:g}, {GAMMA_MEAN / shape:g}" for shape in shapes)]
    for top, bottom, dataset in zip(*panels, datasets, strict=True):
        top.set_title(dataset)
        bottom.set_xticks(range(len(labels)), labels)
        bottom.set_xlabel("shape and scale in cells that are on")
    add_legend(figure)
    return figure


def _lines(axes: Axes, summary: DataFrame, x: str, score: str) -> None:
    for method, rows in summary.sort_values(x, kind="stable").groupby("method", sort=False):
        axes.errorbar(
            rows[x],
            rows[score],
            rows[f"{score}_se"],
            label=method,
            color=COLOURS[method],
            marker="o",
            markersize=2.5,
            elinewidth=0.6,
        )

"""Figures 6, 7, S4, S5 and S6: how honest the intervals are, and how the chains settle."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter
from pandas import DataFrame
from scipy.stats import norm

from decon.study.figures.panels import COLOURS, Tables, add_legend, grid
from decon.views.figures.colours import INK, MUTED, PALETTE
from decon.views.figures.style import literal, new_figure, styled
from decon_core.arrays import Floats
from decon_core.numerics.scores import Z_LIMIT
from decon_core.study.cases import CHAIN_LENGTH, MCMC_OFFSET
from decon_flows.evaluate.results import Results

_MOST_POINTS = 4000
_Z_LABEL = "z = (truth − mean) / sd"


@styled()
def sampling_errors(results: Results, tables: Tables) -> Figure | None:
    if "mcmc" not in results.detailed_methods:
        return None
    methods = [name for name in ("mcmc", "ep", "informed") if name in results.detailed_methods]
    title = f"Figure 6. Errors in single cells, {_setting(results)}"
    figure, (panels,) = grid(1, len(methods), title, sharey=True)
    for axes, method in zip(panels, methods, strict=True):
        _z_histogram(axes, tables["z_scores"], method, "1 cell", COLOURS[method])
        scores = results.rows(
            method=method, dataset=results.grid.real, fractions=results.grid.baseline
        )
        _finish_z(axes, f"{method}: {scores['cell_coverage'].mean():.1%} within 2 sd")
    panels[0].set_ylabel("density")
    add_legend(figure)
    return figure


@styled()
def by_group_size(results: Results, tables: Tables) -> Figure | None:
    methods = [name for name in ("ep", "informed") if name in results.detailed_methods]
    if not methods:
        return None
    title = f"Figure 7. Intervals for cells and lineages, {_setting(results)}"
    figure, panels = grid(2, len(methods), title, sharex="row", sharey="row")
    for top, bottom, method in zip(*panels, methods, strict=True):
        groups = results.by_group_size(method)
        for (label, estimates), colour in zip(groups.items(), PALETTE[2:], strict=False):
            _scatter(top, estimates.mean, estimates.sd, colour)
            _z_histogram(bottom, tables["z_scores"], method, label, colour, label)
        top.set(title=method, xlabel="estimated mean")
        _finish_z(bottom, "")
    panels[0, 0].set_ylabel("estimated sd")
    panels[1, 0].set_ylabel("density")
    add_legend(figure)
    return figure


@styled()
def sampling_against_ep(results: Results, tables: Tables) -> Figure | None:
    if not {"mcmc", "ep"} <= set(results.detailed_methods):
        return None
    names = {"mcmc": "mcmc", MCMC_OFFSET: "mcmc with ep's offset", "informed": "informed"}
    methods = [name for name in names if name in results.detailed_methods]
    title = f"Figure S4. Single cells against ep, {_setting(results)}"
    figure, panels = grid(2, len(methods), title, sharex="row", sharey="row")
    ep = results.cells(results.baseline_case("ep"))
    for column, method in zip(panels.T, methods, strict=True):
        other = results.cells(results.baseline_case(method))
        for axes, moment in zip(column, ("mean", "sd"), strict=True):
            _scatter(axes, getattr(ep, moment), getattr(other, moment), COLOURS[method])
            ends = np.array(axes.get_xlim())
            axes.plot(ends, ends, color=MUTED, linewidth=0.6, scalex=False, scaley=False)
            axes.set(xlabel=f"{moment} by ep", ylabel=moment)
        column[0].set_title(names[method])
    return figure


@styled()
def growing_chains(results: Results, tables: Tables) -> Figure | None:
    cases = [case for case in results.details if case.fault == CHAIN_LENGTH]
    if not cases:
        return None
    shown = [cases[0], cases[len(cases) // 2], cases[-1]]
    gene = literal(results.rows(CHAIN_LENGTH)["gene"].iloc[0])
    figure = new_figure(7.5, 4.8)
    title = f"Figure S5. Intervals for {gene} as the chains grow, {results.grid.baseline} fractions"
    figure.suptitle(title, x=0.01, ha="left")
    panels = figure.subplots(len(shown), sharex=True, sharey=True)
    for axes, case in zip(panels, shown, strict=True):
        found = results.cells(case)
        cells, (mean,), (sd,) = np.arange(found.mean.shape[1]), found.mean, found.sd
        low, high = np.maximum(mean - 2 * sd, 0), mean + 2 * sd
        axes.fill_between(cells, low, high, step="mid", color="#bbbbbb", lw=0, label="mean ± 2 sd")
        axes.plot(cells, found.truth[0], ".", color=INK, markersize=1.5, label="truth")
        axes.set(title=f"{case.level:,.0f} draws a chain", ylabel="expression", xmargin=0)
    panels[-1].set_xlabel("cells, in lineage order")
    add_legend(figure)
    return figure


@styled()
def mixing(results: Results, tables: Tables) -> Figure | None:
    growing = results.rows(CHAIN_LENGTH)
    if growing.empty:
        return None
    gene, lengths = literal(growing["gene"].iloc[0]), growing["level"]
    figure, ((rhat, ess, every),) = grid(1, 3, f"Figure S6. Mixing, {_setting(results)}")
    rhat.plot(lengths, growing["rhat"], "o-", color=INK)
    rhat.set(title=f"{gene}, worst cell", ylabel="split R-hat")
    ess.plot(lengths, growing["median_ess"], "o-", label="median cell")
    ess.plot(lengths, growing["ess"], "o-", label="worst cell")
    ess.set(title=gene, ylabel="effective sample size", yscale="log")
    ess.legend()
    for axes in (rhat, ess):
        axes.set(xscale="log", xlabel="draws a chain", xticks=lengths[::2])
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    worst = results.rows(method="mcmc")["rhat"]
    every.hist(worst[np.isfinite(worst)], bins=20, color=MUTED)
    every.set(
        title="All genes, as they stop", xlabel="split R-hat of the worst cell", ylabel="genes"
    )
    return figure


def _setting(results: Results) -> str:
    return f"{results.grid.real} patterns, {results.grid.baseline} fractions"


def _scatter(axes: Axes, x: Floats, y: Floats, colour: str) -> None:
    """A sample of the pairs that are clear of 0, on log axes."""
    floor = 1e-6 * np.nan_to_num(x).max()
    positive = np.flatnonzero((x > floor) & (y > floor))
    if len(positive):
        shown = np.random.default_rng(0).permutation(positive)[:_MOST_POINTS]
        axes.loglog(x.flat[shown], y.flat[shown], ".", color=colour, ms=2, mew=0, alpha=0.4)


def _z_histogram(
    axes: Axes, table: DataFrame, method: str, group: str, colour: str, label: str | None = None
) -> None:
    bars = table[(table["method"] == method) & (table["group"] == group)]
    density = bars["count"] / (max(bars["count"].sum(), 1) * np.diff(bars["z"]).mean())
    axes.step(bars["z"], density, where="mid", color=colour, label=label, linewidth=0.9)


def _finish_z(axes: Axes, title: str) -> None:
    z = np.linspace(-Z_LIMIT, Z_LIMIT, 201)
    axes.plot(z, norm.pdf(z), "--", color=MUTED, linewidth=0.8, label="standard normal")
    axes.set(title=title, xlabel=_Z_LABEL, yscale="log", ylim=(1e-4, 10))

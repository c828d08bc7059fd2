"""The evaluation of single-cell-assisted deconvolution, on one page."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from decon.views.figures.colours import MUTED, PALETTE
from decon.views.figures.style import literal, new_figure, styled
from decon_core.arrays import Floats
from decon_core.mixtures.evaluation import ESTIMATORS

if TYPE_CHECKING:
    from decon_flows.mixtures.result import MixtureResult

_NAMES = {"default": "Default", "lindsay": "Plain QP and least squares"}
_LINES: dict[str, Any] = {
    "default": {"color": "black"},
    "lindsay": {"color": MUTED, "linestyle": "--"},
}
_MARKERS = "o^sDv"


def evaluation_figure(result: "MixtureResult") -> Figure:
    """Proportions above, left-out genes' signatures below: errors, then estimates by truth."""
    with styled():
        return _drawn(result)


def _drawn(result: "MixtureResult") -> Figure:
    assert result.evaluation is not None
    figure = new_figure(9, 6.2)
    upper, lower = figure.subplots(2, 3)
    _errors(upper[0], result.evaluation, "proportion_error", "Mean absolute error")
    _errors(lower[0], result.evaluation, "signature_error", "Relative error of the median gene")
    upper[0].set_title("Proportions")
    lower[0].set_title("Signatures, leaving one gene out")
    upper[0].legend()

    types = [literal(name) for name in result.cell_signatures]
    for column, estimator in enumerate(ESTIMATORS, start=1):
        own = (trial for trial in result.trials if trial.estimator == estimator)
        trial = max(own, key=lambda trial: len(trial.proportions))
        scores, title = trial.scores(), f"{_NAMES[estimator]}\n{len(trial.proportions)} mixtures"
        _against_truth(upper[column], trial.true_proportions, trial.proportions, "proportion")
        _against_truth(lower[column], *trial.centred_logs(), "log$_2$ level, centred by gene")
        upper[column].set_title(f"{title}, concordance {scores['proportion_concordance']:.3f}")
        lower[column].set_title(f"{title}, concordance {scores['signature_concordance']:.3f}")
    figure.legend(
        upper[1].collections,
        types,
        loc="outside lower center",
        ncols=min(len(types), 8),
        markerscale=2,
    )
    return figure


def _errors(axes: Axes, scores: DataFrame, score: str, label: str) -> None:
    """The mean over repeats, in a band from the best to the worst."""
    for estimator in ESTIMATORS:
        by_count = scores.loc[[estimator]].groupby("mixtures")[score].agg(["mean", "min", "max"])
        counts, style = by_count.index, _LINES[estimator]
        axes.plot(counts, by_count["mean"], marker="o", label=_NAMES[estimator], **style)
        axes.fill_between(
            counts, by_count["min"], by_count["max"], color=style["color"], alpha=0.12, lw=0
        )
    axes.set(xscale="log", xlabel="Simulated mixtures", ylabel=label, ylim=(0, None))
    axes.set_xticks(counts, map(str, counts))
    axes.minorticks_off()


def _against_truth(axes: Axes, true: Floats, found: Floats, what: str) -> None:
    for kind in range(true.shape[1]):
        shape, colour = divmod(kind, len(PALETTE))
        marker = _MARKERS[shape % len(_MARKERS)]
        axes.scatter(
            true[:, kind], found[:, kind], 7, PALETTE[colour], marker=marker, alpha=0.7, lw=0
        )
    low, high = min(true.min(), np.nanmin(found)), max(true.max(), np.nanmax(found))
    axes.plot([low, high], [low, high], color=MUTED, linewidth=0.6, zorder=0)
    axes.set(xlabel=f"True {what}", ylabel=f"Estimated {what}")

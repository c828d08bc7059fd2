"""What the study's figures share."""

from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from pandas import DataFrame

from decon.views.figures.colours import PALETTE
from decon.views.figures.style import new_figure
from decon_core.methods import METHODS
from decon_core.study.cases import MCMC_OFFSET

Tables = dict[str, DataFrame]

COLOURS = dict(zip((*METHODS, MCMC_OFFSET), cycle(PALETTE)))
SCORE_LABELS = {"auc": "AUC", "correlation": "correlation"}


def grid(rows: int, columns: int, title: str, **sharing: bool | str) -> tuple[Figure, np.ndarray]:
    figure = new_figure(max(2.1 * columns + 0.5, 5.5), 1.9 * rows + 0.7)
    figure.suptitle(title, x=0.01, ha="left")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)  # type: ignore[call-overload]


def add_legend(figure: Figure) -> None:
    """One entry for each label that any panel uses."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(entries.values(), list(entries), loc="outside lower center", ncols=len(entries))

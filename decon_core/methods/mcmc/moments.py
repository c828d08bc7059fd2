"""Means, variances, split R-hat and effective sample size, in memory that never grows.

The estimators are ArviZ's `rhat(method="split")` and `ess(method="mean")`, but that products of
draws are summed at a fixed set of lags, and only within a segment.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.numerics.accelerate import kernel
from decon_core.settings import FEWEST_DRAWS

_FIRST_MARK = FEWEST_DRAWS // 2

# Geyer's rule adds the lags in pairs. Past the first four pairs, one lag stands for a whole span.
_SINGLE_LAGS = 7
_SPAN_EDGES = np.array([8, 12, 16, 24, 32, 48, 64, 96, 160])
_LAGS = np.concatenate([1 + np.arange(_SINGLE_LAGS), (_SPAN_EDGES[:-1] + _SPAN_EDGES[1:]) // 2 - 1])
_PAIRS_OF_TERM = np.concatenate([np.ones(4), np.diff(_SPAN_EDGES) / 2])


def next_mark(draws: int) -> int:
    """The next of the lengths 2, 3, 4, 6, 8, 12, ...: each is twice the last but one."""
    step = 1 << max(draws.bit_length() - 2, 0)
    return (draws // step + 1) * step


@dataclass(eq=False)
class RunningMoments:
    """Sums over draws of the departures from `origin`, a point near the mean.

    Attributes
    ----------
    sums
        3 × chains × cells: up to the last mark but one, up to the last mark, and up to now.
    products, pairs
        For each lag, the sum of products of draws so far apart, and their number.
    """

    origin: Floats
    sums: Floats
    squares: Floats
    group_squares: Floats
    products: Floats
    pairs: Ints

    @classmethod
    def empty(cls, origin: Floats, chains: int, groups: int) -> "RunningMoments":
        return cls(
            origin=origin,
            sums=np.zeros((3, chains, len(origin)), np.float32),
            squares=np.zeros(len(origin)),
            group_squares=np.zeros(groups, np.float32),
            products=np.zeros((len(_LAGS), len(origin)), np.float32),
            pairs=np.zeros(len(_LAGS), int),
        )

    def add(self, chains: slice, before: int, departures: Floats, anatomy: Anatomy) -> Floats:
        """Count cells × draws × chains, in single precision, that follow the first `before` draws.

        Returns the sums of the chains' first halves, which are right if the draws end at a mark.
        """
        cells, count, abreast = departures.shape
        series = departures.reshape(cells, -1)
        _add_products(series, self.squares, _LAGS * abreast, self.products)
        totals = anatomy.column_totals(series, anatomy.cell_weights)
        self.group_squares += np.vecdot(totals, totals)
        self.pairs += np.maximum(count - _LAGS, 0) * abreast
        sums, start = self.sums[:, chains], 0
        while start < count:
            first_halves = sums[0].copy()
            stop = next_mark(max(before + start, _FIRST_MARK - 1)) - before
            part = departures[:, start:stop]
            sums[2] += (np.ones(part.shape[1], np.float32) @ part).T
            if stop <= count:
                sums[:2] = sums[1:]
            start = stop
        return first_halves

    def moments(self, length: int, anatomy: Anatomy) -> tuple[Floats, Floats, Floats]:
        """Cells' means and variances, and the variances of groups' averages."""
        count = length * self.sums.shape[1]
        mean = self.sums[2].sum(axis=0, dtype=float) / count
        variance = (self.squares - count * mean**2) / (count - 1)
        groups = self.group_squares / anatomy.group_weights**2
        groups = (groups - count * anatomy.group_means(mean) ** 2) / (count - 1)
        return self.origin + mean, variance, groups

    def diagnose(self, length: int, first_halves: Floats, cells: Bools) -> tuple[Floats, Floats]:
        """The effective sample size and the split R-hat of some cells, at a mark."""
        half, count = length // 2, length * len(first_halves)
        halves = np.concatenate([first_halves, self.sums[2] - first_halves], dtype=float)
        means = halves[:, cells] / half
        squared_means, between = (means**2).mean(axis=0), means.var(axis=0, ddof=1)
        within = self.squares[cells] / count - squared_means
        variance, unbiased = within + between, within * half / (half - 1)
        rhat = np.sqrt(variance / unbiased)

        lags = int((self.pairs >= count / 4).sum())  # longer ones have too few pairs yet
        covariance = self.products[:lags, cells] / self.pairs[:lags, None] - squared_means
        covariance *= np.maximum(1 - _LAGS[:lags, None] / half, 0)
        correlation = np.vstack([np.ones(len(variance)), 1 - (unbiased - covariance) / variance])
        singles, spans = np.split(correlation, [_SINGLE_LAGS + 1])
        terms = np.minimum.accumulate(np.vstack([singles[::2] + singles[1::2], 2 * spans])).clip(0)
        time = 2 * _PAIRS_OF_TERM[: len(terms)] @ terms - 1
        # As in Stan, the first pair left out still gives its even lag, if that is positive.
        is_first_out = (terms[: len(singles) // 2 - 1] > 0) & (terms[1 : len(singles) // 2] == 0)
        time += (singles[2::2].clip(0) * is_first_out).sum(axis=0)
        if half > _LAGS[lags - 1]:
            # Correlation that outlasts the longest lag shows in how far the half chains differ.
            time = np.where(terms[-1] > 0, np.maximum(time, half * between / variance), time)
        return count / np.maximum(time, 1 / np.log10(count)), rhat


@kernel
def _add_products(series: Floats, squares: Floats, lags: Ints, products: Floats) -> None:
    """Add to each cell's sum of squares, and to its sums of products of values `lags` apart."""
    cells, count = series.shape
    padded = np.zeros(count + lags[-1], np.float32)
    for cell in range(cells):
        square = 0.0
        for draw in range(count):
            padded[draw] = series[cell, draw]
            square += np.float64(padded[draw]) ** 2
        squares[cell] += square
        for index in range(len(lags)):
            product, later = np.float32(0), padded[lags[index] :]
            for draw in range(count if lags[index] < count else 0):
                product += padded[draw] * later[draw]
            products[index, cell] += product

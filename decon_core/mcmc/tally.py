"""Means, variances, split R-hat and effective sample size, in memory that never grows.

The estimators are ArviZ's `rhat(method="split")` and `ess(method="mean")`, but that products of
draws are summed at a fixed set of lags, and only within a segment.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.accelerate import kernel
from decon_core.anatomy import Anatomy
from decon_core.arrays import Bools, Floats, Ints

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
class Tally:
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
    def empty(cls, origin: Floats, chains: int, groups: int) -> "Tally":
        return cls(
            origin=origin,
            sums=np.zeros((3, chains, len(origin)), np.float32),
            squares=np.zeros(len(origin)),
            group_squares=np.zeros(groups, np.float32),
            products=np.zeros((len(_LAGS), len(origin)), np.float32),
            pairs=np.zeros(len(_LAGS), int),
        )

    def add(self, chain: int, before: int, draws: Floats, anatomy: Anatomy) -> Floats:
        """Count the draws that follow a chain's first `before`; return the sum of its first half.

        That sum is right only if the draws end at a mark.
        """
        departures = draws - self.origin
        self.squares += np.einsum("dc,dc->c", departures, departures)
        groups = anatomy.group_totals(departures)
        self.group_squares += np.einsum("dg,dg->g", groups, groups)
        self.products += _lagged_products(departures.astype(np.float32), _LAGS)
        self.pairs += np.maximum(len(draws) - _LAGS, 0)
        sums, start = self.sums[:, chain], 0
        while start < len(draws):
            first_half = sums[0].copy()
            stop = next_mark(before + start) - before
            sums[2] += departures[start:stop].sum(axis=0)
            if stop <= len(draws):
                sums[:2] = sums[1:]
            start = stop
        return first_half

    def moments(self, length: int, anatomy: Anatomy) -> tuple[Floats, Floats, Floats]:
        """Cells' means and variances, and the variances of groups' averages."""
        count = length * self.sums.shape[1]
        mean = self.sums[2].sum(axis=0, dtype=float) / count
        variance = (self.squares - count * mean**2) / (count - 1)
        groups = (self.group_squares - count * anatomy.group_totals(mean) ** 2) / (count - 1)
        return self.origin + mean, variance, groups / np.maximum(anatomy.group_sizes, 1) ** 2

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
        # Correlation that outlasts the longest lag shows in how far the half chains differ.
        time = np.where(terms[-1] > 0, np.maximum(time, half * between / variance), time)
        return count / np.maximum(time, 1 / np.log10(count)), rhat


@kernel
def _lagged_products(draws: Floats, lags: Ints) -> Floats:
    sums = np.zeros((len(lags), draws.shape[1]), np.float32)
    for draw in range(len(draws)):
        for index, lag in enumerate(lags):
            if lag <= draw:
                for cell in range(draws.shape[1]):
                    sums[index, cell] += draws[draw, cell] * draws[draw - lag, cell]
    return sums

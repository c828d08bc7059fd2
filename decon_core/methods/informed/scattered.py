"""A model of a gene that is on in a few unrelated cells, over an even background."""

from functools import partial

import numpy as np
from scipy.optimize import nnls
from scipy.special import gammaln

from decon_core.arrays import Floats, Ints
from decon_core.methods.informed.explanation import Explanation, log_density, normalised, row_sums
from decon_core.methods.informed.kinship import Kinship
from decon_core.numerics.distinct import Distinct
from decon_core.problem import Design

_MOST_CELLS = 12
_CANDIDATES = 8  # distinct cells tried, for each fraction: those brightest in a first guess
_INNER_ODDS = 0.25  # of a cell that divides, since its daughters would usually share the gene
_LEAST_SCATTER = 1e-6
_HIGH_BACKGROUND = 0.1  # of the gene's level: where it may be more, the slower fit is needed
_THRIFT = 1e-3  # in that fit, the price of a cell's level against a typical cell's misfit
_ROUNDING = 0.05  # the scatter that totals with few digits can show
_SHARPNESS = 2.5  # √(2π): the prior alone knows a level to about 1 / this of its mean


class Scattered:
    def __init__(self, design: Design, kinship: Kinship) -> None:
        anatomy, rows = design.anatomy, design.basis.rows
        self._sizes = design.sizes
        self._averaging = design.basis.loadings / design.sizes[:, None]
        self.kinship, self.rows = kinship, rows
        self._distinct = Distinct.columns(rows.round(12))
        self._most = min(_MOST_CELLS, (len(rows) - 2) // 2)
        odds = np.ones(len(anatomy))
        if anatomy.tree:
            odds[~anatomy.tree.is_terminal[anatomy.node]] = _INNER_ODDS
        self._log_prior = np.log(odds / odds.sum())

    def explain(self, data: Floats, errors: Floats, guess: Floats) -> Explanation | None:
        """Non-negative least squares proposes cells, and the evidence chooses how many stay."""
        if self._most < 1:
            return None
        averages = self._averaging @ data
        thrifty = averages.min() > _HIGH_BACKGROUND * np.average(averages, weights=self._sizes)
        noise, axes = np.linalg.eigh(errors)
        noise = np.maximum(noise, 0) + _LEAST_SCATTER**2
        whiten = axes.T / np.sqrt(noise)[:, None]
        data, columns = whiten @ data, whiten @ self.rows
        flat = columns.sum(axis=1)
        proposed = self._propose(data, columns, flat, guess, thrifty)
        if not len(proposed):
            return None

        basis, triangle = np.linalg.qr(np.column_stack([flat, columns[:, proposed]]), "complete")
        counts = np.arange(1, len(proposed) + 1)
        misfit = np.cumsum((data @ basis)[::-1] ** 2)[::-1][counts + 1]
        cells = len(self._log_prior)
        volume = np.cumsum(np.log(np.hypot(triangle.diagonal(), _SHARPNESS / cells)))[counts]
        # Any order of the cells will do, and their levels share out a total of about `cells`.
        prior = np.cumsum(self._log_prior[proposed]) + 2 * gammaln(counts + 1)
        prior -= counts * (1 + np.log(cells)) + np.log(self._most)
        evidence = _log_fit(misfit, len(data) - 1 - counts) - volume + prior
        chosen = proposed[: evidence.argmax() + 1]
        fitted, level_variance, scatter = self._background(data, columns, flat, chosen)
        level = max(fitted[0], 0)
        if fitted[1:].min() < 0 or scatter > (2 * level + _ROUNDING) ** 2:
            return None  # some cells would have to be negative
        places = [self._place(data, columns, flat, chosen, slot) for slot in range(len(chosen))]
        chances, levels, variances, alike = map(np.array, zip(*places, strict=True))
        return Explanation(
            evidence.max() + alike.sum() - np.log(noise).sum() / 2,
            partial(self._moments, chances, levels, variances, level, level_variance, scatter),
        )

    def _propose(
        self, data: Floats, columns: Floats, flat: Floats, guess: Floats, thrifty: bool
    ) -> Ints:
        """The cells that a non-negative fit needs beside the background, the brightest first."""
        promise = np.bincount(self._distinct.of_column, guess)
        first = self._distinct.first[np.argsort(-promise)[: _CANDIDATES * len(data)]]
        matrix = np.column_stack([columns[:, first], flat])
        if thrifty:  # many cells could imitate the background, so their total has a price
            price = _THRIFT * np.median(np.linalg.norm(matrix, axis=0))
            matrix = np.vstack([matrix, np.append(np.full(len(first), price), 0)])
            data = np.append(data, 0)
        lengths = np.linalg.norm(matrix, axis=0)
        levels = (nnls(matrix / lengths, data, maxiter=100 * matrix.size)[0] / lengths)[:-1]
        order = np.argsort(-levels, kind="stable")[: self._most]
        return first[order[levels[order] > 0]]

    def _place(
        self, data: Floats, columns: Floats, flat: Floats, chosen: Ints, slot: int
    ) -> tuple[Floats, Floats, Floats, float]:
        """Every cell's chance to stand in for one chosen cell, and its level and variance if so.

        Last comes the logarithm of their summed odds against the chosen one.
        """
        others = np.column_stack([flat, columns[:, np.delete(chosen, slot)]])
        rest = np.linalg.qr(others, "complete").Q[:, len(chosen) :]
        data, seen = data @ rest, columns.T @ rest
        information = row_sums(seen, seen) + (_SHARPNESS * len(chosen) / len(seen)) ** 2
        level = np.maximum(seen @ data / information, 0)
        left = data - level[:, None] * seen
        misfit, freedom = row_sums(left, left), len(data) - 1
        log_odds = _log_fit(misfit, freedom) - np.log(information) / 2 + self._log_prior
        log_odds -= level * len(chosen) / len(level)
        chances, _ = normalised(log_odds)
        # A better cell would mend the same misfit in every slot, so it counts as an equal one.
        _, alike = normalised(np.minimum(log_odds - log_odds[chosen[slot]], 0))
        prior_variance = (len(level) / len(chosen)) ** 2
        variance = 1 / (information / np.maximum(misfit / freedom, 1) + 1 / prior_variance)
        return chances, level, variance, alike

    def _background(
        self, data: Floats, columns: Floats, flat: Floats, chosen: Ints
    ) -> tuple[Floats, float, float]:
        """Levels (background first), the background level's variance, and its cells' scatter."""
        inverse = np.linalg.pinv(np.column_stack([flat, columns[:, chosen]]))
        fit = inverse @ data
        left = data - fit[0] * flat - columns[:, chosen] @ fit[1:]
        excess = max(left @ left / (len(data) - len(fit)), 1)
        # Noise alone can double the misfit.
        scatter = max(excess - 2, 0) * len(data) / (columns**2).sum()
        return fit, min(excess * inverse[0] @ inverse[0], 1), scatter

    def _moments(
        self,
        chances: Floats,
        levels: Floats,
        variances: Floats,
        background: float,
        background_variance: float,
        scatter: float,
    ) -> tuple[Floats, Floats]:
        means = self.kinship.averages(np.ascontiguousarray((chances * levels).T))
        squares = (chances * (levels**2 + variances)).sum(axis=0) + scatter
        squares = self.kinship.averages(squares[:, None])[:, 0] / self.kinship.target_sizes
        variance = np.maximum(squares - row_sums(means, means), 0) + background_variance
        return background + means[: chances.shape[1]].sum(axis=1), variance


def _log_fit(misfit: Floats, freedom: Ints | int) -> Floats:
    """The log density of whitened residuals, whose variance is 1 or as much more as they show."""
    variance = np.maximum(misfit / freedom, 1)
    return log_density(misfit / variance, freedom * np.log(variance), freedom)

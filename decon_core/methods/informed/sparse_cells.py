"""A model of a gene that is on in a few unrelated cells, over an even background."""

from functools import partial

import numpy as np
from scipy.optimize import nnls
from scipy.special import gammaln

from decon_core.arrays import Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.observations import Gates
from decon_core.methods.informed.posterior import (
    LowRank,
    ModelFit,
    Posterior,
    log_density,
    normalised,
)
from decon_core.numerics.distinct import Distinct
from decon_core.numerics.linalg import whitening
from decon_core.numerics.tiles import padded, product

_MOST_CELLS = 12
_CANDIDATES = 8  # distinct cells tried, for each fraction: those brightest in a first guess
_MOST_CANDIDATES = 256  # more fractions make that guess sharper
_LEAST_SCATTER = 1e-8
_HIGH_BACKGROUND = 0.1  # of the gene's level: where it may be more, the slower fit is needed
_L1_PENALTY = 1e-3  # in that fit, the price of a cell's level against a typical cell's misfit
_ROUNDING = 0.05  # the scatter that totals with few digits can show
_SHARPNESS = 2.5  # √(2π): the prior alone knows a level to about 1 / this of its mean


class SparseCells:
    def __init__(self, anatomy: Anatomy, gates: Gates) -> None:
        self._columns, self._sizes = gates.rows.T.copy(), gates.sizes
        self._flat = gates.rows.sum(axis=1)
        self._distinct = Distinct.columns(gates.rows.round(14))
        self._most = min(_MOST_CELLS, (gates.rank - 2) // 2)
        odds = np.ones(len(anatomy))
        if anatomy.tree:
            odds[~anatomy.tree.is_terminal[anatomy.node]] = CONSTANTS.dividing_cell_odds
        self._log_prior = np.log(odds / odds.sum())

    def fit(self, data: Floats, errors: Floats, guess: Floats) -> ModelFit | None:
        """Non-negative least squares proposes cells, and the evidence chooses how many stay."""
        if self._most < 1:
            return None
        penalised = data.min() > _HIGH_BACKGROUND * np.average(data, weights=self._sizes)
        whiten = whitening(errors + _LEAST_SCATTER**2 * np.eye(len(errors)))
        data = whiten @ data
        columns = product(self._columns, padded(whiten.T))[:, : len(data)].T
        flat = whiten @ self._flat
        proposed = self._propose(data, columns, flat, guess, penalised)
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
        probabilities, levels, variances, alike = map(np.array, zip(*places, strict=True))
        return ModelFit(
            evidence.max() + alike.sum() + np.log(whiten.diagonal()).sum(),
            partial(
                self._posterior, probabilities, levels, variances, level, level_variance, scatter
            ),
        )

    def _propose(
        self, data: Floats, columns: Floats, flat: Floats, guess: Floats, penalised: bool
    ) -> Ints:
        """The cells that a non-negative fit needs beside the background, the brightest first."""
        promise = np.bincount(self._distinct.of_column, guess)
        tried = min(_CANDIDATES * len(data), _MOST_CANDIDATES)
        first = self._distinct.first[np.argsort(-promise)[:tried]]
        matrix = np.column_stack([columns[:, first], flat])
        if penalised:  # many cells could imitate the background, so their total has a price
            price = _L1_PENALTY * np.median(np.linalg.norm(matrix, axis=0))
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
        information = np.vecdot(seen, seen) + (_SHARPNESS * len(chosen) / len(seen)) ** 2
        level = np.maximum(seen @ data / information, 0)
        left = data - level[:, None] * seen
        misfit, freedom = np.vecdot(left, left), len(data) - 1
        log_odds = _log_fit(misfit, freedom) - np.log(information) / 2 + self._log_prior
        log_odds -= level * len(chosen) / len(level)
        probabilities, _ = normalised(log_odds)
        # A better cell would mend the same misfit in every slot, so it counts as an equal one.
        _, alike = normalised(np.minimum(log_odds - log_odds[chosen[slot]], 0))
        prior_variance = (len(level) / len(chosen)) ** 2
        variance = 1 / (information / np.maximum(misfit / freedom, 1) + 1 / prior_variance)
        return probabilities, level, variance, alike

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

    def _posterior(
        self,
        probabilities: Floats,
        levels: Floats,
        variances: Floats,
        background: float,
        background_variance: float,
        scatter: float,
    ) -> Posterior:
        """Each chosen cell is in one place only, so the places are negatively correlated."""
        means = (probabilities * levels).T
        squares = (probabilities * (levels**2 + variances)).sum(axis=0) + scatter
        columns = np.column_stack([np.ones(len(means)), means])
        weights = np.append(background_variance, -np.ones(len(levels)))
        return Posterior(background + means.sum(axis=1), squares, [LowRank(columns, weights)])


def _log_fit(misfit: Floats, freedom: Ints | int) -> Floats:
    """The log density of whitened residuals, whose variance is 1 or as much more as they show."""
    variance = np.maximum(misfit / freedom, 1)
    return log_density(misfit / variance, freedom * np.log(variance), freedom)

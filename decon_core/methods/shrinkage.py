"""How far noisy data are trusted over the guess that a gene is the same in every cell.

The model is `x ~ N(level · 1, variance · Σ)` and `b ~ N(A x, C)`. Each gene's level and variance
maximise its marginal likelihood, so a gene far from flat is hardly shrunk at all.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats
from decon_core.methods.base import Block
from decon_core.numerics.inversion import invert
from decon_core.numerics.linalg import apply
from decon_core.problem import Design

# For genes whose average level is about 1.
_LEVEL_VARIANCE = 1e3
_LEAST_VARIANCE = 1e-4
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Shrunk:
    """For each gene, the projection that gives its posterior mode: b, C and the flat start.

    `dual` is the projection's λ if x may be negative. `errors` is the data's covariance about their
    noiseless values, and `precision` the inverse of their whole covariance.
    """

    data: Floats
    softness: Floats
    level: Floats
    dual: Floats
    errors: Floats
    precision: Floats

    @property
    def covariance(self) -> Floats:
        """Of the noiseless data, if x may be negative."""
        return self.errors - self.errors @ self.precision @ self.errors


class FlatPrior:
    """`data_covariance` is `A Σ Aᵀ` on the design's orthonormal rows, for correlation Σ."""

    def __init__(self, design: Design, data_covariance: Floats) -> None:
        self.design = design
        self.data_covariance = data_covariance
        self.flat = design.basis.rows.sum(axis=1)
        loadings = design.basis.loadings
        self._sample_variance = (loadings @ data_covariance * loadings).sum(axis=1)

    def weigh(self, block: Block) -> Shrunk:
        """A few rounds of MacKay's update, from a variance that takes all the noise for signal."""
        sizes = self.design.sizes
        departures = block.totals - np.outer(block.totals.sum(axis=1) / sizes.sum(), sizes)
        variance = (departures**2 / self._sample_variance).mean(axis=1)
        level_covariance = _LEVEL_VARIANCE * np.outer(self.flat, self.flat)
        expected: Floats | None = None
        for remaining in reversed(range(_ROUNDS)):
            variance = np.maximum(variance, _LEAST_VARIANCE)
            data, errors = block.reduced(self.design, expected)
            assert errors is not None
            whole = errors + level_covariance
            whole += variance[:, None, None] * self.data_covariance
            precision, _ = invert(whole)
            dual = apply(precision, data)
            if remaining:
                explained = (apply(self.data_covariance, dual) * dual).sum(axis=1)
                freedom = np.vecdot(precision.reshape(len(block), -1), self.data_covariance.ravel())
                variance *= explained / freedom
                # Errors grow with the true totals, which the fit tells better than the data do.
                expected = apply(self.design.basis.loadings, data - apply(errors, dual))
        level = np.maximum(_LEVEL_VARIANCE * (dual * self.flat).sum(axis=1), 0)
        assert errors is not None
        softness = errors / variance[:, None, None]
        return Shrunk(data, softness, level, variance[:, None] * dual, errors, precision)

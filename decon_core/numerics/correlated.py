"""The projection of `decon_core.numerics.projection`, in the metric of a covariance `Σ = I + F Fᵀ`.

The least `xᵀΣ⁻¹x` is the least `|z|² + |x − F z|²` over x and z. For given z the best x is a plain
projection, and what remains is convex and piecewise quadratic in z: Newton's method minimises it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from decon_core.arrays import Bools, Floats
from decon_core.numerics.linalg import whitening
from decon_core.numerics.projection import FIRST_RIDGE, Projector
from decon_core.numerics.tiles import padded, product

SHRINKAGE = 0.05

_TOLERANCE = 1e-7  # of the Newton decrement, relative to the norm being minimised
_MOST_STEPS = 300
_MOST_HALVINGS = 20


def correlation_factors(atlas: Floats) -> Floats:
    """F, cells × reporters: off its diagonal, `F Fᵀ` is the cells' shrunk correlation.

    A cell that is the same in every reporter is correlated with no other.
    """
    centred = atlas - atlas.mean(axis=1, keepdims=True)
    length = np.where(np.ptp(atlas, axis=1) > 0, np.linalg.norm(centred, axis=1), np.inf)
    return np.sqrt(1 - SHRINKAGE) * centred / length[:, None]


@dataclass(frozen=True, eq=False)
class _Trial:
    """One gene at one z."""

    weights: Floats  # z
    point: Floats  # x before it is cut at 0
    dual: Floats
    ridge: float  # 0 if the projection did not converge
    cost: float
    gradient: Floats


class CorrelatedProjector:
    """Projects under one matrix B (`rows`) and one F (`factors`, cells × factors)."""

    def __init__(self, rows: Floats, factors: Floats) -> None:
        self.plain = Projector(rows)
        self.factors = factors
        self.coupling = rows @ factors
        self.data_covariance = self.plain.gram + self.coupling @ self.coupling.T
        self._joined, self._factor_gram = padded(np.hstack([rows.T, factors])), factors.T @ factors

    def unconstrained(self, data: Floats) -> Floats:
        """The likeliest x with `B x = b`, of either sign."""
        dual = np.linalg.solve(self.data_covariance, data)
        return dual @ self.plain.rows + self.factors @ (dual @ self.coupling)

    def project(
        self, data: Floats, softness: Floats | None = None, start: Floats | None = None
    ) -> tuple[Floats, Bools]:
        """Each gene's x and whether it converged, from its b, C and start; None is 0."""
        points = np.zeros((len(data), len(self.factors))) if start is None else start.copy()
        converged, exact = np.empty(len(data), dtype=bool), np.zeros_like(self.data_covariance)
        for gene in range(len(data)):
            points[gene], converged[gene] = self._minimise(
                data[gene], exact if softness is None else softness[gene], points[gene]
            )
        if softness is None:
            self.plain.sharpen(data, points)
        return np.maximum(points, 0), converged

    def _minimise(self, data: Floats, softness: Floats, start: Floats) -> tuple[Floats, bool]:
        def attempt(weights: Floats, dual: Floats, ridge: float) -> _Trial:
            centre = start + self.factors @ weights
            point, dual = centre + dual @ self.plain.rows, dual.copy()
            ridge = self.plain.refine(data, softness, point, dual, ridge)
            away = np.maximum(point, 0) - centre
            cost = weights @ weights + away @ away + dual @ (softness @ dual + ridge * dual)
            return _Trial(weights, point, dual, ridge, cost / 2, weights - away @ self.factors)

        dual = np.linalg.solve(self.data_covariance + softness, data - self.plain.rows @ start)
        best = attempt(dual @ self.coupling, dual, FIRST_RIDGE)
        for _ in range(_MOST_STEPS):
            if not best.ridge:
                break
            step, dual_step = self._newton_step(best, softness)
            descent = -best.gradient @ step
            if descent <= _TOLERANCE**2 * best.cost:
                return best.point, True
            for length in 0.5 ** np.arange(_MOST_HALVINGS):
                trial = attempt(
                    best.weights + length * step, best.dual + length * dual_step, best.ridge
                )
                # Near the minimum the cost is lost in rounding, but the slope is not.
                if trial.cost < best.cost - length * descent / 100 or trial.gradient @ step <= 0:
                    break
            best = trial
        return best.point, False

    def _newton_step(self, at: _Trial, softness: Floats) -> tuple[Floats, Floats]:
        """The step in z, and the step in λ that goes with it while no cell crosses 0."""
        positive, size, whole = self._joined[at.point > 0], len(softness), self._factor_gram
        inner, factors = product(positive.T, positive, lower=True), slice(size, size + len(whole))
        gram = np.tril(inner[:size, :size]) + softness
        gram.flat[:: size + 1] += max(at.ridge, 1e-14 * gram.max())
        whiten = whitening(gram)
        coupling = whiten @ inner[factors, :size].T
        hessian = whole - np.tril(inner[factors, factors]) + coupling.T @ coupling
        hessian.flat[:: len(hessian) + 1] += 1
        root = cho_factor(hessian, lower=True, check_finite=False)
        step = -cho_solve(root, at.gradient, check_finite=False)
        return step, -(coupling @ step) @ whiten

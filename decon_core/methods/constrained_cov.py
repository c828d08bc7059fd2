"""The constrained pseudoinverse under the atlas's correlation, after Burdick and Murray 2013.

The shrunk correlation is `Σ = D + F Fᵀ`, with D diagonal and a column of F for each reporter. So
the least `xᵀΣ⁻¹x` is the least `|z|² + |x − F z|²` (the second norm scaled by D) over x and z. For
given z the best x is a projection, and what remains is convex in z: Newton's method minimises it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from decon_core.arrays import Arrays, Floats
from decon_core.distinct import Distinct
from decon_core.errors import InputError
from decon_core.feasible import Feasible
from decon_core.methods.base import Block, Method, Solution, Status
from decon_core.problem import Problem
from decon_core.projection import FIRST_RIDGE, Projector
from decon_core.shrinkage import FlatPrior

_SHRINKAGE = 0.05
_TOLERANCE = 1e-7  # of the Newton decrement, relative to the norm being minimised
_MOST_STEPS = 300
_MOST_HALVINGS = 20
_LEAST_RIDGE = 1e-12  # the Hessian's Gram matrix is a difference, with rounding near this


@dataclass(frozen=True, eq=False)
class _Trial:
    """One gene at one z."""

    weights: Floats  # z
    point: Floats  # x before it is cut at 0
    dual: Floats
    ridge: float  # 0 if the projection did not converge
    cost: float
    gradient: Floats


class ConstrainedCovariance(Method):
    """The non-negative solution that is likeliest if cells covary as they do across reporters."""

    uses_atlas = True

    @classmethod
    def check(cls, problem: Problem, settings: Mapping[str, Any]) -> None:
        if problem.atlas is None or problem.atlas.shape[1] < 2:
            raise InputError(
                "The method constrained-cov takes the cells' correlation from an atlas of at "
                "least two reporters. Give one with --atlas, or choose the method constrained."
            )

    @classmethod
    def learn(cls, problem: Problem, settings: Mapping[str, Any]) -> Arrays:
        """F. A cell that is the same in every reporter is correlated with no other."""
        assert problem.atlas is not None
        centred = problem.atlas - problem.atlas.mean(axis=1, keepdims=True)
        varies = np.ptp(problem.atlas, axis=1) > 0
        length = np.where(varies, np.linalg.norm(centred, axis=1), np.inf)
        return {"factors": np.sqrt(1 - _SHRINKAGE) * centred / length[:, None]}

    def prepare(self) -> None:
        factors, rows = self.learnt["factors"][self.cells], self.design.basis.rows
        self.distinct = Distinct.columns(np.vstack([self.design.matrix, factors.T]))
        first, counts = self.distinct.first, self.distinct.counts
        own_variance = np.where(factors[first].any(axis=1), _SHRINKAGE, 1.0)
        # Variables are x / unit, which makes D the identity and merges equal cells.
        self.unit = np.sqrt(own_variance / counts)
        self.factors = factors[first] / self.unit[:, None]
        self.projector = Projector(rows[:, first] * counts * self.unit)
        self.stacked = np.hstack([self.projector.columns, self.factors])
        self.coupling = self.projector.rows @ self.factors
        self.data_covariance = self.projector.gram + self.coupling @ self.coupling.T
        self.feasible = Feasible(self.design)
        self.prior = FlatPrior(self.design, self.data_covariance)

    def solve(self, block: Block) -> Solution:
        if self.design.noise is None:
            fit = self.feasible.fit(block)
            data, status = fit.data, fit.status
            softness = np.zeros((len(block), *self.data_covariance.shape))
            starts = np.zeros((len(block), len(self.unit)))
        else:
            shrunk = self.prior.weigh(block)
            data, softness, status = shrunk.data, shrunk.softness, np.full(len(block), Status.OK)
            starts = np.outer(shrunk.level, self.prior.unmeasured[self.distinct.first] / self.unit)
        levels = np.empty(starts.shape)
        for gene in range(len(block)):
            point, converged = self._minimise(data[gene], softness[gene], starts[gene])
            levels[gene] = np.maximum(point, 0) * self.unit
            if not converged:
                status[gene] = Status.NOT_CONVERGED
        return Solution(levels.take(self.distinct.of_column, axis=1), status)

    def _minimise(self, data: Floats, softness: Floats, start: Floats) -> tuple[Floats, bool]:
        def attempt(weights: Floats, dual: Floats, ridge: float) -> _Trial:
            centre = start + self.factors @ weights
            point, dual = centre + self.projector.columns @ dual, dual.copy()
            ridge = self.projector.refine(data, softness, point, dual, ridge)
            away = np.maximum(point, 0) - centre
            cost = weights @ weights + away @ away + dual @ (softness @ dual + ridge * dual)
            return _Trial(weights, point, dual, ridge, cost / 2, weights - away @ self.factors)

        unconstrained = np.linalg.solve(self.data_covariance + softness, data)
        best = attempt(unconstrained @ self.coupling, unconstrained, FIRST_RIDGE)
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
        rank = len(softness)
        cut = self.stacked[at.point <= 0]
        lost = cut.T @ cut
        gram = self.projector.gram - lost[:rank, :rank] + softness
        gram.flat[:: rank + 1] += max(at.ridge, _LEAST_RIDGE)
        root = np.linalg.cholesky(gram)
        coupling = solve_triangular(
            root, self.coupling - lost[:rank, rank:], lower=True, check_finite=False
        )
        hessian = lost[rank:, rank:] + coupling.T @ coupling
        hessian.flat[:: len(hessian) + 1] += 1
        step = -cho_solve(cho_factor(hessian, check_finite=False), at.gradient, check_finite=False)
        return step, -solve_triangular(root.T, coupling @ step, check_finite=False)

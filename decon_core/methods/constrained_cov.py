"""The constrained pseudoinverse under the atlas's correlation, after Burdick and Murray 2013.

The shrunk correlation is `Σ = D + F Fᵀ`, with D diagonal and a column of F for each reporter.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from decon_core.arrays import Arrays
from decon_core.correlated import CorrelatedProjector
from decon_core.distinct import Distinct
from decon_core.errors import InputError
from decon_core.feasible import Feasible
from decon_core.methods.base import Block, Method, Solution, Status
from decon_core.problem import Problem
from decon_core.shrinkage import FlatPrior

_SHRINKAGE = 0.05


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
        self.projector = CorrelatedProjector(
            rows[:, first] * counts * self.unit, factors[first] / self.unit[:, None]
        )
        self.feasible = Feasible(self.design)
        self.prior = FlatPrior(self.design, self.projector.data_covariance)

    def solve(self, block: Block) -> Solution:
        if self.design.noise is None:
            fit = self.feasible.fit(block)
            data, softness, status = fit.data, None, fit.status
            starts = np.zeros((len(block), len(self.unit)))
        else:
            shrunk = self.prior.weigh(block)
            data, softness, status = shrunk.data, shrunk.softness, np.full(len(block), Status.OK)
            starts = np.outer(shrunk.level, self.prior.unmeasured[self.distinct.first] / self.unit)
        points, converged = self.projector.project(data, softness, starts)
        return Solution(
            (points * self.unit).take(self.distinct.of_column, axis=1),
            np.where(converged, status, Status.NOT_CONVERGED),
        )

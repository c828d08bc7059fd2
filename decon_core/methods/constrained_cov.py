"""The constrained pseudoinverse under the atlas's correlation, after Burdick and Murray 2013.

The shrunk correlation is `Σ = D + F Fᵀ`, with D diagonal and a column of F for each reporter.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from decon_core.arrays import Arrays, Floats
from decon_core.errors import InputError
from decon_core.methods.base import Block, Method, Solution, Status
from decon_core.methods.feasible import Feasible
from decon_core.methods.shrinkage import FlatPrior, Shrunk
from decon_core.numerics.correlated import SHRINKAGE, CorrelatedProjector, correlation_factors
from decon_core.numerics.distinct import Distinct
from decon_core.problem import Problem

_NEGLIGIBLE_ERROR = 3e-3  # relative, of the data


class ConstrainedCovariance(Method):
    """The non-negative solution that is likeliest if cells covary as they do across reporters."""

    description = (
        "the non-negative solution of least norm under the correlation of cells in a reporter "
        "atlas (Burdick and Murray 2013)"
    )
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
        assert problem.atlas is not None
        return {"factors": correlation_factors(problem.atlas)}

    def prepare(self) -> None:
        factors, rows = self.learnt["factors"][self.cells], self.design.basis.rows
        self.distinct = Distinct.columns(np.vstack([self.design.matrix, factors.T]))
        first, counts = self.distinct.first, self.distinct.counts
        own_variance = np.where(factors[first].any(axis=1), SHRINKAGE, 1.0)
        # Variables are x / unit, which makes D the identity and merges equal cells.
        self.unit = np.sqrt(own_variance / counts)
        self.projector = CorrelatedProjector(
            rows[:, first] * counts * self.unit, factors[first] / self.unit[:, None]
        )
        self.feasible = Feasible(self.design)
        self.prior = FlatPrior(self.design, self.projector.data_covariance)
        self.likeliest_flat = self.projector.unconstrained(self.prior.flat)

    def solve(self, block: Block) -> Solution:
        if self.design.noise is None:
            fit = self.feasible.fit(block)
            points, converged = self.projector.project(fit.data)
            status = fit.status
        else:
            shrunk = self.prior.weigh(block)
            points, converged = self.projector.project(
                shrunk.data, shrunk.softness, self._centres(shrunk)
            )
            status = np.full(len(block), Status.OK)
        return Solution(
            (points * self.unit).take(self.distinct.of_column, axis=1),
            np.where(converged, status, Status.NOT_CONVERGED),
        )

    def _centres(self, shrunk: Shrunk) -> Floats:
        """The prior mean of each gene: flat, but tending to the paper's as the noise vanishes.

        With exact data, the paper's mean of 0 acts like the likeliest x that has flat totals.
        """
        doubt = np.trace(shrunk.covariance, axis1=1, axis2=2) / (shrunk.data**2).sum(axis=1)
        flatness = (doubt / (doubt + _NEGLIGIBLE_ERROR**2))[:, None]
        centres = flatness / self.unit + (1 - flatness) * self.likeliest_flat
        return shrunk.level[:, None] * centres

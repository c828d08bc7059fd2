"""Expectation propagation over the feasible region, after Burdick and Murray 2013."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from decon_core.arrays import Arrays, Floats
from decon_core.lineage.groups import group_variances
from decon_core.methods.base import CELL_COVARIANCE, Block, Method, Solution, Status, Variable
from decon_core.methods.ep.propagation import Posterior, Propagation
from decon_core.methods.feasible import Feasible
from decon_core.numerics.linalg import apply

_PRIOR_SD = 10  # times the gene's largest total, as in the paper
_HARDLY_SORTED = 0.05

# If the data force some cells to zero, the feasible region is flat and EP cannot fit it. These
# least offsets, as shares of the gene's average level, thicken it. A gene tries each until it
# converges.
_LEAST_OFFSETS = (1e-4, 1e-3, 1e-2, 1e-1)


class ExpectationPropagation(Method):
    """The mean and variance of the uniform distribution on `A x = b, x ≥ −offset`."""

    description = (
        "expectation propagation over all non-negative solutions, with an offset of {offset:g} "
        "(Burdick and Murray 2013)"
    )
    version = 2
    defaults: ClassVar = {"offset": 1e-3}
    has_variance = True
    has_contrasts = True

    @classmethod
    def extra_variables(cls, settings: Mapping[str, Any]) -> dict[str, Variable]:
        return CELL_COVARIANCE

    def prepare(self) -> None:
        self.feasible = Feasible(self.design)
        self.distinct = self.feasible.distinct
        self.propagation = Propagation(
            self.design.basis.rows[:, self.distinct.first],
            self.distinct.counts,
            prior_variance=(_PRIOR_SD * self.design.sizes.max()) ** 2,
        )
        # Under a flat prior, cells that the samples hardly weigh would soak up expression. An
        # exponential prior about the least-norm fit makes up the weight that they lack. Exact
        # data keep the paper's flat prior in every cell that is really sorted.
        weight = self.design.matrix.max(axis=0)[self.distinct.first]
        self.slack = 1 - weight / weight.max()
        if self.design.noise is None:
            self.slack[weight > _HARDLY_SORTED * weight.max()] = 0

    def solve(self, block: Block) -> Solution:
        status, mean, variance, sites, inner = self._posterior(block)
        anatomy, rows = self.design.anatomy, self.design.basis.rows
        groups = group_variances(anatomy, rows, sites, inner, variance)
        weighted = sites * (anatomy.cell_weights / len(anatomy))
        covariance = weighted - sites * apply(rows.T, apply(inner, apply(rows, weighted)))
        return Solution(mean, status, variance, groups, {"cell_covariance": covariance})

    def contrast_variances(self, block: Block, stored: Arrays, weights: Floats) -> Floats:
        from scipy.sparse import csr_array  # slow to import

        sites, inner = self._posterior(block)[3:]
        contrasts, columns = csr_array(weights), self.design.basis.rows.T.copy()
        variances = (contrasts.power(2) @ sites.T).T
        for gene, site in enumerate(sites):
            loadings = contrasts @ (columns * site[:, None])
            variances[gene] -= np.vecdot(loadings, loadings @ inner[gene])
        return variances

    def _posterior(self, block: Block) -> tuple[Floats, ...]:
        """Status, means and variances, then V and S of the covariance `V − V Aᵀ S A V`."""
        fit = self.feasible.fit(block)
        offset = self.settings["offset"] * apply(self.design.basis.loadings, fit.data).max(axis=1)
        found = self._propagate(fit.levels, np.maximum(offset, _LEAST_OFFSETS[0]))
        for least in _LEAST_OFFSETS[1:]:
            if len(left := np.flatnonzero(~found.converged & (offset < least))):
                again = self._propagate(fit.levels[left], np.full(len(left), least))
                for name, values in vars(found).items():
                    values[left] = getattr(again, name)

        inner, variance = found.inverse, found.variance
        if fit.shrunk:
            # The mean moves by V Aᵀ M⁻¹ for each unit of the data, which noise leaves uncertain.
            carried = inner @ fit.shrunk.covariance @ inner
            added = self.propagation.products.quadratic(carried) / self.distinct.counts
            inner, variance = inner - carried, variance + found.site_variance**2 * added
        mean, variance, sites = (
            values.take(self.distinct.of_column, axis=1)
            for values in (found.mean, variance, found.site_variance)
        )
        status = np.where(found.converged, fit.status, Status.NOT_CONVERGED)
        return status, mean, variance, sites, inner

    def _propagate(self, levels: Floats, offset: Floats) -> Posterior:
        start = levels + offset[:, None]
        found = self.propagation.run(start, prior_rate=self.slack / start)
        return replace(found, mean=found.mean - offset[:, None])

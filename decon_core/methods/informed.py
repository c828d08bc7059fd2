"""A Bayesian estimate under a prior that follows the lineage and the atlas."""

import numpy as np

from decon_core.arrays import Arrays
from decon_core.informed.prior import prior_moments
from decon_core.methods.base import Block, Method, Solution, Status


class Informed(Method):
    has_variance = True
    uses_atlas = True

    @classmethod
    def learn(cls, problem, settings) -> Arrays:  # type: ignore[no-untyped-def]
        return {} if problem.atlas is None else {"atlas": problem.atlas}

    def prepare(self) -> None:
        anatomy = self.design.anatomy
        atlas = self.learnt["atlas"][self.cells] if self.learnt else None
        self.mean, covariance = prior_moments(anatomy, atlas)
        self.cross = self.design.basis.rows @ covariance
        self.variance = covariance.diagonal().copy()
        self.group_variance = anatomy.group_means(anatomy.group_means(covariance).T).diagonal()

    def solve(self, block: Block) -> Solution:
        rows = self.design.basis.rows
        data, errors = block.reduced(self.design)
        gram = np.tile(self.cross @ rows.T, (len(block), 1, 1))
        inverse = np.linalg.inv(gram if errors is None else gram + errors)
        mean = self.mean + ((data - rows @ self.mean)[:, None] @ inverse @ self.cross)[:, 0]
        groups = self.design.anatomy.group_means(self.cross)
        return Solution(
            mean,
            np.full(len(block), Status.OK),
            self.variance - (inverse @ self.cross * self.cross).sum(axis=1),
            self.group_variance - (inverse @ groups * groups).sum(axis=1),
        )

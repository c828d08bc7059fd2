"""The constrained pseudoinverse of Burdick and Murray 2013.

It minimises `‖x‖` subject to `A x = b` and `x ≥ 0`.
"""

from decon_core.methods.base import Block, Method, Solution
from decon_core.methods.feasible import Feasible


class Constrained(Method):
    """The non-negative solution of least norm; with noise, a non-negative ridge fit."""

    description = "the non-negative solution of least norm (Burdick and Murray 2013)"
    block_size = 128

    def prepare(self) -> None:
        self.feasible = Feasible(self.design)

    def solve(self, block: Block) -> Solution:
        fit = self.feasible.fit(block)
        return Solution(fit.levels.take(self.feasible.distinct.of_column, axis=1), fit.status)

"""The naïve pseudoinverse of Burdick and Murray 2013.

The estimate is `max(A⁺ b, 0)`.
"""

import numpy as np

from decon_core.methods.base import Block, Method, Solution, Status


class Pseudoinverse(Method):
    """The solution of least norm, with negative values cut to 0. It ignores noise."""

    description = "the pseudoinverse, with negative values set to zero (Burdick and Murray 2013)"
    block_size = 256

    def prepare(self) -> None:
        basis = self.design.basis
        self.inverse = basis.coordinates.T @ basis.rows

    def solve(self, block: Block) -> Solution:
        return Solution(np.maximum(block.totals @ self.inverse, 0), np.full(len(block), Status.OK))

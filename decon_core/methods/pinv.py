"""The naïve pseudoinverse of Burdick and Murray 2013."""

import numpy as np

from decon_core.methods.base import Block, Method, Solution, Status


class Pseudoinverse(Method):
    """The solution of least norm, with negative values cut to 0. It ignores noise."""

    block_size = 256

    def prepare(self) -> None:
        basis = self.design.basis
        self.inverse = basis.coordinates.T @ basis.rows

    def solve(self, block: Block) -> Solution:
        return Solution(np.maximum(block.totals @ self.inverse, 0), np.full(len(block), Status.OK))

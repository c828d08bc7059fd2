"""A block's data as a linear measurement with normal errors, near a given expression."""

from dataclasses import dataclass, replace

import numpy as np

from decon_core.arrays import Floats
from decon_core.linalg import apply
from decon_core.methods.base import Block
from decon_core.noise import Noise
from decon_core.problem import Design

_EXACT = 1e-4  # the coefficient of variation that stands for none
_LEAST_LEVEL = 1e-3  # of the gene's average: below it, totals are compared as they are


@dataclass(frozen=True, eq=False)
class Observed:
    """`sort_error` is the covariance, on the design's orthonormal rows, that wrong entries of the
    sort matrix add to the data of a gene whose average level is 1.
    """

    block: Block
    design: Design
    sort_error: Floats

    def __len__(self) -> int:
        return len(self.block)

    def near(self, levels: Floats, slack: float = 0) -> tuple[Floats, Floats]:
        """Data and their error covariance, with `slack` added to each relative variance.

        Errors multiply, so totals are compared with what `levels` predict by their ratio. That
        turns into their difference where reads are few.
        """
        samples = len(self.design.matrix)
        noise = self.design.noise or Noise.independent(0, samples)
        dispersion = noise.dispersion + (slack + _EXACT**2) * np.eye(samples)
        loosened = replace(self.design, noise=replace(noise, dispersion=dispersion))
        vars(loosened).update(basis=self.design.basis, sizes=self.design.sizes)

        expected = apply(self.design.matrix, levels)
        read = noise.read_size / self.block.scale[:, None]
        knee = _LEAST_LEVEL * self.design.sizes + read / dispersion.diagonal()
        misfit = np.log1p((self.block.totals - expected) / (expected + knee)) * (expected + knee)
        data, errors = replace(self.block, totals=expected + misfit).reduced(loosened, expected)
        return data, errors + self.sort_error * levels.mean(axis=1)[:, None, None] ** 2

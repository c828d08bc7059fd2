"""A block's data as a linear measurement with normal errors, near a given expression."""

from dataclasses import dataclass, replace

import numpy as np

from decon_core.arrays import Floats
from decon_core.methods.base import Block
from decon_core.numerics.linalg import apply
from decon_core.problem import Design, Noise

_EXACT = 1e-5  # the coefficient of variation that stands for none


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
        """Data, and their errors if `levels` are right. `slack` adds to each relative variance."""
        samples = len(self.design.matrix)
        noise = self.design.noise or Noise.independent(0, samples)
        dispersion = noise.dispersion + (slack + _EXACT**2) * np.eye(samples)
        loosened = replace(self.design, noise=replace(noise, dispersion=dispersion))
        # The matrix is the same, so spare a new decomposition of it.
        vars(loosened).update(basis=self.design.basis, sizes=self.design.sizes)

        data, errors = self.block.reduced(loosened, apply(self.design.matrix, levels))
        return data, errors + self.sort_error * levels.mean(axis=1)[:, None, None] ** 2

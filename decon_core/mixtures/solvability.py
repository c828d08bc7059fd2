"""Whether the mixtures differ enough to tell each type's expression from the others'.

With proportions P, least squares multiplies a measurement's sd by `√diag((Pᵀ P)⁻¹)`. Each
eigenvalue of `Pᵀ P` first loses the part that the proportions' own errors would give.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats

WEAK_GAIN, MOST_GAIN = 3.0, 10.0
_RARE = 0.05
_RIDGE = 1e-3
_MARGIN = 2.0


@dataclass(frozen=True, eq=False)
class Solvability:
    """`gain` is the error of a type's level as a multiple of one measurement's.

    `solved` marks the types to solve for: none, or all but those too rare to matter to the rest.
    Types that cannot be told apart count as one.
    """

    gain: Floats
    solved: Bools
    too_few: bool

    @classmethod
    def of(cls, proportions: Floats, scatter: Floats) -> "Solvability":
        """Mixtures that differ only by the `scatter` of their estimates do not count as different.

        Least squares would read such differences as real, and return confident nonsense.
        """
        gain = error_gain(proportions, scatter)
        solved = (gain <= MOST_GAIN) | (proportions.max(axis=0) > _RARE)
        too_few = len(proportions) < len(solved)
        if too_few or len(solved) == 1 or (gain[solved] > MOST_GAIN).any():
            solved[:] = False
        return cls(gain, solved, too_few)


def error_gain(proportions: Floats, scatter: Floats) -> Floats:
    eigenvalues, directions = np.linalg.eigh(proportions.T @ proportions)
    noise = np.einsum("kd,kl,ld->d", directions, scatter.sum(axis=0), directions)
    real = np.where(eigenvalues > _MARGIN * noise, eigenvalues - noise, 0)
    return np.sqrt(directions**2 @ (1 / (real + _RIDGE)))

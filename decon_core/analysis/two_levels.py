"""How well a gene's measurements fit one level in a set of cells and another everywhere else.

A gate with the share s of its RNA in the set has the mean `s · inside + (1 − s) · outside`. The
misfit is a chi-square, after the variance-stabilising transform of `averages`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from decon_core.analysis.averages import GateAverages, stabilised
from decon_core.arrays import Bools, Floats

_STEPS = 4
_PATTERN_DOUBT = 0.1**2  # no real gene has just two levels


def two_level_misfits(
    averages: GateAverages, sets: Sequence[Bools], sign: int
) -> tuple[Floats, float]:
    """The chi-square for each set of cells, and that for one level in all cells.

    `averages` holds one gene. The set must be the higher if `sign` is 1, and the lower if -1.
    """
    fits = TwoLevels.of(averages, gate_shares(averages, sets))
    return fits.misfits(sign), fits.flat


def gate_shares(averages: GateAverages, sets: Sequence[Bools]) -> Floats:
    """Gates × sets: s."""
    return np.array([averages.rows[:, cells].sum(axis=1) for cells in sets]).T


@dataclass(frozen=True, eq=False)
class TwoLevels:
    """For each set, the chi-square and how much higher it is inside; and the `flat` chi-square."""

    misfit: Floats
    excess: Floats
    flat: float

    @classmethod
    def of(cls, averages: GateAverages, shares: Floats) -> "TwoLevels":
        """By iteratively reweighted least squares, with no level negative."""
        known = ~np.isnan(averages.level[0])
        level, read_size = averages.level[0, known, None], averages.read_size[0, known, None]
        if not level.any():
            return cls(np.full(shares.shape[1], np.nan), np.zeros(shares.shape[1]), np.nan)
        dispersion = averages.dispersion[0, known, None] + _PATTERN_DOUBT
        inside = np.column_stack([shares[known], np.zeros(len(level))])
        outside, fitted = 1 - inside, level
        products = np.array(
            [inside**2, outside**2, inside * outside, inside * level, outside * level]
        )
        for _ in range(_STEPS):
            variances = (dispersion * fitted + read_size) * fitted + read_size**2
            weights = np.broadcast_to(variances.min(axis=0) / variances, inside.shape)
            sums = np.einsum("pis,is->ps", products, weights)
            squares, cross, moments = sums[:2], sums[2], sums[3:]
            ridged = squares + 1e-10
            levels = (ridged[::-1] * moments - cross * moments[::-1]) / (ridged.prod(0) - cross**2)
            alone = moments / (squares + 1e-300)
            levels = np.where((levels < 0).any(axis=0), alone * (levels > 0), levels)
            fitted = np.maximum(levels[0] * inside + levels[1] * outside, 0)
        measured, expected = (stabilised(each, dispersion, read_size) for each in (level, fitted))
        misfit = ((measured - expected) ** 2).sum(axis=0)
        return cls(misfit[:-1], (levels[0] - levels[1])[:-1], max(float(misfit[-1]), 1e-12))

    def misfits(self, sign: int) -> Floats:
        return np.where(sign * self.excess < 0, self.flat, self.misfit)

"""How well a gene's measurements fit one level in a set of cells and another everywhere else.

A gate with the share s of its RNA in the set has the mean `s · inside + (1 − s) · outside`. The
misfit is a chi-square, after the variance-stabilising transform of `averages`.
"""

import numpy as np

from decon_core.analysis.averages import GateAverages, stabilised
from decon_core.arrays import Bools, Floats

_STEPS = 4
_PATTERN_DOUBT = 0.1**2  # no real gene has just two levels


def two_level_misfits(averages: GateAverages, sets: Bools, sign: int) -> tuple[Floats, float]:
    """The chi-square for each set (sets × cells), and that for one level in all cells.

    `averages` holds one gene. The set must be the higher if `sign` is 1, and the lower if -1.
    The levels are fitted by iteratively reweighted least squares, and are not negative.
    """
    known = ~np.isnan(averages.level[0])
    level, read_size = averages.level[0, known], averages.read_size[0, known]
    if not level.any():
        return np.full(len(sets), np.nan), np.nan
    dispersion = averages.dispersion[0, known] + _PATTERN_DOUBT
    inside = np.vstack([sets @ averages.rows[known].T, np.zeros(len(level))])
    parts, fitted = np.stack([inside, 1 - inside], axis=1), np.tile(level, (len(inside), 1))
    for _ in range(_STEPS):
        weights = 1 / (dispersion * fitted**2 + read_size * (fitted + read_size))
        weighted = parts * (weights / weights.max(axis=1, keepdims=True))[:, None]
        gram, moments = weighted @ parts.mT, weighted @ level
        levels = np.linalg.solve(gram + 1e-10 * np.eye(2), moments[:, :, None])[:, :, 0]
        alone = moments / (np.diagonal(gram, axis1=1, axis2=2) + 1e-300)
        levels = np.where((levels < 0).any(axis=1, keepdims=True), alone * (levels > 0), levels)
        fitted = np.maximum(np.einsum("sp,spi->si", levels, parts), 0)
    measured, expected = (stabilised(each, dispersion, read_size) for each in (level, fitted))
    misfit = ((measured - expected) ** 2).sum(axis=1)
    wrong_way = sign * (levels[:, 0] - levels[:, 1]) < 0
    return np.where(wrong_way, misfit[-1], misfit)[:-1], max(float(misfit[-1]), 1e-12)

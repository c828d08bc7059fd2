"""Moments of a normal distribution cut at zero, from a table: several times faster than erfcx.

Both moments of N(z, 1) on x ≥ 0 are stored as ratios to simple functions with the same tails, in
cubic pieces over z / (|z| + 4). The relative error is below 1e-8 on the whole line.
"""

import math
from functools import cache

import numpy as np

from decon_core.arrays import Floats
from decon_core.numerics.accelerate import kernel

_PIECES = 512
_KNEE = 4.0


def truncated_moments(
    precision: Floats, shift: Floats, out: Floats | None = None
) -> tuple[Floats, Floats]:
    """Mean and variance of the density ∝ exp(shift x − precision x² / 2) on x ≥ 0.

    The arrays have one shape, and `precision` is positive. `out` is a pair of contiguous arrays.
    """
    mean, variance = np.empty((2, *shift.shape)) if out is None else out
    _look_up(precision.ravel(), shift.ravel(), _table(), mean.ravel(), variance.ravel())
    return mean, variance


@kernel
def _look_up(
    precision: Floats, shift: Floats, table: Floats, mean: Floats, variance: Floats
) -> None:
    places = np.empty(256)
    for start in range(0, len(shift), len(places)):
        stop = min(start + len(places), len(shift))
        precisions, shifts = precision[start:stop], shift[start:stop]
        means, variances = mean[start:stop], variance[start:stop]
        for i in range(stop - start):  # apart from the look-up, so that it vectorises
            root = np.sqrt(shifts[i] ** 2 + 4 * precisions[i])
            span = root + abs(shifts[i])
            means[i] = (span if shifts[i] > 0 else 4.0) / (
                2 * (precisions[i] if shifts[i] > 0 else span)
            )
            variances[i] = means[i] / root
            place = shifts[i] / (abs(shifts[i]) + _KNEE * np.sqrt(precisions[i]))
            places[i] = (place + 1) * (_PIECES / 2) if place > -1 else 0.0  # NaN goes to 0 too
        for i in range(stop - start):
            piece = min(np.uint64(places[i]), np.uint64(_PIECES - 1))
            t, c = places[i] - piece, table[piece]
            means[i] *= c[0] + t * (c[1] + t * (c[2] + t * c[3]))
            variances[i] *= c[4] + t * (c[5] + t * (c[6] + t * c[7]))


@cache
def _table() -> Floats:
    """Pieces × 8: the cubic's coefficients for the mean, then for the variance."""
    nodes = (1 - np.cos(np.pi * (np.arange(4) + 0.5) / 4)) / 2
    place = (np.arange(_PIECES)[:, None] + nodes) * (2 / _PIECES) - 1
    z = _KNEE * place / (1 - abs(place))
    root = np.sqrt(z**2 + 4)
    rough_mean = np.where(z > 0, (root + z) / 2, 2 / (root - z))
    mean, variance = _standard_moments(z)
    to_coefficients = np.linalg.inv(np.vander(nodes, increasing=True)).T
    ratios = mean / rough_mean, variance * root / rough_mean
    return np.hstack([ratio @ to_coefficients for ratio in ratios])


def _standard_moments(z: Floats) -> tuple[Floats, Floats]:
    """From erfc, and in the left tail, where that cancels, from Laplace's continued fraction."""
    near, far = np.maximum(z, -4), np.maximum(-z, 4)
    hazard = np.exp(-(near**2) / 2) / np.vectorize(math.erfc)(-near / math.sqrt(2))
    hazard *= math.sqrt(2 / math.pi)
    rest = np.zeros_like(z)
    for term in range(60, 1, -1):
        rest = term / (far + rest)
    mean = np.where(z > -4, near + hazard, 1 / (far + rest))
    return mean, np.where(z > -4, 1 - hazard * mean, mean * (rest - mean))

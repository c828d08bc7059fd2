"""The prior for noisy data: independent gamma distributions about a maximum-entropy fit.

Each cell is Gamma with shape 1/2 and about the mean m that minimises
`(A m − b)ᵀ C⁻¹ (A m − b) / 2 + 0.02 Σ (m / ℓ) (log(m / ℓ) − 1)`, for the gene's level ℓ.
"""

import numpy as np

from decon_core.arrays import Floats
from decon_core.numerics.linalg import whitening

SHAPE = 0.5
_ENTROPY_WEIGHT = 0.02  # for each cell, against half of χ²
_MOST_STEPS = 200
_ROUNDING = 1e-14
_TOLERANCE = 1e-10  # of the Newton decrement, in log likelihood


def prior_means(
    rows: Floats, counts: Floats, data: Floats, covariance: Floats, level: float
) -> Floats:
    """The mean of one cell of each kind, for `counts` cells that share each column of `rows`."""
    whitener = whitening(covariance)
    columns, data = level * whitener @ rows, whitener @ data

    def loss(dual: Floats) -> float:
        return counts @ np.exp(dual @ columns) + dual @ (_ENTROPY_WEIGHT / 2 * dual - data)

    dual = np.zeros(len(rows))
    for _ in range(_MOST_STEPS):
        totals = counts * np.exp(dual @ columns)
        gradient = columns @ totals + _ENTROPY_WEIGHT * dual - data
        curvature = (columns * totals) @ columns.T
        ridge = _ENTROPY_WEIGHT + _ROUNDING * curvature.diagonal()
        step = np.linalg.solve(curvature + np.diag(ridge), gradient)
        present = loss(dual)
        while (gain := gradient @ step * _ENTROPY_WEIGHT) > _TOLERANCE:
            if loss(dual - step) < present:
                break
            step /= 2
        if not gain > _TOLERANCE:
            break
        dual -= step
    # No cell is ruled out: each keeps a share of what the noise could hide in it.
    hidden = 1 / (np.linalg.norm(columns, axis=0) * counts.sum())
    return level * np.maximum(np.exp(dual @ columns), np.minimum(hidden, 1))

"""The centre of a distribution over non-negative expression, by a primal-dual Newton method.

The density is `∏ x^(shape − 1) exp(−rate x)`, on `A x = b` or times a Gaussian likelihood. Its
centre is its mode in log x, where `x = shape / λ` with `λ = rate + Aᵀθ`. Putting λ in the place of
the rates leaves the distribution as it is, and gives every cell its natural scale.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtrtri

from decon_core.arrays import Bools, Floats
from decon_core.numerics.linalg import whitening

_MOST_STEPS = 300
_CENTRED = 0.05  # the largest relative gap between x λ and the shape
_SHORT_OF_BOUNDARY = 0.9

# If the misfit falls to this share of its first value with no positive x found, the data lie on a
# face of the cone. The cells that they force to zero are those that fell along with it.
_FACE = 1e-8
_NEAR_FACE = 1e-6
_NEGLIGIBLE = 1e-4  # for genes whose average level is about 1


@dataclass(frozen=True, eq=False)
class Centre:
    """A positive `point`, its rates λ, and the cells that the data force to zero.

    `rows` and `errors` are the constraint `rows @ x + errors @ ε = constant`, with ε standard
    normal, combined so that it is well conditioned on the scale of the point.
    """

    point: Floats
    rate: Floats
    forced: Bools
    rows: Floats
    errors: Floats


def find_centre(rows: Floats, data: Floats, errors: Floats, shape: Floats, rate: Floats) -> Centre:
    """`errors` is a root of the data's covariance, with no columns for exact, feasible data."""
    point = near_face = shape / rate
    # The first scales can lie too far apart for Cholesky's method, which squares their ratio.
    scaled = np.hstack([rows * np.sqrt(point / rate), errors])
    whitener = dtrtri(np.linalg.qr(scaled.T, mode="r"))[0].T
    rows, errors, misfit = whitener @ rows, whitener @ errors, whitener @ (data - rows @ point)
    left = left_near_face = 1.0
    for _ in range(_MOST_STEPS):
        gap = shape / rate - point
        if left == 0 and abs(gap * rate / shape).max() < _CENTRED:
            return Centre(point, rate, np.zeros(len(point), bool), rows, errors)
        if 0 < left < _FACE and not errors.size:
            forced = point < np.minimum(near_face * np.sqrt(left / left_near_face), _NEGLIGIBLE)
            return Centre(point, rate, forced, rows, errors)
        if left >= _NEAR_FACE:
            near_face, left_near_face = point, left
        # Whitening at every step keeps the precision that one factorisation would lose.
        variance = point / rate
        whitener = whitening((rows * variance) @ rows.T + errors @ errors.T)
        rows, errors, misfit = whitener @ rows, whitener @ errors, whitener @ misfit
        tilt = rows @ gap - misfit
        rate_change = tilt @ rows
        change = gap - variance * rate_change
        primal, dual = _step_length(point, change), _step_length(rate, rate_change)
        if errors.size:  # ε moves with θ, so both sides must take one step
            primal = dual = min(primal, dual)
        point, rate = point + primal * change, rate + dual * rate_change
        misfit, left = (1 - primal) * misfit, (1 - primal) * left
    raise np.linalg.LinAlgError("the centre of its feasible region was not found")


def _step_length(values: Floats, change: Floats) -> float:
    return _SHORT_OF_BOUNDARY / max(-(change / values).min(), _SHORT_OF_BOUNDARY)

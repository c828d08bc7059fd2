"""From the latent field to expression: `g(f) = (softplus(b + k f) / softplus(b))²`.

g is exponential below the knee b, so most cells can be off, and quadratic above it, so no cell
runs away. k makes both g and its slope 1 at f = 0.
"""

from math import exp, log1p

import numpy as np

from decon_core.arrays import Floats
from decon_core.methods.informed.constants import CONSTANTS


def link(field: Floats) -> tuple[Floats, Floats]:
    """g and its slope."""
    at_zero, steepness = _shape()
    growth = np.exp((CONSTANTS.link_knee + at_zero * steepness / 2 * field).clip(-15, 80))
    soft = np.log1p(growth) / at_zero
    return soft * soft, steepness * soft * growth / (1 + growth)


def slope_at(levels: Floats) -> Floats:
    """g's slope where g has these values."""
    (at_zero, steepness), soft = _shape(), np.sqrt(levels)
    return -steepness * soft * np.expm1(-at_zero * soft)


def _shape() -> tuple[float, float]:
    return log1p(exp(CONSTANTS.link_knee)), 1 + exp(-CONSTANTS.link_knee)

"""Cell types that the markers cannot tell apart.

`Sᵀ W S` is the information on the amounts, each relative to its size in an even mixture. Along
an eigenvector it is void if it is no more than sampling the reference's cells would produce by
itself, or so small that an amount could be anything. The types that such a direction trades against
each other form a set, and only their sum is known.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from decon_core.arrays import Floats, Ints
from decon_core.mixtures.model import Model

_NOISE_MARGIN = 2.0  # markers are chosen for their differences, which inflates those due to chance
_LARGEST_ERROR = 1.0  # standard deviation of an amount, as a multiple of itself
_INVOLVED = 0.05


def inseparable_sets(model: Model) -> Ints:
    """A number for each type. Types that share one cannot be told apart."""
    signatures, reference = model.signatures, model.reference
    even = 1 / np.maximum(signatures.sum(axis=0), 1e-300)
    weights = 1 / np.maximum(model.variance(even[None], np.zeros(1))[0], 1e-300)
    information = (signatures.T * weights) @ signatures * np.outer(even, even)
    noise = weights @ reference.variance / reference.sizes * even**2
    values, directions = np.linalg.eigh(information)
    void = (values < _NOISE_MARGIN * noise @ directions**2) | (values < _LARGEST_ERROR**-2)
    trades = directions[:, void] @ directions[:, void].T
    return connected_components(np.abs(trades) > _INVOLVED)[1]


def membership(sets: Ints) -> Floats:
    """Types × sets, with a 1 where the type is in the set."""
    return np.eye(sets.max() + 1)[sets]

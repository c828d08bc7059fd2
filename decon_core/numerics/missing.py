"""Sums over tables in which NaN is a missing value."""

import numpy as np

from decon_core.arrays import Floats


def known_sum(values: Floats, axis: int) -> Floats:
    """The same as `np.nansum`, without its copy of the table."""
    sums: Floats = values.sum(axis=axis)
    return values.sum(axis=axis, where=~np.isnan(values)) if np.isnan(sums).any() else sums

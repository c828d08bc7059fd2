"""How much RNA a cell of each type holds, which turns shares of RNA into shares of cells."""

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.mixtures.reference import Reference

ASSUMED_ERROR = 0.1  # relative, of a content that only counts would show


def housekeeping_content(housekeeping_ct: Floats, labels: Ints) -> Floats:
    """Each type's mean of `2^−Ct`, from its cells' mean housekeeping Ct."""
    typed = labels >= 0
    return np.bincount(labels[typed], np.exp2(-housekeeping_ct[typed])) / np.bincount(labels[typed])


def with_content(reference: Reference, content: Floats, *, totalled: bool) -> Reference:
    """Signatures in proportion to `content`. dCt is not `totalled`: it is per housekeeping RNA."""
    factors = content / np.nansum(reference.mean, axis=0) if totalled else content
    return reference.scaled(factors / factors.mean())

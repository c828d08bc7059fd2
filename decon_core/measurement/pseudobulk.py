"""Single cells pooled by type, and the number of reads that a type's values are worth."""

import numpy as np
from scipy import sparse

from decon_core.arrays import Floats, Ints
from decon_core.measurement.libraries import WHOLE_TABLE

_MOST_READS = 1e6  # that a type is worth, where its units do not tell


def pool_by_type(
    values: Floats | sparse.csr_array, type_of_cell: Ints, types: int, summed: bool
) -> tuple[Floats, Ints]:
    """Genes × types, and each type's number of cells. A blank takes its type's mean."""
    kept = np.flatnonzero(type_of_cell >= 0)
    shape = types, len(type_of_cell)
    members = sparse.csr_array((np.ones(len(kept)), (type_of_cell[kept], kept)), shape)
    sizes = np.bincount(type_of_cell[kept], minlength=shape[0])
    if sparse.issparse(values):
        sums = (members @ values).toarray()
    elif (blank := np.isnan(values)).any():
        with np.errstate(invalid="ignore"):
            sums = members @ np.nan_to_num(values) * sizes[:, None] / (members @ ~blank)
    else:
        sums = members @ values
    return sums.T / (1 if summed else sizes), sizes


def reads_per_unit(pooled: Floats, depth: Floats) -> Floats:
    """In a whole transcriptome with zeros, the weakest value is likely to be one read."""
    most = _MOST_READS / depth
    if len(pooled) < WHOLE_TABLE:
        return most
    weakest = pooled.min(axis=0, where=pooled > 0, initial=np.inf)
    return np.where((pooled == 0).any(axis=0), np.minimum(1 / weakest, most), most)

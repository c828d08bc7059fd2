"""Single cells pooled by type, and the number of reads that a type's values are worth."""

import numpy as np
from scipy import sparse

from decon_core.arrays import Floats, Ints
from decon_core.measurement.libraries import WHOLE_TABLE

_MOST_READS = 1e6  # that a type is worth, where its units do not tell
_VALUES_AT_ONCE = 2**18


def pool_by_type(
    values: Floats | sparse.csr_array, type_of_cell: Ints, types: int, summed: bool
) -> tuple[Floats, Ints]:
    """Genes × types, and each type's number of cells. A blank takes its type's mean."""
    kept = np.flatnonzero(type_of_cell >= 0)
    sizes = np.bincount(type_of_cell[kept], minlength=types)
    sums = np.zeros((values.shape[1], types))
    if not isinstance(values, np.ndarray):
        step = max(_VALUES_AT_ONCE * values.shape[0] // max(values.nnz, 1), 1)
        for kind in range(types):
            cells = np.flatnonzero(type_of_cell == kind)
            for block in (values[cells[at : at + step]] for at in range(0, len(cells), step)):
                sums[:, kind] += np.bincount(block.indices, block.data, len(sums))
    else:
        shape, step = (types, len(type_of_cell)), max(_VALUES_AT_ONCE // len(values), 1)
        members = sparse.csr_array((np.ones(len(kept)), (type_of_cell[kept], kept)), shape)
        for genes in (slice(at, at + step) for at in range(0, len(sums), step)):
            if (blank := np.isnan(block := values[:, genes])).any():
                with np.errstate(invalid="ignore"):
                    sums[genes] = (members @ np.nan_to_num(block)).T * sizes / (members @ ~blank).T
            else:
                sums[genes] = (members @ block).T
    if not summed:
        sums /= sizes
    return sums, sizes


def reads_per_unit(pooled: Floats, depth: Floats) -> Floats:
    """In a whole transcriptome with zeros, the weakest value is likely to be one read."""
    most = _MOST_READS / depth
    if len(pooled) < WHOLE_TABLE:
        return most
    weakest = pooled.min(axis=0, where=pooled > 0, initial=np.inf)
    return np.where((pooled == 0).any(axis=0), np.minimum(1 / weakest, most), most)

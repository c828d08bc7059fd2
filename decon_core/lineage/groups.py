"""The variance of the average over every lineage and tissue, for a diagonal plus low rank."""

import numpy as np

from decon_core.arrays import Floats
from decon_core.lineage.anatomy import Anatomy

_ROUNDING = 1e-9  # of a sum of variances: less than this, after a subtraction, is 0
_VECTOR = 8  # numbers in a SIMD register: rows padded to a multiple of it are much faster


def group_variances(
    anatomy: Anatomy,
    rows: Floats,
    diagonal: Floats,
    inner: Floats,
    cell_variance: Floats | None = None,
) -> Floats:
    """The variance of each group's average under the covariance `V − V Aᵀ S A V`.

    A is `rows` (rows × cells). Each gene has its `diagonal` V (genes × cells) and its symmetric
    `inner` S (genes × rows × rows), which need not be definite. Giving the covariance's own
    diagonal as `cell_variance` halves the work, since half of all lineages are one cell.
    """
    weights, rank = anatomy.cell_weights, len(rows)
    wanted = np.flatnonzero(anatomy.group_sizes > (cell_variance is not None))
    variances = anatomy.group_means(diagonal if cell_variance is None else cell_variance)
    width = -(rank + 1) // _VECTOR * -_VECTOR
    columns, padded = np.zeros((len(anatomy), width)), np.zeros((width, width))
    columns[:, :rank], columns[:, -1] = rows.T, weights  # the last column sums the diagonal
    for gene, scale in enumerate(np.ascontiguousarray(diagonal * weights) if len(wanted) else ()):
        loadings = anatomy.column_totals(columns, scale).take(wanted, axis=0)
        padded[:rank, :rank] = inner[gene]
        left = loadings[:, -1] - np.vecdot(loadings, loadings @ padded)
        left[left < _ROUNDING * loadings[:, -1]] = 0
        variances[gene, wanted] = left / anatomy.group_weights[wanted] ** 2
    return variances

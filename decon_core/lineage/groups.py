"""Variances over every lineage and tissue, in one pass up the tree."""

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.numerics.accelerate import kernel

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
    sizes = anatomy.group_sizes
    wanted = np.flatnonzero(sizes > (cell_variance is not None))
    variances = anatomy.group_totals(diagonal if cell_variance is None else cell_variance)
    if len(wanted):
        # Number the wanted groups, and let each other lineage pass its cell on to an ancestor.
        slot = np.full(len(sizes) + 1, -1)  # the spare last entry maps -1 to itself
        slot[wanted] = np.arange(len(wanted))
        parent = anatomy.lineage_parent
        while len(passing := np.flatnonzero((slot[: len(parent)] < 0) & (slot[parent] >= 0))):
            slot[passing] = slot[parent[passing]]
        joined = slot[anatomy.direct_groups], slot[parent[wanted[wanted < len(parent)]]]

        rank = len(rows)
        width = -(rank + 1) // _VECTOR * -_VECTOR
        columns, padded = np.zeros((len(anatomy), width)), np.zeros((width, width))
        columns[:, :rank], columns[:, -1] = rows.T, 1  # the last column sums the diagonal
        loadings, left = np.empty((len(wanted), width)), np.empty((len(diagonal), len(wanted)))
        for gene, weights in enumerate(np.ascontiguousarray(diagonal)):
            _load_up(columns, weights, *joined, loadings)
            padded[:rank, :rank] = inner[gene]
            _subtract_explained(loadings, loadings @ padded, left[gene])
        variances[:, wanted] = left / sizes[wanted] ** 2
    return variances


@kernel
def _load_up(
    columns: Floats, weights: Floats, direct_groups: Ints, parent: Ints, totals: Floats
) -> None:
    """Sum the weighted columns over each group: groups × rows."""
    totals.fill(0.0)
    for groups in direct_groups:
        for cell in range(len(groups)):
            if groups[cell] >= 0:
                group, weight = groups[cell], weights[cell]
                for row in range(columns.shape[1]):
                    totals[group, row] += weight * columns[cell, row]
    for node in range(len(parent) - 1, 0, -1):
        total, part = totals[parent[node]], totals[node]
        for row in range(len(total)):
            total[row] += part[row]


@kernel
def _subtract_explained(loadings: Floats, weighted: Floats, left: Floats) -> None:
    for group in range(len(left)):
        total, explained = loadings[group, -1], 0.0
        for row in range(loadings.shape[1]):
            explained += loadings[group, row] * weighted[group, row]
        left[group] = 0.0 if total - explained < _ROUNDING * total else total - explained

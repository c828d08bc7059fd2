"""Sums and variances over every lineage and tissue, in one pass up the tree."""

from typing import TYPE_CHECKING

import numpy as np

from decon_core.accelerate import kernel
from decon_core.arrays import Floats, Ints

if TYPE_CHECKING:
    from decon_core.anatomy import Anatomy

_ROUNDING = 1e-11  # of a sum of variances: less than this, after a subtraction, is 0


def group_totals(anatomy: "Anatomy", values: Floats) -> Floats:
    """Sum values over each group: (..., cells) to (..., groups)."""
    flat = np.ascontiguousarray(values, dtype=float).reshape(-1, len(anatomy))
    totals = np.zeros((len(flat), len(anatomy.group_sizes)))
    _sum_up(flat, anatomy.direct_groups, anatomy.lineage_parent, totals)
    return totals.reshape(*values.shape[:-1], totals.shape[1])


def group_variances(anatomy: "Anatomy", rows: Floats, diagonal: Floats, inner: Floats) -> Floats:
    """The variance of each group's average under the covariance `V − V Aᵀ S A V`.

    A is `rows` (rows × cells). Each gene has its `diagonal` V (genes × cells) and its symmetric
    `inner` S (genes × rows × rows), which need not be definite.
    """
    columns = np.ascontiguousarray(rows.T)
    totals = group_totals(anatomy, diagonal)
    explained = np.zeros_like(totals)
    loadings = np.empty((totals.shape[1], len(rows)))
    for gene in range(len(diagonal) if totals.size else 0):
        _load_up(columns, diagonal[gene], anatomy.direct_groups, anatomy.lineage_parent, loadings)
        np.einsum("gr,gr->g", loadings @ inner[gene], loadings, out=explained[gene])
    left = totals - explained
    left[left < _ROUNDING * totals] = 0
    return left / np.maximum(anatomy.group_sizes, 1) ** 2


@kernel
def _sum_up(values: Floats, direct_groups: Ints, parent: Ints, totals: Floats) -> None:
    for gene in range(len(values)):
        for groups in direct_groups:
            for cell in range(len(groups)):
                if groups[cell] >= 0:
                    totals[gene, groups[cell]] += values[gene, cell]
        for node in range(len(parent) - 1, 0, -1):
            totals[gene, parent[node]] += totals[gene, node]


@kernel
def _load_up(
    columns: Floats, weights: Floats, direct_groups: Ints, parent: Ints, totals: Floats
) -> None:
    """Sum the weighted columns over each group: groups × rows."""
    totals.fill(0.0)
    for groups in direct_groups:
        for cell in range(len(groups)):
            if groups[cell] >= 0:
                total, weight = totals[groups[cell]], weights[cell]
                for row in range(len(total)):
                    total[row] += weight * columns[cell, row]
    for node in range(len(parent) - 1, 0, -1):
        total, part = totals[parent[node]], totals[node]
        for row in range(len(total)):
            total[row] += part[row]

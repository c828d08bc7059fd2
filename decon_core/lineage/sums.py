"""Sums over every lineage and tissue, in one pass up the tree."""

from decon_core.arrays import Floats, Ints
from decon_core.numerics.accelerate import kernel


@kernel
def sum_up(values: Floats, direct_groups: Ints, parent: Ints, totals: Floats) -> None:
    for gene in range(len(values)):
        for groups in direct_groups:
            for cell in range(len(groups)):
                if groups[cell] >= 0:
                    totals[gene, groups[cell]] += values[gene, cell]
        for node in range(len(parent) - 1, 0, -1):
            totals[gene, parent[node]] += totals[gene, node]

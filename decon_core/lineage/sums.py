"""Sums over every lineage and tissue in one pass up the tree, and the matching pass down.

Arrays are cells × columns, with the columns innermost so that they vectorise, and `scale`
multiplies each cell's row first. `cell_of` is each node's cell, or -1.
"""

from decon_core.arrays import Floats, Ints
from decon_core.numerics.accelerate import kernel


@kernel
def sum_up(
    columns: Floats, scale: Floats, cell_of: Ints, parent: Ints, tissue_of: Ints, totals: Floats
) -> None:
    """Add to `totals` (groups × columns), which start at zero."""
    for node in range(len(parent) - 1, -1, -1):
        cell, total = cell_of[node], totals[node]
        if cell >= 0:
            row, weight = columns[cell], scale[cell]
            for column in range(len(row)):
                total[column] += weight * row[column]
            if tissue_of[cell] >= 0:
                tissue = totals[len(parent) + tissue_of[cell]]
                for column in range(len(row)):
                    tissue[column] += weight * row[column]
        if node:
            above = totals[parent[node]]
            for column in range(len(total)):
                above[column] += total[column]


@kernel
def pass_down(effects: Floats, parent: Ints) -> None:
    """Add to each node's row (nodes × columns) those of all its ancestors."""
    for node in range(1, len(parent)):
        here, above = effects[node], effects[parent[node]]
        for column in range(len(here)):
            here[column] += above[column]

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
    # Whole rows are not taken as views, whose reference counts would cost more than the sums.
    width = totals.shape[1]
    for node in range(len(parent) - 1, -1, -1):
        cell = cell_of[node]
        if cell >= 0:
            weight, tissue = scale[cell], len(parent) + tissue_of[cell]
            for column in range(width):
                totals[node, column] += weight * columns[cell, column]
            if tissue >= len(parent):
                for column in range(width):
                    totals[tissue, column] += weight * columns[cell, column]
        if node:
            above = parent[node]
            for column in range(width):
                totals[above, column] += totals[node, column]


@kernel
def pass_down(effects: Floats, parent: Ints) -> None:
    """Add to each node's row (nodes × columns) those of all its ancestors."""
    for node in range(1, len(parent)):
        above = parent[node]
        for column in range(effects.shape[1]):
            effects[node, column] += effects[above, column]

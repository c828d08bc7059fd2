"""What a design can resolve."""

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.problem import Design


def resolution_matrix(matrix: Floats, expression: Floats | None = None) -> Floats:
    """`A⁺A`, cells × cells: entry (i, j) is how much of cell j's expression is credited to cell i.

    With a gene's expression, column j is scaled by the level in cell j, so that row i adds up to
    the pseudoinverse's estimate for cell i.
    """
    rows = Design(matrix, Anatomy(())).basis.rows
    return rows.T @ (rows if expression is None else rows * expression)


def indistinguishable(matrix: Floats) -> list[Ints]:
    """Groups of two or more cells on the same side of every gate, the largest first.

    Entries are rounded to in or out: real noise hides the small differences between soft ones.
    """
    sides = np.packbits(matrix >= 0.5, axis=0).T
    _, group, sizes = np.unique(sides, axis=0, return_inverse=True, return_counts=True)
    groups = np.split(np.argsort(group, kind="stable"), np.cumsum(sizes)[:-1])
    return sorted((cells for cells in groups if len(cells) > 1), key=lambda c: (-len(c), c[0]))

"""What a design can resolve.

Cells on the same side of every gate form a group. A contrast with weights c over the cells is
resolved if most of it lies between groups: `‖Pc‖² > ‖c‖² / 2`, where P averages within groups.
Cells count by their abundance, if that is known.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.numerics.distinct import Distinct
from decon_core.problem import Design, Problem

_MOST = 0.5 + 1e-9
_LEAK = 0.05  # a chance of passing a gate that is never taken for membership


def resolution_matrix(matrix: Floats, expression: Floats | None = None) -> Floats:
    """`A⁺A`, cells × cells: entry (i, j) is how much of cell j's expression is credited to cell i.

    With a gene's expression, column j is scaled by the level in cell j, so that row i adds up to
    the pseudoinverse's estimate for cell i.
    """
    rows = Design(matrix, Anatomy(())).basis.rows
    return rows.T @ (rows if expression is None else rows * expression)


def group_numbers(matrix: Floats) -> Ints:
    """0, 1, ... in order of appearance, equal for cells on the same side of every gate.

    Entries are rounded to in or out: real noise hides the small differences between soft ones.
    A rare cell type, whose entries are all small, is in the gates that hold most of it.
    """
    largest = matrix.max(axis=0)
    threshold = np.where(largest >= 0.5, 0.5, np.maximum(largest / 2, _LEAK))
    return Distinct.columns(np.vstack([matrix >= threshold, largest > 0])).of_column


def indistinguishable(matrix: Floats) -> list[Ints]:
    """The groups of two or more cells, the largest first."""
    group = group_numbers(matrix)
    groups = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    return sorted((cells for cells in groups if len(cells) > 1), key=lambda c: (-len(c), c[0]))


@dataclass(frozen=True, eq=False)
class Groups:
    """The groups of one experiment. Cells that are in no sample count on neither side."""

    anatomy: Anatomy
    of_cell: Ints
    seen: Bools

    @classmethod
    def of(cls, problem: Problem) -> "Groups":
        gates = problem.design.matrix if problem.membership is None else problem.membership
        return cls(problem.design.anatomy, group_numbers(gates), problem.seen)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.of_cell)

    @cached_property
    def _terminal(self) -> Bools:
        tree = self.anatomy.tree
        return self.seen & (tree.is_terminal[self.anatomy.node] if tree else True)

    def resolves(self, here: Bools, there: Bools | None = None) -> bool:
        """Whether the gates can show that `here` is higher than `there`, by default the rest.

        Besides the contrast being resolved, `here` must make up most of its own groups. A group
        that is low is low throughout, but one that is high may be so in any of its cells. A set
        of terminal cells, such as a tissue, need not be told apart from dividing cells, since
        its own precursors pass its gates.
        """
        sides = here & self.seen, (~here if there is None else there) & self.seen
        is_tissue = any(side.sum() > 1 and self._terminal[side].all() for side in sides)
        pools = (self.seen, self._terminal) if is_tissue else (self.seen,)
        return any(self._resolves_among(pool, *sides) for pool in pools)

    def places(self, cells: Bools) -> bool:
        """Whether a change between conditions can be placed in these cells."""
        return bool(cells[self.seen].all()) or self.resolves(cells)

    def _resolves_among(self, pool: Bools, here: Bools, there: Bools) -> bool:
        here, there = here & pool, there & pool
        if not here.any() or not there.any():
            return False
        weights = self.anatomy.cell_weights
        totals = np.bincount(self.of_cell, weights * pool) + 1e-300
        own = here / weights[here].sum()
        return all(
            (np.bincount(self.of_cell, weights * contrast) ** 2 / totals).sum()
            > _MOST * (weights @ contrast**2)
            for contrast in (own, own - there / weights[there].sum())
        )

    def totals(self, values: Floats) -> Floats:
        """Sums over each group: (..., cells) to (..., groups)."""
        starts = np.cumsum(self.sizes) - self.sizes
        return np.add.reduceat(values[..., np.argsort(self.of_cell)], starts, axis=-1)

    def spanned(self, cells: Bools) -> Bools:
        """Every cell of the groups that these reach into."""
        return np.isin(self.of_cell, self.of_cell[cells & self.seen])

    def enclosing(self, cells: Bools) -> Bools:
        """The smallest resolved set that holds these cells: they, a lineage, or whole groups."""
        anatomy, cells = self.anatomy, cells & self.seen
        if not cells.any() or self.resolves(cells):
            return cells
        spanned = self.spanned(cells)
        first, last = np.flatnonzero(cells)[[0, -1]]
        holding = (anatomy.lineage_start <= first) & (anatomy.lineage_stop > last)
        for node in np.flatnonzero(holding)[::-1]:
            lineage = lineage_cells(anatomy, node) & self.seen
            if lineage.sum() <= spanned.sum() and self.resolves(lineage):
                return lineage
        return spanned


def lineage_cells(anatomy: Anatomy, node: int) -> Bools:
    cells = np.zeros(len(anatomy), dtype=bool)
    cells[anatomy.lineage_start[node] : anatomy.lineage_stop[node]] = True
    return cells

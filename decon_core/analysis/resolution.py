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

    @property
    def members(self) -> Bools:
        """Groups × cells."""
        return self.of_cell == np.arange(len(self.sizes))[:, None]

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
        return self.resolves_each_way(here, there)[0]

    def resolves_each_way(self, here: Bools, there: Bools | None = None) -> tuple[bool, bool]:
        """Whether the gates can show that `here` is higher than `there`; and lower."""
        whole, one = self._whole, self._tally(here)
        other = whole - one if there is None else self._tally(there & ~here)
        counts = np.array([one[0].sum(axis=1), other[0].sum(axis=1)])  # of all and terminal cells
        is_tissue = ((counts[:, 0] > 1) & (counts[:, 0] == counts[:, 1])).any()
        found = [
            _lie_between_groups(whole[1, pool], one[1, pool], other[1, pool])
            for pool in range(1 + is_tissue)
            if counts[:, pool].all()
        ]
        return any(higher for higher, _ in found), any(lower for _, lower in found)

    def places(self, cells: Bools) -> bool:
        """Whether a change between conditions can be placed in these cells."""
        return bool(cells[self.seen].all()) or self.resolves(cells)

    def _tally(self, cells: Bools) -> Floats:
        """(number, weight) × (seen cells, terminal ones) × groups."""
        at, groups = np.flatnonzero(cells), len(self.sizes)
        sums = [np.bincount(self.of_cell[at], each, groups) for each in self._amounts[:, at]]
        return np.array(sums, float).reshape(2, 2, groups)

    @cached_property
    def _amounts(self) -> Floats:
        pools = np.array([self.seen, self._terminal])
        return np.vstack([pools, pools * self.anatomy.cell_weights])

    @cached_property
    def _whole(self) -> Floats:
        return self._tally(self.seen)

    def totals(self, values: Floats) -> Floats:
        """Sums over each group: (..., cells) to (..., groups)."""
        starts = np.cumsum(self.sizes) - self.sizes
        return np.add.reduceat(values[..., np.argsort(self.of_cell)], starts, axis=-1)

    def spanned(self, cells: Bools) -> Bools:
        """Every cell of the groups that these reach into."""
        reached = np.zeros(len(self.sizes), bool)
        reached[self.of_cell[cells & self.seen]] = True
        return reached[self.of_cell]

    def enclosing(self, cells: Bools) -> Bools:
        """The smallest resolved set that holds these cells: they, a lineage, or whole groups."""
        cells = cells & self.seen
        return cells if not cells.any() or self.resolves(cells) else self.around(cells)

    def around(self, cells: Bools) -> Bools:
        """The same, for cells that are known not to be resolved."""
        anatomy, cells = self.anatomy, cells & self.seen
        if not cells.any():
            return cells
        spanned, (first, last) = self.spanned(cells), np.flatnonzero(cells)[[0, -1]]
        node, most = anatomy.node[first], np.count_nonzero(spanned)
        while node >= 0 and self._lineage_sizes[node] <= most:
            if anatomy.lineage_stop[node] > last and self._resolves_lineage(node):
                return lineage_cells(anatomy, node) & self.seen
            node = anatomy.lineage_parent[node]
        return spanned

    @cached_property
    def _lineage_sizes(self) -> Ints:
        return self.anatomy.lineage_sums(self.seen)

    @cached_property
    def _lineage_answers(self) -> dict[int, bool]:
        return {}

    def _resolves_lineage(self, node: int) -> bool:
        """Every cell asks about its ancestors, so each answer is kept."""
        if node not in self._lineage_answers:
            self._lineage_answers[node] = self.resolves(lineage_cells(self.anatomy, node))
        return self._lineage_answers[node]


def _lie_between_groups(whole: Floats, one: Floats, other: Floats) -> tuple[bool, bool]:
    """From weights by group: whether each side's average does, along with their difference."""
    inverse, sizes = 1 / (whole + 1e-300) * (whole > 0), np.array([one.sum(), other.sum()])
    shares = np.array([one, other]) / sizes[:, None]
    is_own = shares**2 @ inverse > _MOST / sizes
    is_apart = (shares[0] - shares[1]) ** 2 @ inverse > _MOST * (1 / sizes).sum()
    return bool(is_apart and is_own[0]), bool(is_apart and is_own[1])


def lineage_cells(anatomy: Anatomy, node: int) -> Bools:
    cells = np.zeros(len(anatomy), dtype=bool)
    cells[anatomy.lineage_start[node] : anatomy.lineage_stop[node]] = True
    return cells

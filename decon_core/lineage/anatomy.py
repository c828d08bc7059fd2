"""The cells of one experiment, and the groups of them that results summarise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.lineage.tree import Tree


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Cells in their tree's depth-first order, or in any order if there is no tree.

    The groups are every lineage (one for each node of the tree), then every tissue. A node need
    not be a cell: a sort matrix may hold the terminal cells alone.
    """

    cells: tuple[str, ...]
    tree: Tree | None = None

    @classmethod
    def of(cls, cells: Sequence[str], tree: Tree | None) -> "Anatomy":
        """Put cells in the tree's order, and cut the tree down to the part that joins them."""
        if tree is None:
            return cls(tuple(cells))
        nodes = np.sort([tree.position[cell] for cell in cells])
        return cls(tuple(tree.names[node] for node in nodes), tree.spanning(nodes))

    def __len__(self) -> int:
        return len(self.cells)

    def subset(self, cells: Ints) -> "Anatomy":
        """Fewer cells with the same groups, some of which may then be empty."""
        if np.array_equal(cells, np.arange(len(self))):
            return self  # with all that it has cached
        return replace(self, cells=tuple(self.cells[cell] for cell in cells))

    @cached_property
    def node(self) -> Ints:
        """Each cell's position in the tree, or -1."""
        position = self.tree.position if self.tree else {}
        return np.array([position.get(cell, -1) for cell in self.cells], dtype=int)

    @property
    def lineages(self) -> tuple[str, ...]:
        return self.tree.names if self.tree else ()

    @cached_property
    def lineage_start(self) -> Ints:
        """Lineage `i` is the cells `lineage_start[i]:lineage_stop[i]`."""
        return np.searchsorted(self.node, np.arange(len(self.lineages)))

    @cached_property
    def lineage_stop(self) -> Ints:
        return np.searchsorted(self.node, self.tree.stop if self.tree else np.arange(0))

    @cached_property
    def tissues(self) -> tuple[str, ...]:
        if self.tree is None:
            return ()
        terminal = np.flatnonzero(self.tree.is_terminal)
        return tuple(sorted({self.tree.tissue[node] for node in terminal} - {""}))

    @cached_property
    def tissue_of(self) -> Ints:
        """Each terminal cell's position in `tissues`; -1 for other cells."""
        if self.tree is None:
            return np.full(len(self), -1)
        position = {tissue: index for index, tissue in enumerate(self.tissues)}
        of_node = np.array([position.get(tissue, -1) for tissue in self.tree.tissue])
        return np.where(self.tree.is_terminal, of_node, -1)[self.node]

    @cached_property
    def lineage_parent(self) -> Ints:
        return self.tree.parent if self.tree else np.arange(0)

    @cached_property
    def direct_groups(self) -> Ints:
        """2 × cells: the group of the lineage that each cell founds, and of its tissue, or -1."""
        tissue = np.where(self.tissue_of < 0, -1, len(self.lineages) + self.tissue_of)
        return np.stack([self.node, tissue])

    @cached_property
    def group_sizes(self) -> Floats:
        tissues = np.bincount(self.tissue_of + 1, minlength=len(self.tissues) + 1)[1:]
        return np.concatenate([self.lineage_stop - self.lineage_start, tissues]).astype(float)

    def group_totals(self, values: Floats) -> Floats:
        """Sum values over each group: (..., cells) to (..., groups)."""
        from decon_core.lineage.sums import sum_up  # numba is slow to import

        flat = np.ascontiguousarray(values, dtype=float).reshape(-1, len(self))
        totals = np.zeros((len(flat), len(self.group_sizes)))
        sum_up(flat, self.direct_groups, self.lineage_parent, totals)
        return totals.reshape(*values.shape[:-1], totals.shape[1])

    def group_means(self, values: Floats) -> Floats:
        """Average values over each group; an empty group gives 0."""
        return self.group_totals(values) / np.maximum(self.group_sizes, 1)

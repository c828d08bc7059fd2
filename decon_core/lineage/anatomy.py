"""The cells of one experiment, and the groups of them that results summarise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.lineage.tree import Tree, range_sums

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Cells in their tree's depth-first order, or in any order if there is no tree.

    The groups are every lineage (one for each node of the tree), then every tissue. A node need
    not be a cell: a sort matrix may hold the terminal cells alone. `weights` are the cells'
    abundances, by which groups are averaged; without them, every cell counts the same.
    """

    cells: tuple[str, ...]
    tree: Tree | None = None
    weights: Floats | None = None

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
        weights = None if self.weights is None else self.weights[cells]
        return replace(self, cells=tuple(self.cells[cell] for cell in cells), weights=weights)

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
    def lineage_depth(self) -> Ints:
        return self.tree.depth if self.tree else np.arange(0)

    @cached_property
    def cell_of(self) -> Ints:
        """Each node's position among the cells, or -1."""
        cell_of = np.full(len(self.lineages), -1)
        if self.tree:
            cell_of[self.node] = np.arange(len(self))
        return cell_of

    @cached_property
    def group_sizes(self) -> Floats:
        tissues = np.bincount(self.tissue_of + 1, minlength=len(self.tissues) + 1)[1:]
        return np.concatenate([self.lineage_stop - self.lineage_start, tissues]).astype(float)

    @cached_property
    def group_members(self) -> "csr_array":
        """Groups × cells: 1 where a cell belongs."""
        from scipy.sparse import csr_array

        members = [*map(np.arange, self.lineage_start, self.lineage_stop)]
        members += [np.flatnonzero(self.tissue_of == at) for at in range(len(self.tissues))]
        cells = np.concatenate([np.arange(0), *members])
        bounds = np.append(0, np.cumsum(self.group_sizes)).astype(int)
        return csr_array((np.ones(len(cells)), cells, bounds), (len(members), len(self)))

    @cached_property
    def cell_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.mean()

    @cached_property
    def group_weights(self) -> Floats:
        """The sum of `cell_weights` over each group, or 1 for an empty group."""
        return np.where(self.group_sizes > 0, self.group_totals(self.cell_weights), 1)

    def lineage_sums(self, values: np.ndarray) -> np.ndarray:
        """Of counts or weights: (..., cells) to (..., lineages)."""
        return range_sums(values, self.lineage_start, self.lineage_stop)

    def column_totals(self, columns: Floats, scale: Floats) -> Floats:
        """Sums of `scale` × each column over each group: cells × columns to groups × columns."""
        from decon_core.lineage.sums import sum_up  # numba is slow to import

        totals = np.zeros((len(self.group_sizes), columns.shape[1]), columns.dtype)
        scale = np.ascontiguousarray(scale, columns.dtype)
        tree = self.cell_of, self.lineage_parent, self.tissue_of
        sum_up(np.ascontiguousarray(columns), scale, *tree, totals)
        return totals

    def group_totals(self, values: Floats) -> Floats:
        """Sum values over each group, with no weights: (..., cells) to (..., groups)."""
        return self._row_totals(values, np.ones(len(self)))

    def group_means(self, values: Floats) -> Floats:
        """Average values over each group, by weight; an empty group gives 0."""
        totals = self._row_totals(values, self.cell_weights)
        return np.divide(totals, self.group_weights, order="C")

    def _row_totals(self, values: Floats, scale: Floats) -> Floats:
        columns = np.asarray(values, dtype=float).reshape(-1, len(self)).T
        totals = self.column_totals(columns, scale).T
        return totals.reshape(*values.shape[:-1], len(self.group_sizes))

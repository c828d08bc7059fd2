"""The covariance of effects that cells inherit down the tree, and sums over related cells.

Each node has an effect that all its descendants share, correlated with the effect of its
left-right partner. Two passes over the tree apply that covariance, so it is never formed.
"""

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.numerics.accelerate import kernel

_MIRRORED = 0.85  # correlation of the effects of left-right partners


class Kinship:
    """Arrays here are cells × columns, and `scale` multiplies each cell's row first.

    A target is anything that results describe: every cell, then every group of the anatomy.
    """

    def __init__(self, anatomy: Anatomy) -> None:
        self.node, self.parent = anatomy.node, anatomy.lineage_parent
        self._depth = anatomy.tree.depth if anatomy.tree else np.arange(0)
        self._tissue_of = anatomy.tissue_of
        self._cell = np.full(len(self.parent), -1)  # of each node
        if anatomy.tree:
            self._cell[self.node] = np.arange(len(anatomy))
        self.partner = _partners(anatomy)
        self.sizes = np.maximum(anatomy.group_sizes, 1)
        self.target_sizes = np.concatenate([np.ones(len(anatomy)), self.sizes])
        self.tissues = 1.0 * (anatomy.tissue_of[:, None] == np.arange(len(anatomy.tissues)))
        self.left = np.flatnonzero(self.partner > np.arange(len(self.parent)))
        self.right = self.partner[self.left]
        self._ancestor = _common_ancestors(anatomy, self.left, self.right)

    def totals(self, columns: Floats, scale: Floats) -> Floats:
        """Sums over each lineage."""
        return _sum_up(columns, scale, self._cell, self.parent)

    def averages(self, columns: Floats) -> Floats:
        """Averages over each target."""
        lineages = self.totals(columns, np.ones(len(columns)))
        sums = np.concatenate([columns, lineages, self.tissues.T @ columns])
        sums[len(columns) :] *= 1 / self.sizes[:, None]
        return sums

    def squares(self, columns: Floats, scale: Floats, weights: Floats) -> Floats:
        """For each target, the weighted sum of squares of its averages of the columns."""
        tissues = np.zeros((self.tissues.shape[1], columns.shape[1]))
        sums = _squares(columns, scale, weights, self._cell, self._depth, self._tissue_of, tissues)
        return sums / self.target_sizes**2

    def covary(self, columns: Floats, scale: Floats, spread: Floats, own: Floats) -> Floats:
        """`C @ columns`, where C is the covariance of `scale` × inherited effects + own effects.

        `spread` is the standard deviation of each node's effect, `own` each cell's variance.
        """
        if not len(self.parent):
            return columns * own[:, None]
        totals, tree = self.totals(columns, scale), (self._cell, self._depth, self.partner)
        return _pass_down(columns, scale, totals, spread, own, *tree)

    def variances(self, scale: Floats, spread: Floats, own: Floats) -> Floats:
        """The variance of each target's average under the covariance of `covary`."""
        nodes = len(self.parent)
        if not nodes:
            return own
        total = self.totals(np.ones((len(scale), 1)), scale)[:, 0]
        effect = total * spread
        inside = effect**2 + np.bincount(self.node, own, nodes)
        mirrored = 2 * _MIRRORED * effect[self.left] * effect[self.right]
        inside += np.bincount(self._ancestor, mirrored, nodes)
        inside = _sum_up(inside[:, None], np.ones(nodes), np.arange(nodes), self.parent)[:, 0]
        inherited = _path_sums(spread**2, self.parent)
        lineages = inside + (inherited - spread**2) * total**2
        effects = self.totals(self.tissues, scale) * spread[:, None]
        tissues = own @ self.tissues + np.einsum("nt,nt->t", effects, effects)
        tissues += 2 * _MIRRORED * np.einsum("nt,nt->t", effects[self.left], effects[self.right])
        cells = own + scale**2 * inherited[self.node]
        return np.concatenate([cells, np.concatenate([lineages, tissues]) / self.sizes**2])


def _partners(anatomy: Anatomy) -> Ints:
    """Each node's partner or -1, keeping those that are mutual and share no descendant."""
    if anatomy.tree is None:
        return np.arange(0)
    partner, stop = anatomy.tree.partner, anatomy.tree.stop
    nodes = np.arange(len(partner))
    apart = (partner >= stop) | (stop[partner] <= nodes)
    return np.where((partner >= 0) & (partner[partner] == nodes) & apart, partner, -1)


def _common_ancestors(anatomy: Anatomy, earlier: Ints, later: Ints) -> Ints:
    ancestor = earlier.copy()
    while anatomy.tree and (short := anatomy.tree.stop[ancestor] <= later).any():
        ancestor[short] = anatomy.tree.parent[ancestor[short]]
    return ancestor


@kernel
def _sum_up(columns: Floats, scale: Floats, cell_of: Ints, parent: Ints) -> Floats:
    totals = np.zeros((len(parent), columns.shape[1]))
    for node in range(len(parent) - 1, -1, -1):
        cell = cell_of[node]
        total, row, weight = totals[node], columns[cell], scale[cell] * (cell >= 0)
        for column in range(len(row)):
            total[column] += weight * row[column]
        if node:
            above = totals[parent[node]]
            for column in range(len(row)):
                above[column] += total[column]
    return totals


@kernel
def _squares(
    columns: Floats,
    scale: Floats,
    weights: Floats,
    cell_of: Ints,
    depth: Ints,
    tissue_of: Ints,
    tissues: Floats,
) -> Floats:
    cells, width = columns.shape
    sums = np.empty(cells + len(depth) + len(tissues))
    # Backwards through a depth-first order, one running total for each depth is enough.
    running = np.zeros((len(depth) and depth.max() + 2, width))
    for node in range(len(depth) - 1, -1, -1):
        cell, square = cell_of[node], 0.0
        row, weight = columns[cell], scale[cell] * (cell >= 0)
        daughters, sisters = running[depth[node] + 1], running[depth[node]]
        for column in range(width):
            total = daughters[column] + weight * row[column]
            square += weights[column] * total**2
            sisters[column] += total
            daughters[column] = 0.0
        sums[cells + node] = square
    for cell in range(cells):
        row, weight = columns[cell], scale[cell]
        sums[cell] = weight**2 * _square(row, weights)
        if tissue_of[cell] >= 0:
            tissue = tissues[tissue_of[cell]]
            for column in range(width):
                tissue[column] += weight * row[column]
    for index in range(len(tissues)):
        sums[cells + len(depth) + index] = _square(tissues[index], weights)
    return sums


@kernel
def _square(row: Floats, weights: Floats) -> float:
    square = 0.0
    for column in range(len(row)):
        square += weights[column] * row[column] ** 2
    return square


@kernel
def _path_sums(values: Floats, parent: Ints) -> Floats:
    sums = values.copy()
    for child in range(1, len(parent)):
        sums[child] += sums[parent[child]]
    return sums


@kernel
def _pass_down(
    columns: Floats,
    scale: Floats,
    totals: Floats,
    spread: Floats,
    own: Floats,
    cell_of: Ints,
    depth: Ints,
    partner: Ints,
) -> Floats:
    width = columns.shape[1]
    product, inherited = np.empty(columns.shape), np.zeros((depth.max() + 2, width))
    for node in range(len(depth)):
        direct = spread[node] ** 2
        mirrored = _MIRRORED * spread[node] * spread[partner[node]] * (partner[node] >= 0)
        here, above = inherited[depth[node] + 1], inherited[depth[node]]
        total, opposite = totals[node], totals[partner[node]]
        for column in range(width):
            here[column] = above[column] + direct * total[column] + mirrored * opposite[column]
        cell = cell_of[node]
        if cell >= 0:
            out, row = product[cell], columns[cell]
            weight, variance = scale[cell], own[cell]
            for column in range(width):
                out[column] = weight * here[column] + variance * row[column]
    return product

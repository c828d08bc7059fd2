"""The covariance of effects that cells inherit down the tree, and sums over related cells.

Each node has an effect that all its descendants share, correlated with the effect of its
left-right partner. Two passes over the tree apply that covariance, so it is never formed.
"""

import numpy as np

from decon_core.accelerate import kernel
from decon_core.anatomy import Anatomy
from decon_core.arrays import Floats, Ints

_MIRRORED = 0.85  # correlation of the effects of left-right partners


class Kinship:
    """Arrays here are cells × columns, and `scale` multiplies each cell's row first.

    A target is anything that results describe: every cell, then every group of the anatomy.
    """

    def __init__(self, anatomy: Anatomy) -> None:
        self.node, self.parent = anatomy.node, anatomy.lineage_parent
        self.partner = _partners(anatomy)
        self.sizes = np.maximum(anatomy.group_sizes, 1)
        self.target_sizes = np.concatenate([np.ones(len(anatomy)), self.sizes])
        self.tissues = 1.0 * (anatomy.tissue_of[:, None] == np.arange(len(anatomy.tissues)))
        self.left = np.flatnonzero(self.partner > np.arange(len(self.parent)))
        self.right = self.partner[self.left]
        self._ancestor = _common_ancestors(anatomy, self.left, self.right)

    def totals(self, columns: Floats, scale: Floats) -> Floats:
        """Sums over each lineage."""
        return _sum_up(columns, scale, self.node, self.parent)

    def averages(self, columns: Floats) -> Floats:
        """Averages over each target."""
        lineages = self.totals(columns, np.ones(len(columns)))
        sums = np.concatenate([columns, lineages, self.tissues.T @ columns])
        sums[len(columns) :] *= 1 / self.sizes[:, None]
        return sums

    def feature_variances(self, features: Floats, scale: Floats, variances: Floats) -> Floats:
        """The variance of each target's average, for features with independent coefficients."""
        tissues = (self.tissues.T * scale) @ features
        groups = [_squares(sums, variances) for sums in (self.totals(features, scale), tissues)]
        cells = scale**2 * _squares(features, variances)
        return np.concatenate([cells, np.concatenate(groups) / self.sizes**2])

    def covary(self, columns: Floats, scale: Floats, spread: Floats, own: Floats) -> Floats:
        """`C @ columns`, where C is the covariance of `scale` × inherited effects + own effects.

        `spread` is the standard deviation of each node's effect, `own` each cell's variance.
        """
        totals = self.totals(columns, scale)
        return _pass_down(columns, scale, totals, spread, own, self.node, self.parent, self.partner)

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
def _sum_up(columns: Floats, scale: Floats, node: Ints, parent: Ints) -> Floats:
    totals = np.zeros((len(parent), columns.shape[1]))
    for cell in range(len(node) if len(parent) else 0):
        total, row, weight = totals[node[cell]], columns[cell], scale[cell]
        for column in range(len(row)):
            total[column] = weight * row[column]
    for child in range(len(parent) - 1, 0, -1):
        total, part = totals[parent[child]], totals[child]
        for column in range(len(part)):
            total[column] += part[column]
    return totals


@kernel
def _squares(rows: Floats, weights: Floats) -> Floats:
    sums = np.empty(len(rows))
    for index in range(len(rows)):
        row, total = rows[index], 0.0
        for column in range(len(weights)):
            total += weights[column] * row[column] ** 2
        sums[index] = total
    return sums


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
    node: Ints,
    parent: Ints,
    partner: Ints,
) -> Floats:
    width = columns.shape[1]
    inherited = np.empty((len(parent) + 1, width))
    inherited[-1] = 0.0  # for the root, and for cells with no tree
    for child in range(len(parent)):
        direct = spread[child] ** 2
        mirrored = _MIRRORED * spread[child] * spread[partner[child]] * (partner[child] >= 0)
        here, above = inherited[child], inherited[parent[child]]
        total, opposite = totals[child], totals[partner[child]]
        for column in range(width):
            here[column] = above[column] + direct * total[column] + mirrored * opposite[column]
    product = np.empty(columns.shape)
    for cell in range(len(node)):
        out, row, here = product[cell], columns[cell], inherited[node[cell]]
        weight, variance = scale[cell], own[cell]
        for column in range(width):
            out[column] = weight * here[column] + variance * row[column]
    return product

"""What a sorted sample is made of: its cells, their weights, and what leaked in.

A cell with gate probability p has the membership `π p + (1 − π) k (1 − p)` in a sample of purity π.
For a gate of share S, `k = S / (1 − S)`; or `k = 1` if purity is each cell's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.tree import Tree

_ROUNDING = 0.011  # of a sort matrix written with two decimals


def life_spans(tree: Tree) -> tuple[Floats, Floats, Bools] | None:
    """Each node's birth and end, and whether it outlives that end; None if the tree has no times.

    A missing birth is the parent's end, and a missing division is a daughter's birth or else one
    median cell cycle later. A cell that dies lasts one such cycle. Other terminal cells live on:
    their end is one cycle after the last birth, unless a stage window reaches further.
    """
    birth, end = tree.birth.copy(), tree.division.copy()
    np.fmin.at(born := np.full(len(tree), np.nan), tree.parent[1:], birth[1:])
    end = np.where(np.isnan(end), born, end)
    birth[1:] = np.where(np.isnan(birth[1:]), end[tree.parent[1:]], birth[1:])
    cycles = (end - birth)[end > birth]
    if not len(cycles):
        return None
    cycle = np.median(cycles)
    lives_on = tree.is_terminal & ~tree.dies & np.isnan(end)
    if np.isnan(birth[0]):
        birth[0] = np.nan_to_num(end[0] - cycle)
    for node in np.flatnonzero(np.isnan(birth + end)):  # parents come first
        if np.isnan(birth[node]):
            birth[node] = end[tree.parent[node]]
        if np.isnan(end[node]):
            end[node] = birth[node] + cycle
    end[lives_on] = birth.max() + cycle
    return birth, np.maximum(end, birth + 0.01 * cycle), lives_on


def lifetimes(tree: Tree, stages: Floats | None = None) -> Floats | None:
    """The minutes that each node lives: in all, or in each row (from, to) of `stages`.

    NaN leaves that side of a window open. A tree with no times gives None.
    """
    spans = life_spans(tree)
    if spans is None:
        return None
    birth, end, lives_on = spans
    if stages is None:
        return end - birth
    start, stop = stages[:, :1], stages[:, 1:]
    end = np.where(lives_on, np.fmax(end, np.fmax(stop, start + 1)), end)
    return np.asarray(np.maximum(np.fmin(end, stop) - np.fmax(birth, start), 0))


def pool_weights(
    cells: Sequence[str], tree: Tree | None, stages: Floats, given: Floats | None, relative: bool
) -> Floats:
    """Samples × cells. Lifetimes count for relative units, and stage windows for all."""
    weights = np.ones((len(stages), len(cells)))
    timed = not np.isnan(stages).all() or (relative and given is None)
    if tree and timed and (lived := lifetimes(tree, stages)) is not None:
        nodes = [tree.position[cell] for cell in cells]
        weights = lived[:, nodes]
        if given is not None or not relative:
            weights = np.minimum(weights / np.asarray(lifetimes(tree))[nodes], 1)
    return weights if given is None else weights * given


def with_unit_mean(weights: Floats) -> Floats:
    """Each row scaled so that its positive weights average 1."""
    counts, sums = (each.sum(axis=1, keepdims=True) for each in (weights > 0, weights))
    return weights * (counts / sums)


def with_purity(
    membership: Floats, weights: Floats, purity: Floats, per_cell: bool = False
) -> Floats:
    """Samples × cells: each gate mixed with its complement.

    `purity` is the share of the sample that comes from the gate, as a second pass through the
    sorter measures it; the sample keeps its size. If `per_cell`, it is instead each cell's chance
    to fall on the right side of the gate.
    """
    inside = (membership * weights).sum(axis=1, keepdims=True)
    outside = ((1 - membership) * weights).sum(axis=1, keepdims=True)
    gated = outside > 0
    right = np.where(gated, purity[:, None], 1)
    odds = 1 if per_cell else inside / np.where(gated, outside, 1)
    return np.asarray(right * membership + (1 - right) * odds * (1 - membership))


def equal_rows(*parts: Floats) -> Ints:
    """Labels 0, 1, ... in order of appearance, equal for rows that are equal in every part."""
    labels: dict[bytes, int] = {}
    keys = (b"".join(row.tobytes() for row in rows) for rows in zip(*parts, strict=True))
    return np.array([labels.setdefault(key, len(labels)) for key in keys])


@dataclass(frozen=True, eq=False)
class Sorting:
    """The samples of one condition, as they were meant to be sorted.

    Attributes
    ----------
    membership
        Samples × cells: the chance that a cell passes the sample's gate.
    weights
        Samples × cells: how much each cell gives to the unsorted pool at the sample's stage.
    share
        The gate's stated share of that pool, or NaN.
    batch
        A label for each sample; -1 is in no batch.
    """

    samples: tuple[str, ...]
    gates: tuple[str, ...]
    membership: Floats
    weights: Floats
    purity: Floats
    share: Floats
    batch: Ints

    @cached_property
    def replicate(self) -> Ints:
        return equal_rows(self.membership, self.weights)

    @cached_property
    def first(self) -> Ints:
        """The first sample of each group of replicates."""
        return np.unique(self.replicate, return_index=True)[1]

    @cached_property
    def stage(self) -> Ints:
        return equal_rows(self.weights)

    @cached_property
    def unsorted(self) -> Bools:
        return np.asarray((self.membership > 1 - 1e-6).all(axis=1))

    @cached_property
    def opposite(self) -> Ints:
        """For each group of replicates, the group that holds the other cells, or -1."""
        rows, stage = self.membership[self.first], self.stage[self.first]
        sizes = rows.sum(axis=1)
        near = np.abs(sizes[:, None] + sizes - rows.shape[1]) < _ROUNDING * rows.shape[1]
        opposite = np.full(len(rows), -1)
        for one, other in np.argwhere(np.triu(near & (stage[:, None] == stage), 1)):
            free = opposite[one] == opposite[other] == -1
            if free and np.abs(rows[one] + rows[other] - 1).max() < _ROUNDING:
                opposite[one], opposite[other] = other, one
        return opposite

    def shares(self, content: Floats | float = 1.0) -> Floats:
        """Each gate's share of the RNA, if the cells' weights are multiplied by `content`."""
        weights = self.weights * content
        return np.asarray((self.membership * weights).sum(axis=1) / weights.sum(axis=1))

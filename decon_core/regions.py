"""The average over any set of cells, pieced together from the averages that a run stores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from decon_core.anatomy import Anatomy
from decon_core.arrays import Bools, Floats, Ints

LEVELS = ("cell", "lineage", "tissue")

Pieces = list[tuple[str, Ints, Floats]]  # a level, positions in it, and their weights


@dataclass(frozen=True, eq=False)
class Level:
    """Means and their standard deviations."""

    mean: Floats
    sd: Floats

    def __getitem__(self, chosen: Any) -> "Level":
        return Level(self.mean[chosen], self.sd[chosen])

    def interval(self, z: float) -> tuple[Floats, Floats]:
        return np.maximum(self.mean - z * self.sd, 0), self.mean + z * self.sd


@dataclass(frozen=True, eq=False)
class Region:
    """A set of cells as a sum of stored averages: `pieces` are disjoint and make it up.

    Most of an organism is also the whole less the remainder, whose pieces are `difference`.
    """

    pieces: Pieces
    difference: Pieces

    @classmethod
    def of(cls, anatomy: Anatomy, cells: Bools, seen: Bools) -> "Region":
        """Those of the cells that some sample saw."""
        cells = cells & seen
        size, difference = cells.sum(), []
        if anatomy.tree is not None and 2 * size > seen.sum():
            difference = _cover(anatomy, seen, size) + _cover(anatomy, seen & ~cells, size)
        return cls(_cover(anatomy, cells, size), difference)


def _cover(anatomy: Anatomy, cells: Bools, divisor: int) -> Pieces:
    """Whole lineages and single cells, or whole tissues if that takes fewer pieces."""
    lineage_sizes, tissue_sizes = np.split(anatomy.group_sizes, [len(anatomy.lineages)])
    covers = [
        ("lineage", *whole_lineages(anatomy, cells), lineage_sizes),
        ("tissue", *_whole_tissues(anatomy, cells), tissue_sizes),
    ]
    level, groups, left, sizes = min(covers, key=lambda cover: len(cover[1]) + len(cover[2]))
    pieces = [(level, groups, sizes[groups]), ("cell", left, np.ones(len(left)))]
    return [(name, at, counts / divisor) for name, at, counts in pieces if len(at)]


def wholly_within(anatomy: Anatomy, cells: Bools, level: str) -> Bools:
    """Which cells, lineages or tissues have no cell outside the given ones."""
    if level == "lineage":
        outside = np.concatenate([[0], np.cumsum(~cells)])
        return outside[anatomy.lineage_stop] == outside[anatomy.lineage_start]
    if level == "tissue":
        return np.bincount(anatomy.tissue_of + 1, ~cells, len(anatomy.tissues) + 1)[1:] == 0
    return cells


def whole_lineages(anatomy: Anatomy, cells: Bools) -> tuple[Ints, Ints]:
    """The largest lineages that lie within the cells, and the cells left over."""
    whole = np.append(wholly_within(anatomy, cells, "lineage"), False)  # the last stands for none
    largest = whole[:-1] & ~whole[anatomy.lineage_parent]
    return np.flatnonzero(largest), np.flatnonzero(cells & ~whole[anatomy.node])


def _whole_tissues(anatomy: Anatomy, cells: Bools) -> tuple[Ints, Ints]:
    whole = np.append(wholly_within(anatomy, cells, "tissue"), False)
    return np.flatnonzero(whole), np.flatnonzero(cells & ~whole[anatomy.tissue_of])


def averages(regions: Sequence[Region], read: Callable[[str, Ints], Floats], genes: int) -> Level:
    """Genes × regions, where `read(variable, positions)` gives genes × positions. Empty is NaN.

    Covariances between pieces are not stored, so their standard deviations are added. That is
    exact for one piece, and an upper bound whatever the covariances are.
    """
    pieces = [region.pieces for region in regions]
    mean = _sums(pieces, lambda level, at: read(f"{level}_mean", at), genes)
    both = pieces + [region.difference for region in regions]
    bounds = _sums(both, lambda level, at: np.sqrt(read(f"{level}_variance", at)), genes)
    return Level(mean, np.fmin(*np.split(bounds, 2, axis=1)))


def _sums(sums: list[Pieces], read: Callable[[str, Ints], Floats], genes: int) -> Floats:
    totals = np.tile([0 if pieces else np.nan for pieces in sums], (genes, 1)).astype(float)
    for level in LEVELS:
        terms = [
            (i, *piece) for i, each in enumerate(sums) for name, *piece in each if name == level
        ]
        if not terms:
            continue
        wanted = np.unique(np.concatenate([positions for _, positions, _ in terms]))
        stored = read(level, wanted)
        for column, positions, weights in terms:
            totals[:, column] += stored[:, np.searchsorted(wanted, positions)] @ weights
    return totals


def others(anatomy: Anatomy, cells: Bools, terminal: bool = False) -> Bools:
    """What a set of cells is compared with: the cells that are neither above nor below it.

    For a tissue, which is `terminal` cells, it is the other terminal cells.
    """
    if anatomy.tree is None:
        return ~cells
    if terminal:
        return anatomy.tree.is_terminal[anatomy.node] & ~cells
    start, stop = anatomy.lineage_start[anatomy.node], anatomy.lineage_stop[anatomy.node]
    before = np.concatenate([[0], np.cumsum(cells)])
    above = before[stop] > before[start]
    below = np.maximum.accumulate(np.where(cells, stop, 0)) > np.arange(len(cells))
    return ~(above | below)

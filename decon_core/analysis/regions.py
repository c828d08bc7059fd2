"""The average over any set of cells, pieced together from the averages that a run stores.

For stored averages with weights w, the mean is `Σ w mean`, and the sd is at most `Σ |w| sd`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy

LEVELS = ("cell", "lineage", "tissue")

_FEW_PIECES = 64

Pieces = list[tuple[str, Ints, Floats]]  # a level, positions in it, and their weights


@dataclass(frozen=True, eq=False)
class Level:
    """Means and their standard deviations."""

    mean: Floats
    sd: Floats

    def __getitem__(self, chosen: Any) -> "Level":
        return Level(self.mean[chosen], self.sd[chosen])

    @classmethod
    def joined(cls, parts: Sequence["Level"], axis: int = 0) -> "Level":
        means, sds = [part.mean for part in parts], [part.sd for part in parts]
        return cls(np.concatenate(means, axis), np.concatenate(sds, axis))

    def interval(self, z: float) -> tuple[Floats, Floats]:
        return np.maximum(self.mean - z * self.sd, 0), self.mean + z * self.sd


@dataclass(frozen=True, eq=False)
class Region:
    """A set of cells as a weighted sum of stored averages, in one or two ways.

    It is the sum of its own parts, and also its tissue or the whole less the remainder. `pieces` is
    the shorter way, and `alternative` the other if that is short enough to be of use.
    """

    pieces: Pieces
    alternative: Pieces

    @classmethod
    def of(cls, anatomy: Anatomy, cells: Bools, seen: Bools) -> "Region":
        """Those of the cells that some sample saw."""
        size = anatomy.cell_weights[cells & seen].sum()
        parts = _cover(anatomy, cells & seen, size)
        if anatomy.tree is None or _length(parts) <= 1:
            return cls(parts, [])
        tissues = np.unique(anatomy.tissue_of[cells & seen])
        is_part = len(tissues) == 1 and tissues[0] >= 0
        whole = seen & (anatomy.tissue_of == tissues[0]) if is_part else seen
        difference = _cover(anatomy, whole, size) + _cover(anatomy, whole & ~cells, -size)
        shorter, longer = sorted([parts, difference], key=_length)
        is_useful = _length(longer) <= max(_FEW_PIECES, 2 * _length(shorter))
        return cls(shorter, longer if is_useful else [])

    @property
    def is_stored(self) -> bool:
        """Whether it is one stored average, whose variance is then exact."""
        return _length(self.pieces) == 1


def averaging(anatomy: Anatomy, sets: Bools) -> Floats:
    """(..., cells): each cell's weight in the average over a set."""
    weights = sets * anatomy.cell_weights
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)


def _length(pieces: Pieces) -> int:
    return sum(len(positions) for _, positions, _ in pieces)


def _cover(anatomy: Anatomy, cells: Bools, divisor: float) -> Pieces:
    """Whole lineages and single cells, or whole tissues if that takes fewer pieces."""
    weights = anatomy.cell_weights
    lineage_sizes = anatomy.lineage_sums(weights)
    tissue_sizes = np.bincount(anatomy.tissue_of + 1, weights, len(anatomy.tissues) + 1)[1:]
    covers = [
        ("lineage", *whole_lineages(anatomy, cells), lineage_sizes),
        ("tissue", *_whole_tissues(anatomy, cells), tissue_sizes),
    ]
    level, groups, left, sizes = min(covers, key=lambda cover: len(cover[1]) + len(cover[2]))
    pieces = [(level, groups, sizes[groups]), ("cell", left, weights[left])]
    return [(name, at, counts / divisor) for name, at, counts in pieces if len(at)]


def _wholly_within(anatomy: Anatomy, cells: Bools, level: str) -> Bools:
    """Which lineages or tissues have no cell outside the given ones."""
    if level == "lineage":
        return anatomy.lineage_sums(~cells) == 0
    return np.bincount(anatomy.tissue_of + 1, ~cells, len(anatomy.tissues) + 1)[1:] == 0


def whole_lineages(anatomy: Anatomy, cells: Bools) -> tuple[Ints, Ints]:
    """The largest lineages that lie within the cells, and the cells left over."""
    whole = np.append(_wholly_within(anatomy, cells, "lineage"), False)  # the last stands for none
    largest = whole[:-1] & ~whole[anatomy.lineage_parent]
    return np.flatnonzero(largest), np.flatnonzero(cells & ~whole[anatomy.node])


def _whole_tissues(anatomy: Anatomy, cells: Bools) -> tuple[Ints, Ints]:
    whole = np.append(_wholly_within(anatomy, cells, "tissue"), False)
    return np.flatnonzero(whole), np.flatnonzero(cells & ~whole[anatomy.tissue_of])


def averages(regions: Sequence[Region], read: Callable[[str, Ints], Floats], genes: int) -> Level:
    """Genes × regions, where `read(variable, positions)` gives genes × positions. Empty is NaN.

    Covariances between pieces are not stored, so their standard deviations are added. That is
    exact for one piece, and an upper bound whatever the covariances are.
    """
    pieces = [region.pieces for region in regions]
    mean = _sums(pieces, lambda level, at: read(f"{level}_mean", at), genes)
    ways = pieces + [region.alternative for region in regions]
    unsigned = [[(level, at, abs(weights)) for level, at, weights in way] for way in ways]
    bounds = _sums(unsigned, lambda level, at: np.sqrt(read(f"{level}_variance", at)), genes)
    return Level(np.maximum(mean, 0), np.fmin(*np.split(bounds, 2, axis=1)))


def _sums(sums: list[Pieces], read: Callable[[str, Ints], Floats], genes: int) -> Floats:
    from scipy.sparse import csr_array  # slow to import

    totals: Floats = np.zeros((len(sums), genes))
    totals[[not pieces for pieces in sums]] = np.nan
    for level in LEVELS:
        terms = [
            (column, positions, weights)
            for column, pieces in enumerate(sums)
            for name, positions, weights in pieces
            if name == level
        ]
        if not terms:
            continue
        columns, positions, weights = zip(*terms, strict=True)
        wanted, among = np.unique(np.concatenate(positions), return_inverse=True)
        places = np.repeat(columns, list(map(len, positions))), among
        summing = csr_array((np.concatenate(weights), places), (len(sums), len(wanted)))
        totals += summing @ np.ascontiguousarray(read(level, wanted).T)
    return totals.T

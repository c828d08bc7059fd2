"""The average over any set of cells, pieced together from the averages that a run stores.

For stored averages with weights w, the mean is `Σ w mean`, and the sd is at most `Σ |w| sd`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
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

    @property
    def is_stored(self) -> bool:
        """Whether it is one stored average, whose variance is then exact."""
        return _length(self.pieces) == 1


class Regions:
    """Makes the regions of one experiment, each of those of its cells that some sample saw."""

    def __init__(self, anatomy: Anatomy, seen: Bools) -> None:
        self.anatomy, self.seen = anatomy, seen
        weights, tissues = anatomy.cell_weights, len(anatomy.tissues)
        self._sizes = {
            "cell": weights,
            "lineage": anatomy.lineage_sums(weights),
            "tissue": np.bincount(anatomy.tissue_of + 1, weights, tissues + 1)[1:],
        }
        # A set and the other cells are asked for in turn, and take the same three covers.
        self._cover = lru_cache(8)(self._cover_of)

    def of(self, cells: Bools) -> Region:
        anatomy, seen, cells = self.anatomy, self.seen, cells & self.seen
        size = anatomy.cell_weights[cells].sum()
        parts = self._pieces(cells, size)
        if anatomy.tree is None or _length(parts) <= 1:
            return Region(parts, [])
        tissues = anatomy.tissue_of[cells]
        is_part = tissues.min() == tissues.max() >= 0
        whole = seen & (anatomy.tissue_of == tissues[0]) if is_part else seen
        difference = self._pieces(whole, size) + self._pieces(whole & ~cells, -size)
        shorter, longer = sorted([parts, difference], key=_length)
        is_useful = _length(longer) <= max(_FEW_PIECES, 2 * _length(shorter))
        return Region(shorter, longer if is_useful else [])

    def _pieces(self, cells: Bools, divisor: float) -> Pieces:
        cover = self._cover(cells.tobytes())
        return [(level, at, self._sizes[level][at] / divisor) for level, at in cover if len(at)]

    def _cover_of(self, mask: bytes) -> list[tuple[str, Ints]]:
        """Whole lineages and single cells, or whole tissues if that takes fewer pieces."""
        cells = np.frombuffer(mask, bool)
        covers = [
            ("lineage", *whole_lineages(self.anatomy, cells)),
            ("tissue", *_whole_tissues(self.anatomy, cells)),
        ]
        level, groups, left = min(covers, key=lambda cover: len(cover[1]) + len(cover[2]))
        return [(level, groups), ("cell", left)]


def averaging(anatomy: Anatomy, sets: Bools) -> Floats:
    """(..., cells): each cell's weight in the average over a set."""
    weights = sets * anatomy.cell_weights
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)


def _length(pieces: Pieces) -> int:
    return sum(len(positions) for _, positions, _ in pieces)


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


class Averages:
    """The averages over some regions, prepared once for any genes. An empty one is NaN.

    Covariances between pieces are not stored, so their standard deviations are added. That is
    exact for one piece, and an upper bound whatever the covariances are.
    """

    def __init__(self, regions: Sequence[Region]) -> None:
        pieces = [region.pieces for region in regions]
        self._twofold = np.flatnonzero([bool(region.alternative) for region in regions])
        ways = pieces + [region.alternative for region in regions if region.alternative]
        self._means = _Sums(pieces)
        self._bounds = _Sums([[(level, at, abs(w)) for level, at, w in way] for way in ways])

    def of(self, read: Callable[[str, Ints], Floats], genes: int) -> Level:
        """Genes × regions, where `read(variable, positions)` gives genes × positions."""
        mean = self._means.of(lambda level, at: read(f"{level}_mean", at), genes)
        bounds = self._bounds.of(lambda level, at: np.sqrt(read(f"{level}_variance", at)), genes)
        sd, others = np.split(bounds, [len(mean)])
        sd[self._twofold] = np.fmin(sd[self._twofold], others)
        return Level(np.maximum(mean, 0, out=mean).T, sd.T)


class _Sums:
    """For each level, the positions to read and a sparse matrix that adds them up."""

    def __init__(self, sums: list[Pieces]) -> None:
        from scipy.sparse import csr_array  # slow to import

        self._start, self._levels = np.array([0.0 if pieces else np.nan for pieces in sums]), []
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
            self._levels.append((level, wanted, summing))

    def of(self, read: Callable[[str, Ints], Floats], genes: int) -> Floats:
        """Sums × genes."""
        totals = np.repeat(self._start[:, None], genes, axis=1)
        for level, wanted, summing in self._levels:
            totals += summing @ np.ascontiguousarray(read(level, wanted).T)
        return totals

"""The end of step 1: each cell type's average, and how its cells vary around it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from decon_core.arrays import Floats, Ints

Cells = Any  # cells × genes on the linear scale: an array with NaN for gaps, or a CSR matrix

_BLOCK = 2**22  # numbers held densely at once
_GROUPS = 16


def blocks(cells: Cells, rows: Ints, genes: Ints | None = None) -> Iterator[tuple[slice, Cells]]:
    """Copies of a few of the rows at a time, each with its place among `rows`."""
    stored = cells.nnz // cells.shape[0] if sparse.issparse(cells) else cells.shape[1]
    step = max(1, _BLOCK // max(stored, 1 if genes is None else len(genes)))
    for start in range(0, len(rows), step):
        place = slice(start, start + step)
        block = cells[rows[place]]
        yield place, (block if genes is None else block[:, genes]).astype(float, copy=False)


def batches(rows: Ints, width: int, most: int) -> list[Ints]:
    """The rows in runs of at most so many numbers, where each row has `width`."""
    step = max(1, most // width)
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def spaced(rows: Ints, most: int) -> Ints:
    """At most so many of the rows, evenly spread."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]


def dense(block: Cells) -> Floats:
    return block.toarray() if sparse.issparse(block) else block


@dataclass(frozen=True, eq=False)
class Reference:
    """The reduced signature matrix `mean` (genes × types), per cell.

    `variance` is that between a type's cells. `deviations` (genes × types × groups) is a thin
    square root of their covariance, which tells how genes rise and fall together.
    """

    mean: Floats
    variance: Floats
    deviations: Floats
    sizes: Ints

    @classmethod
    def average(cls, cells: Cells, labels: Ints) -> "Reference":
        """Average the cells of each label from 0 up. Cells labelled −1 are left out."""
        sizes = np.bincount(labels[labels >= 0])
        mean, variance = np.zeros((2, cells.shape[1], len(sizes)))
        deviations = np.zeros((*mean.shape, _GROUPS))
        for label, size in enumerate(sizes):
            groups = min(size, _GROUPS)
            sums, counts, squares = _moments(cells, np.flatnonzero(labels == label), groups)
            count = counts.sum(axis=0)
            with np.errstate(invalid="ignore"):  # NaN where no cell of the type has a value
                level = mean[:, label] = sums.sum(axis=0) / count
            variance[:, label] = np.maximum(squares - count * level**2, 0) / np.maximum(
                count - 1, 1
            )
            spread = (sums - counts * level) / np.sqrt(np.maximum(counts, 1) * max(groups - 1, 1))
            deviations[:, label, :groups] = spread.T
        return cls(mean, variance, deviations, sizes)

    def of_genes(self, genes: Ints) -> "Reference":
        return Reference(self.mean[genes], self.variance[genes], self.deviations[genes], self.sizes)

    def scaled(self, factors: Floats) -> "Reference":
        """Multiplied by factors that broadcast to genes × types."""
        return replace(
            self,
            mean=self.mean * factors,
            variance=self.variance * factors**2,
            deviations=self.deviations * factors[..., None],
        )


def _moments(cells: Cells, rows: Ints, groups: int) -> tuple[Floats, Floats, Floats]:
    """Sums and numbers of values (groups × genes), and each gene's sum of squares."""
    sums, counts = np.zeros((2, groups, cells.shape[1]))
    squares = np.zeros(cells.shape[1])
    group_of = np.arange(len(rows)) % groups
    for place, block in blocks(cells, rows):
        member = (group_of[place] == np.arange(groups)[:, None]).astype(float)
        counts += member.sum(axis=1, keepdims=True)
        if sparse.issparse(block):
            sums += (sparse.csr_array(member) @ block).toarray()
            squares += np.bincount(block.indices, block.data**2, len(squares))
            continue
        if (gaps := np.isnan(block)).any():
            counts -= member @ gaps
            block[gaps] = 0
        sums += member @ block
        squares += np.einsum("cg,cg->g", block, block)
    return sums, counts, squares

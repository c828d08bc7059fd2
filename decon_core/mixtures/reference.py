"""The end of step 1: each cell type's average, and how its cells vary around it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from decon_core.arrays import Floats, Ints

Cells = Any  # cells × genes on the linear scale: an array with NaN for gaps, or a CSR matrix

_BLOCK = 2**19  # numbers held densely at once
_GROUPS = 16
_SPARSE = 0.2  # share of values that are not 0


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


def compact(cells: Cells) -> Cells:
    """Sparse, if most values are 0 and none is missing: every later pass is then quicker."""
    if sparse.issparse(cells):
        return cells
    stored = cells.T if cells.flags.f_contiguous else cells  # read in the order of memory
    parts, count, step = [], 0, max(1, _BLOCK // stored.shape[1])
    for block in (stored[start : start + step] for start in range(0, len(stored), step)):
        places = np.flatnonzero(block != 0).astype(np.int32)
        values, count = block.ravel()[places], count + len(places)
        if count > _SPARSE * cells.size or np.isnan(values).any():
            return cells
        starts = np.searchsorted(places, np.arange(len(block) + 1) * block.shape[1]).astype("i4")
        parts.append(sparse.csr_array((values, places % block.shape[1], starts), block.shape))
    matrix = sparse.vstack(parts, format="csr")
    return matrix if stored is cells else matrix.T.tocsr()


def dense(block: Cells) -> Floats:
    return block.toarray() if sparse.issparse(block) else block


@dataclass(frozen=True, eq=False)
class _Scaled:
    """`values[rows] * factors`, put off since the array is large and only markers need it."""

    values: Floats
    rows: Ints
    factors: Floats


@dataclass(frozen=True, eq=False)
class Reference:
    """The reduced signature matrix `mean` (genes × types), per cell.

    `variance` is that between a type's cells. `deviations` (genes × types × groups) is a thin
    square root of their covariance, which tells how genes rise and fall together. `donors` is the
    same for the type's average in each donor, and has no columns where donors are not known.
    """

    mean: Floats
    variance: Floats
    _deviations: _Scaled
    sizes: Ints
    donors: Floats

    @classmethod
    def average(cls, cells: Cells, labels: Ints, donors: Ints | None = None) -> "Reference":
        """Average the cells of each label from 0 up. Cells labelled −1 are left out."""
        sizes = np.bincount(labels[labels >= 0])
        mean, variance = np.zeros((2, cells.shape[1], len(sizes)))
        deviations = np.zeros((*mean.shape, _GROUPS))
        for label, size in enumerate(sizes):
            groups = min(size, _GROUPS)
            rows = np.flatnonzero(labels == label)
            sums, counts, squares = _moments(cells, rows, np.arange(size) % groups, groups)
            count = counts.sum(axis=0)
            with np.errstate(invalid="ignore"):  # NaN where no cell of the type has a value
                level = mean[:, label] = sums.sum(axis=0) / count
            variance[:, label] = np.maximum(squares - count * level**2, 0) / np.maximum(
                count - 1, 1
            )
            apart = (sums - counts * level) / np.sqrt(np.maximum(counts, 1) * max(groups - 1, 1))
            deviations[:, label, :groups] = apart.T
        between = np.zeros((*mean.shape, 0))
        if donors is not None:
            between = _donor_deviations(cells, labels, donors, mean)
        unscaled = _Scaled(deviations, np.arange(len(mean)), np.ones((len(mean), 1)))
        return cls(mean, variance, unscaled, sizes, between)

    @cached_property
    def deviations(self) -> Floats:
        scaled = self._deviations
        return scaled.values[scaled.rows] * scaled.factors[..., None]

    @property
    def donor_variance(self) -> Floats:
        """Between donors, beyond what their few cells explain."""
        donors = (self.donors != 0).any(axis=0).sum(axis=1) + 1
        return np.maximum((self.donors**2).sum(axis=2) - donors * self.variance / self.sizes, 0)

    def of_genes(self, genes: Ints) -> "Reference":
        scaled = self._deviations
        scaled = _Scaled(scaled.values, scaled.rows[genes], scaled.factors[genes])
        parts = self.mean[genes], self.variance[genes], scaled
        return Reference(*parts, self.sizes, self.donors[genes])

    def scaled(self, factors: Floats) -> "Reference":
        """Multiplied by factors that broadcast to genes × types."""
        return replace(
            self,
            mean=self.mean * factors,
            variance=self.variance * factors**2,
            _deviations=replace(self._deviations, factors=self._deviations.factors * factors),
            donors=self.donors * factors[..., None],
        )


def _donor_deviations(cells: Cells, labels: Ints, donors: Ints, mean: Floats) -> Floats:
    """For the donors with most cells, weighted by their cells and freed of their depth.

    Their squares add up to the variance of a new donor around the mean of these.
    """
    known = (labels >= 0) & (donors >= 0)
    largest = np.argsort(-np.bincount(donors[known]), kind="stable")[:_GROUPS]
    types = mean.shape[1]
    deviations, sizes = np.zeros((*mean.shape, len(largest))), np.zeros((types, len(largest)))
    for place, donor in enumerate(largest):
        rows = np.flatnonzero(known & (donors == donor))
        if len(rows):
            sums, counts, _ = _moments(cells, rows, labels[rows], types)
            expected = counts * np.nan_to_num(mean.T)
            sums *= expected.sum() / sums.sum()
            deviations[:, :, place] = ((sums - expected) / np.maximum(counts, 1)).T
            sizes[:, place] = np.bincount(labels[rows], minlength=types)
    count = np.count_nonzero(sizes, axis=1, keepdims=True)
    shares = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1)
    return deviations * np.sqrt(shares * (count + 1) * (count > 1) / np.maximum(count - 1, 1))


def _moments(
    cells: Cells, rows: Ints, group_of: Ints, groups: int
) -> tuple[Floats, Floats, Floats]:
    """Sums and numbers of values (groups × genes), and each gene's sum of squares."""
    sums, counts = np.zeros((2, groups, cells.shape[1]))
    squares = np.zeros(cells.shape[1])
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

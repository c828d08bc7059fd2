"""Linear algebra on stacks of small matrices, one for each gene."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.numerics.accelerate import kernel

_LARGEST_PAIR_TABLE = 2**23  # numbers, so 64 MB
_FEWEST_GENES_FOR_PAIRS = 3  # fewer do not repay reading the table
_LARGEST_SWEPT = 80  # LAPACK is faster for larger matrices
_LANES = 32  # matrices inverted side by side


class RowProducts:
    """The two costly steps of every solver, for one matrix A (rows × cells) and many genes.

    With the products of all pairs of rows stored, each is one large matrix product.
    """

    def __init__(self, rows: Floats) -> None:
        self.rows = np.ascontiguousarray(rows)
        self._triangle = _triangle(len(rows))

    def gram(self, weights: Floats) -> Floats:
        """`A diag(w) Aᵀ` for each row w of `weights`: genes × rows × rows."""
        if self._uses_pairs(len(weights)):
            return (weights @ self._pairs.T).take(self._triangle.position, axis=1)
        grams = np.empty((len(weights), len(self.rows), len(self.rows)))
        for gram, weight in zip(grams, weights, strict=True):
            np.matmul(self.rows * weight, self.rows.T, out=gram)
        return grams

    def quadratic(self, matrices: Floats) -> Floats:
        """`diag(Aᵀ M A)` for each symmetric M of `matrices`: genes × cells."""
        if self._uses_pairs(len(matrices)):
            return (self._triangle.pack(matrices) * self._triangle.occurrences) @ self._pairs
        forms = np.empty((len(matrices), self.rows.shape[1]))
        for form, matrix in zip(forms, matrices, strict=True):
            np.einsum("rc,rc->c", matrix @ self.rows, self.rows, out=form)
        return forms

    def _uses_pairs(self, genes: int) -> bool:
        table = len(self._triangle.flat) * self.rows.shape[1]
        return genes >= _FEWEST_GENES_FOR_PAIRS and table <= _LARGEST_PAIR_TABLE

    @cached_property
    def _pairs(self) -> Floats:
        pairs = np.empty((len(self._triangle.flat), self.rows.shape[1]))
        for index, row in enumerate(self.rows):
            start = self._triangle.position[index, 0]
            np.multiply(row, self.rows[: index + 1], out=pairs[start : start + index + 1])
        return pairs


def invert(matrices: Floats) -> tuple[Floats, Floats]:
    """Inverses and log determinants of symmetric matrices; NaN where not positive definite."""
    size = matrices.shape[-1]
    if size > _LARGEST_SWEPT:
        return _invert_large(matrices)
    triangle = _triangle(size)
    packed = triangle.pack(matrices)
    pivots = _invert_packed(packed, size)
    pivots[~(pivots > 0)] = np.nan
    log_determinant = np.log(pivots).sum(axis=1)
    packed[np.isnan(log_determinant)] = np.nan
    return packed.take(triangle.position, axis=1), log_determinant


def _invert_large(matrices: Floats) -> tuple[Floats, Floats]:
    from scipy.linalg.lapack import dpotrf, dpotri  # slow to import

    inverses, log_determinants = np.full(matrices.shape, np.nan), np.full(len(matrices), np.nan)
    for index, matrix in enumerate(matrices):
        factor, failed = dpotrf(matrix, lower=True)
        if not failed:
            log_determinants[index] = 2 * np.log(factor.diagonal()).sum()
            lower = dpotri(factor, lower=True, overwrite_c=True)[0]
            inverses[index] = lower + np.tril(lower, -1).T
    return inverses, log_determinants


def apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each gene's matrix, or one for all, times its vector. Rounds alike in any block."""
    return (matrices @ vectors[..., None])[..., 0]


@dataclass(frozen=True, eq=False)
class _Triangle:
    """A symmetric matrix stored as its lower triangle, row by row."""

    flat: Ints  # of each stored entry in the flattened matrix
    position: Ints  # of each matrix entry in the store
    occurrences: Floats

    def pack(self, matrices: Floats) -> Floats:
        return matrices.reshape(len(matrices), self.position.size).take(self.flat, axis=1)


@cache
def _triangle(size: int) -> _Triangle:
    row, column = np.tril_indices(size)
    position = np.empty((size, size), dtype=int)
    position[row, column] = position[column, row] = np.arange(len(row))
    return _Triangle(row * size + column, position, np.where(row == column, 1.0, 2.0))


@kernel
def _invert_packed(packed: Floats, size: int) -> Floats:
    """Goodnight's sweep operator, in place.

    Genes are innermost, so the loops vectorise across them, which `factorisations` cannot do.
    """
    genes, entries = packed.shape
    pivots = np.empty((genes, size))
    for first in range(0, genes, _LANES):
        lanes = min(_LANES, genes - first)
        work = np.empty((entries, lanes))
        column, scaled = np.empty((size, lanes)), np.empty((size, lanes))
        for entry in range(entries):
            for lane in range(lanes):
                work[entry, lane] = packed[first + lane, entry]
        for k in range(size):
            diagonal = k * (k + 3) // 2
            for i in range(size):
                entry = max(i, k) * (max(i, k) + 1) // 2 + min(i, k)
                for lane in range(lanes):
                    column[i, lane] = work[entry, lane]
                    scaled[i, lane] = work[entry, lane] / work[diagonal, lane]
            for i in range(size):
                for j in range(i + 1):
                    entry = i * (i + 1) // 2 + j
                    for lane in range(lanes):
                        work[entry, lane] -= scaled[i, lane] * column[j, lane]
            for i in range(size):
                entry = max(i, k) * (max(i, k) + 1) // 2 + min(i, k)
                for lane in range(lanes):
                    work[entry, lane] = scaled[i, lane]
            for lane in range(lanes):
                pivots[first + lane, k] = column[k, lane]
                work[diagonal, lane] = -1 / column[k, lane]
        for entry in range(entries):
            for lane in range(lanes):
                packed[first + lane, entry] = -work[entry, lane]
    return pivots

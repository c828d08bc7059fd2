"""Linear algebra on stacks of small matrices, one for each gene."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from decon_core.arrays import Floats, Ints

_LARGEST_PAIR_TABLE = 2**23  # numbers, so 64 MB
_FEWEST_GENES_FOR_PAIRS = 3  # fewer do not repay reading the table


class RowProducts:
    """The two costly steps of every solver, for one matrix A (rows × cells) and many genes.

    With the products of all pairs of rows stored, each is one large matrix product.
    """

    def __init__(self, rows: Floats) -> None:
        self.rows = np.ascontiguousarray(rows)
        self._triangle = triangle_of(len(rows))

    def gram(self, weights: Floats) -> Floats:
        """`A diag(w) Aᵀ` for each row w of `weights`: genes × rows × rows."""
        if self._uses_pairs(len(weights)):
            return self._triangle.unpack(weights @ self._pairs.T)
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


def whitening(covariance: Floats) -> Floats:
    """The inverse of the lower Cholesky factor, from the lower triangle alone."""
    from scipy.linalg.lapack import dpotrf, dtrtri  # slow to import

    factor, failed = dpotrf(covariance, lower=True)
    if failed:
        raise np.linalg.LinAlgError("a covariance is not positive definite")
    return dtrtri(factor, lower=True, overwrite_c=True)[0]


def apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each gene's matrix, or one for all, times its vector. Rounds alike in any block."""
    return (matrices @ vectors[..., None])[..., 0]


@dataclass(frozen=True, eq=False)
class Triangle:
    """A symmetric matrix stored as its lower triangle, row by row."""

    row: Ints
    column: Ints
    flat: Ints  # of each stored entry in the flattened matrix
    position: Ints  # of each matrix entry in the store
    occurrences: Floats

    def pack(self, matrices: Floats) -> Floats:
        return matrices.reshape(len(matrices), self.position.size).take(self.flat, axis=1)

    def unpack(self, packed: Floats) -> Floats:
        return packed.take(self.position, axis=-1)


@cache
def triangle_of(size: int) -> Triangle:
    row, column = np.tril_indices(size)
    position = np.empty((size, size), dtype=int)
    position[row, column] = position[column, row] = np.arange(len(row))
    return Triangle(row, column, row * size + column, position, np.where(row == column, 1.0, 2.0))

"""Factorisations of one small matrix, for use inside kernels, where LAPACK's overhead dominates.

Stacks of matrices are inverted by `inversion.invert`.
"""

import numpy as np

from decon_core.arrays import Floats
from decon_core.numerics.accelerate import kernel, subroutine
from decon_core.numerics.lanes import LANES, filled, load, store
from decon_core.numerics.tiles import TILE_ROWS, subtract_products


@kernel
def cholesky_solve(
    matrix: Floats, vector: Floats, size: int, least_pivot: float, dependent: float
) -> None:
    """Solve `M x = b` in place, by `M = L D Lᵀ`, from the lower triangle of the leading block.

    `vector` becomes x, and the triangle L, with 1 / D on its diagonal. Pivots are raised to
    `least_pivot`. An unknown whose pivot is at most `dependent` times its diagonal entry is 0.
    """
    for j in range(size):
        pivot, partial = matrix[j, j], vector[j]
        for k in range(j):  # rows hold L D until their turn comes
            entry = matrix[j, k] * matrix[k, k]
            pivot -= entry * matrix[j, k]
            partial -= entry * vector[k]
            matrix[j, k] = entry
        pivot = max(pivot, least_pivot)
        matrix[j, j] = 1 / pivot if pivot > dependent * matrix[j, j] else 0.0
        vector[j] = partial
        for i in range(j + 1, size):
            entry = matrix[i, j]
            for k in range(j):
                entry -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = entry
    for j in range(size):
        vector[j] *= matrix[j, j]
    for j in range(size - 1, 0, -1):
        for k in range(j):
            vector[k] -= matrix[j, k] * vector[j]


@subroutine
def solve_in_tiles(
    matrix: Floats, vector: Floats, least_pivot: float, rows: Floats, scaled: Floats
) -> None:
    """`cholesky_solve` for a whole padded matrix, which is read once for each tile of pivots.

    `rows` and `scaled` are room for a tile: the pivots' columns of `L D`, and of L.
    """
    size, width = matrix.shape
    for first in range(0, size, TILE_ROWS):
        for at in range(0, TILE_ROWS * width, LANES):
            store(rows, at, filled(0.0))
            store(scaled, at, filled(0.0))
        stop = min(first + TILE_ROWS, size)
        for j in range(first, stop):
            k, column = j - first, rows[j - first]
            own, end = np.uint64(j), np.uint64(size)  # unsigned: no test for negatives
            for i in range(own, end):
                column[i] = matrix[i, own]
            for lane in range(j - j % LANES, width, LANES):
                entries = load(column, lane)
                for m in range(k):
                    entries = entries - load(rows, m * width + lane) * matrix[j, first + m]
                store(column, lane, entries)
            inverse = matrix[j, j] = 1 / max(column[j], least_pivot)
            vector[j] *= inverse
            for i in range(own + np.uint64(1), end):
                matrix[i, own] = column[i] * inverse
            for i in range(own + np.uint64(1), end):
                vector[i] -= column[i] * vector[own]
            for i in range(np.uint64(stop), end):
                scaled[k, i] = column[i] * inverse
        subtract_products(matrix, rows, scaled, stop)
    for j in range(size - 1, 0, -1):
        for i in range(j):
            vector[i] -= matrix[j, i] * vector[j]

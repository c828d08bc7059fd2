"""Factorisations of one small matrix, for use inside kernels, where LAPACK's overhead dominates.

Stacks of matrices are inverted by `inversion.invert`.
"""

import numpy as np

from decon_core.arrays import Floats
from decon_core.numerics.accelerate import kernel
from decon_core.numerics.lanes import LANES, load, store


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


@kernel
def gauss_jordan_invert(matrix: Floats, rank: int) -> None:
    """Invert a leading block that need not be symmetric, in place. Rows are whole lanes wide."""
    width = len(matrix)
    swapped, factors = np.empty(rank, np.int64), np.empty(rank)
    for step in range(rank):
        best = step
        for i in range(rank):
            factors[i] = matrix[i, step]
            if i > step and abs(factors[i]) > abs(factors[best]):
                best = i
        swapped[step], scale = best, 1 / factors[best]
        factors[best] = factors[step]
        for lane in range(0, width, LANES):
            pivot_row = load(matrix, best * width + lane) * scale
            store(matrix, best * width + lane, load(matrix, step * width + lane))
            for i in range(rank):
                place = i * width + lane
                store(matrix, place, load(matrix, place) - factors[i] * pivot_row)
            store(matrix, step * width + lane, pivot_row)
        for i in range(rank):
            matrix[i, step] = -factors[i] * scale
        matrix[step, step] = scale
    for step in range(rank - 1, -1, -1):
        for i in range(rank if swapped[step] != step else 0):
            matrix[i, step], matrix[i, swapped[step]] = matrix[i, swapped[step]], matrix[i, step]

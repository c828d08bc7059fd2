"""Factorisations of one small matrix, for use inside kernels, where LAPACK's overhead dominates.

Stacks of matrices are inverted by `inversion.invert`.
"""

from decon_core.arrays import Floats
from decon_core.numerics.accelerate import kernel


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

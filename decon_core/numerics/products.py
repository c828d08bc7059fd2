"""Products of matrices whose rows are a few lanes wide, for use inside kernels."""

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.numerics.accelerate import kernel
from decon_core.numerics.lanes import LANES, aligned_zeros, filled, load, store

ROWS_AT_ONCE = 8


@kernel
def combine_rows(weights: Floats, rows: Ints, matrix: Floats) -> Floats:
    """`weights @ matrix[rows]`."""
    width = matrix.shape[1]
    found = np.empty(width)
    for lane in range(0, width, LANES):
        combined = filled(0.0)
        for index in range(len(rows)):
            combined = combined + weights[index] * load(matrix, rows[index] * width + lane)
        store(found, lane, combined)
    return found


@kernel
def multiply(left: Floats, rows: int, right: Floats, rank: int, product: Floats) -> None:
    """`left[:rows] @ right` in single precision, and up to `ROWS_AT_ONCE` rows more."""
    width = right.shape[1]
    singles = aligned_zeros(rank, width, np.float32)
    for i in range(rank):
        for k in range(width):
            singles[i, k] = right[i, k]
    for row in range(0, rows, ROWS_AT_ONCE):
        part = left[row : row + ROWS_AT_ONCE]
        for lane in range(0, width, LANES):
            a = b = c = d = e = f = g = h = filled(np.float32(0))
            for k in range(rank):
                x = load(singles, k * width + lane)
                a, b = a + part[0, k] * x, b + part[1, k] * x
                c, d = c + part[2, k] * x, d + part[3, k] * x
                e, f = e + part[4, k] * x, f + part[5, k] * x
                g, h = g + part[6, k] * x, h + part[7, k] * x
            for offset, sums in enumerate((a, b, c, d, e, f, g, h)):
                store(product, (row + offset) * width + lane, sums)

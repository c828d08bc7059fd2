"""Products of a tall matrix with a narrow one, such as cells × gates.

BLAS copies both factors before it multiplies, which for so few columns takes as long as the
arithmetic. With AVX-512 there are registers enough to work in place, a tile of the answer at a
time, up to 2.5 times as fast. Other processors, and other shapes, use BLAS.
"""

import numpy as np
from numpy.typing import DTypeLike

from decon_core.arrays import Floats
from decon_core.numerics.accelerate import HAS_AVX512, kernel, subroutine
from decon_core.numerics.lanes import LANES, filled, load, store
from decon_core.numerics.linalg import apply

TILE_ROWS = 8
_WIDEST = 256  # beyond which the right factor leaves the cache, and copying pays
_CACHE_LINE = 64  # bytes


def aligned(rows: int, width: int, dtype: DTypeLike) -> Floats:
    """An unset matrix that starts on a cache line."""
    spare = np.empty(rows * width + LANES, dtype)
    start = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[start : start + rows * width].reshape(rows, width)


def padded(matrix: Floats, dtype: DTypeLike = float, rows: int | None = None) -> Floats:
    """A copy with the columns of zeros that make it a fast right factor, and any further rows."""
    height, width = matrix.shape
    copy = aligned(rows or height, width + -width % LANES, dtype)
    copy[:height, :width], copy[:height, width:], copy[height:] = matrix, 0, 0
    return copy


def product(left: Floats, right: Floats, out: Floats | None = None, lower: bool = False) -> Floats:
    """`left @ right`. If only the `lower` triangle is wanted, the rest may be left unset."""
    (rows, depth), width = left.shape, right.shape[1]
    if out is None:
        out = aligned(rows, width, right.dtype)
    if not (
        HAS_AVX512
        and rows >= TILE_ROWS
        and width <= _WIDEST
        and not width % LANES
        and left.dtype == right.dtype == out.dtype
        and (depth, rows, width) == (len(right), *out.shape)
        and left.flags.forc
        and right.flags.c_contiguous
        and out.flags.c_contiguous
    ):
        return np.matmul(left, right, out=out)
    row_step, depth_step = (depth, 1) if left.flags.c_contiguous else (1, rows)
    multiply_in_tiles(left.ravel("K"), row_step, depth_step, right, out, lower)
    return out


def apply_to_each(matrix: Floats, vectors: Floats) -> Floats:
    """`apply`, reading the matrix once for all genes. Unlike BLAS, tiles round every gene alike."""
    if not HAS_AVX512 or len(matrix) < TILE_ROWS or matrix.shape[1] != vectors.shape[1]:
        return apply(matrix, vectors)
    columns = padded(vectors.T, matrix.dtype)
    out = aligned(len(matrix), columns.shape[1], matrix.dtype)
    multiply_in_tiles(matrix.ravel(), len(columns), 1, columns, out, False)
    return out.T[: len(vectors)].copy()


@kernel
def multiply_in_tiles(
    left: Floats, row_step: int, depth_step: int, right: Floats, out: Floats, lower: bool
) -> None:
    """Sixteen registers hold a tile: eight rows of 16 doubles, or of 32 singles."""
    (rows, width), zero = out.shape, filled(right.dtype.type(0))
    is_single, down = np.finfo(right.dtype).bits == 32, np.uint64(row_step)
    for start in range(0, rows, TILE_ROWS):
        row = min(start, rows - TILE_ROWS)  # the last tile overlaps the one before
        lane, stop = 0, min(width, row + TILE_ROWS) if lower else width
        while lane < stop:
            is_pair = is_single and lane + LANES < stop
            a = b = c = d = e = f = g = h = a2 = b2 = c2 = d2 = e2 = f2 = g2 = h2 = zero
            for k in range(len(right)):
                at = np.uint64(row * row_step + k * depth_step)  # unsigned: no test for negatives
                p, q, r, s = _four(left, at, down)
                t, u, v, w = _four(left, at + np.uint64(4) * down, down)
                x = load(right, k * width + lane)
                a, b, c, d = a + p * x, b + q * x, c + r * x, d + s * x
                e, f, g, h = e + t * x, f + u * x, g + v * x, h + w * x
                if is_pair:
                    x = load(right, k * width + lane + LANES)
                    a2, b2, c2, d2 = a2 + p * x, b2 + q * x, c2 + r * x, d2 + s * x
                    e2, f2, g2, h2 = e2 + t * x, f2 + u * x, g2 + v * x, h2 + w * x
            for offset, sums in enumerate((a, b, c, d, e, f, g, h)):
                store(out, (row + offset) * width + lane, sums)
            if is_pair:
                for offset, sums in enumerate((a2, b2, c2, d2, e2, f2, g2, h2)):
                    store(out, (row + offset) * width + lane + LANES, sums)
            lane += LANES * (1 + is_pair)


@subroutine
def _four(values: Floats, at: np.uint64, step: np.uint64) -> tuple[float, float, float, float]:
    return values[at], values[at + step], values[at + step + step], values[at + step + step + step]


@subroutine
def subtract_products(work: Floats, rows: Floats, scaled: Floats, first: int | np.int64) -> None:
    """`work -= rowsᵀ scaled` in the lower triangle, for TILE_ROWS padded rows of each.

    `scaled` must be 0 in the columns before `first`, which are skipped.
    """
    size, width = work.shape
    for lane in range(first - first % LANES, width, LANES):
        a, b = load(scaled, lane), load(scaled, width + lane)
        c, d = load(scaled, 2 * width + lane), load(scaled, 3 * width + lane)
        e, f = load(scaled, 4 * width + lane), load(scaled, 5 * width + lane)
        g, h = load(scaled, 6 * width + lane), load(scaled, 7 * width + lane)
        for row in range(lane, size):
            i, at = np.uint64(row), row * width + lane
            rest = load(work, at) - rows[0, i] * a - rows[1, i] * b - rows[2, i] * c
            rest = rest - rows[3, i] * d - rows[4, i] * e - rows[5, i] * f
            store(work, at, rest - rows[6, i] * g - rows[7, i] * h)

"""The absorbers of one sweep: their density, the inverse of their columns G, and `B G⁻¹`.

Variables come in a schedule's order, each with its `ABREAST` chains side by side. The first `lone`
absorbers are single variables, whose rows of G are diagonal and need little work.
"""

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.methods.mcmc.proposals import ABREAST
from decon_core.methods.mcmc.schedules import ERROR_STRIDE
from decon_core.numerics.accelerate import HAS_AVX512, subroutine
from decon_core.numerics.lanes import LANES, filled, load, repeated, store
from decon_core.numerics.tiles import TILE_ROWS, multiply_in_tiles


@subroutine
def _weighted_sums(
    weights: Floats, columns: Floats, start: int, stop: int, sums: Floats, place: int
) -> None:
    """Each chain's `weights[start:stop] @ columns[start:stop]`, into `sums` from row `place`."""
    width = columns.shape[1]
    for lane in range(0, width, LANES):
        a = b = c = d = filled(0.0)
        for row in range(max(start, 0), stop):  # `max` spares numba's test for negative indices
            x, at = load(columns, row * width + lane), row * ABREAST
            a, b = a + weights[at] * x, b + weights[at + 1] * x
            c, d = c + weights[at + 2] * x, d + weights[at + 3] * x
        for chain, each in enumerate((a, b, c, d)):
            store(sums, (place + chain) * width + lane, each)


@subroutine
def describe(
    values: Floats,
    counts: Floats,
    cell_shape: float,
    columns: Floats,
    bounds: Ints,
    matrices: Floats,
    density: Floats,
) -> None:
    """Fill in G, and the rows a, b and c of the log density of a rise u in each absorber."""
    density.fill(0.0)
    matrices.fill(0.0)
    for group in range(len(bounds) - 1):
        start, stop, at = max(bounds[group], 0), bounds[group + 1], group * ABREAST
        if not counts[start * ABREAST]:  # an error
            for chain in range(ABREAST):
                matrices[at + chain, group] = 1
                density[1, at + chain] = values[start * ABREAST + chain] * ERROR_STRIDE
                density[2, at + chain] = ERROR_STRIDE**2 / 2
            continue
        _weighted_sums(values, columns, start, stop, matrices, at)
        a = b = c = d = cells = 0.0
        for row in range(start, stop):
            a, b = a + values[row * ABREAST], b + values[row * ABREAST + 1]
            c, d = c + values[row * ABREAST + 2], d + values[row * ABREAST + 3]
            cells += counts[row * ABREAST]
        for chain, each in enumerate((a, b, c, d)):
            density[0, at + chain], density[1, at + chain] = cells * cell_shape - 1, each


@subroutine
def invert(matrices: Floats, lone: int) -> None:
    """Invert each chain's G in place, by Gauss-Jordan elimination.

    G is the identity at the centre of the distribution, so it needs no pivoting.
    """
    (rows, width), first = matrices.shape, max(lone, 0) * ABREAST
    factors = np.empty(rows)
    for pivot in range(first):
        step = pivot // ABREAST
        scale = matrices[pivot, step] = 1 / matrices[pivot, step]
        for row in range(first + pivot % ABREAST, rows, ABREAST):
            matrices[np.uint64(row), step] *= -scale
    for step in range(first // ABREAST, rows // ABREAST):
        for row in range(first, rows):
            factors[row] = matrices[row, step]
        for pivot in range(step * ABREAST, (step + 1) * ABREAST):
            scale = 1 / factors[pivot]
            matrices[pivot, step] += 1  # so that the update also leaves the inverse's column
            for lane in range(0, width, LANES):
                pivot_row = load(matrices, pivot * width + lane) * scale
                for row in range(first + pivot % ABREAST, rows, ABREAST):
                    place, factor = row * width + lane, factors[np.uint64(row)]
                    store(matrices, place, load(matrices, place) - factor * pivot_row)
                store(matrices, pivot * width + lane, pivot_row)
            matrices[pivot, step] = scale


@subroutine
def find_loadings(
    columns: Floats, rows: int, inverses: Floats, lone: int, scratch: Floats, loadings: Floats
) -> None:
    """`columns[:rows] @ G⁻¹` in single precision, with the chains side by side.

    `scratch` takes the rows of G⁻¹ in that form, and last the diagonal of its `lone` rows.
    """
    rank, width, span = len(scratch) - 1, columns.shape[1], loadings.shape[1]
    for k in range(max(lone, 0), rank):
        for group in range(rank):
            for chain in range(ABREAST):
                scratch[k, group * ABREAST + chain] = inverses[k * ABREAST + chain, group]
    left, product = columns.reshape(-1)[lone:], loadings[: max(rows, TILE_ROWS)]
    if HAS_AVX512:
        multiply_in_tiles(left, width, 1, scratch[lone:rank], product, False)
    else:
        _multiply_in_small_tiles(left, width, scratch[lone:rank], product)
    for index in range(span):
        scratch[rank, index] = inverses[index, index // ABREAST] if index < lone * ABREAST else 0
    for row in range(rows):
        for lane in range(0, lone * ABREAST, LANES):
            own, at = repeated(load(columns, row * width + lane // ABREAST)), row * span + lane
            store(loadings, at, load(loadings, at) + own * load(scratch, rank * span + lane))


@subroutine
def _multiply_in_small_tiles(left: Floats, row_step: int, right: Floats, out: Floats) -> None:
    """Four rows at a time, for processors with fewer and narrower registers."""
    rows, width = out.shape
    for start in range(0, rows, 4):
        row = max(min(start, rows - 4), 0)  # the last tile overlaps the one before
        for lane in range(0, width, LANES):
            a = b = c = d = filled(np.float32(0))
            for k in range(len(right)):
                x, at = load(right, k * width + lane), row * row_step + k
                a, b = a + left[np.uint64(at)] * x, b + left[np.uint64(at + row_step)] * x
                c = c + left[np.uint64(at + 2 * row_step)] * x
                d = d + left[np.uint64(at + 3 * row_step)] * x
            for offset, sums in enumerate((a, b, c, d)):
                store(out, (row + offset) * width + lane, sums)


@subroutine
def absorb(
    before: Floats, values: Floats, counts: Floats, columns: Floats, bounds: Ints, inverses: Floats
) -> None:
    """Scale the absorbers to suit the redrawn `values`: in double precision, so nothing drifts."""
    rank, width = len(bounds) - 1, columns.shape[1]
    changes = np.empty(bounds[0] * ABREAST)
    moved, falls = np.empty((ABREAST, width)), np.empty((ABREAST, width))
    for index in range(len(changes)):
        changes[index] = values[index] - before[index]
    zero = len(changes) * 0  # not a literal, for which numba would compile a second copy
    _weighted_sums(changes, columns, zero, bounds[0], moved, zero)
    for chain in range(ABREAST):
        for lane in range(0, width, LANES):
            fall = filled(0.0)
            for k in range(rank):
                fall = fall + moved[chain, k] * load(inverses, (k * ABREAST + chain) * width + lane)
            store(falls, chain * width + lane, fall)
    for group in range(rank):
        for row in range(max(bounds[group], 0), bounds[group + 1]):
            for chain in range(ABREAST):
                index = row * ABREAST + chain
                extent = before[index] if counts[index] else ERROR_STRIDE
                values[index] = before[index] - falls[chain, group] * extent
    for chain in range(ABREAST):
        for group in range(rank):
            if not falls[chain, group] < 1:  # rounding let the sweep cross the boundary: drop it
                for index in range(chain, len(values), ABREAST):
                    values[index] = before[index]

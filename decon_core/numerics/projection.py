"""The nearest non-negative point that fits the data, by Newton's method on the dual.

The problem is to minimise `|x − start|² + (B x − b)ᵀ C⁻¹ (B x − b)` over x ≥ 0. Its solution is
`x = max(start + Bᵀλ, 0)`, where λ minimises `|x|² / 2 + λᵀCλ / 2 − bᵀλ`. That is convex and
piecewise quadratic, so Newton steps with exact line searches end at the minimum. A ridge added to
C, shrinking with the misfit, keeps the steps stable when few cells are positive and C is 0.
"""

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.numerics.accelerate import kernel, subroutine
from decon_core.numerics.factorisations import solve_in_tiles
from decon_core.numerics.lanes import LANES, filled, load, store
from decon_core.numerics.linalg import apply
from decon_core.numerics.tiles import TILE_ROWS, apply_to_each, padded, subtract_products

# For B with orthonormal rows, or rows of that order.
FIRST_RIDGE = 1e-2
_LAST_RIDGE = 1e-13
_RIDGE_PER_MISFIT = 1e-9  # λ grows as misfit / ridge, and x must not drown in its rounding
_TOLERANCE = 1e-13
_MOST_STEPS = 10_000
_FEW_CELLS = 10
_SAFE_PIVOT = 1e-4

_BLURRED = (1e-10, 1e-4)  # misfits: a smaller one is harmless, and a larger one is the data's
_STRETCH = 1e4
_MOST_SHARPENINGS = 6


class Projector:
    """Projects under one matrix B. Genes are solved one by one, so blocks cannot change them."""

    def __init__(self, rows: Floats) -> None:
        self.rows = np.ascontiguousarray(rows)
        self.columns = np.ascontiguousarray(rows.T)
        self.gram = self.rows @ self.columns
        self._padded, self._padded_gram = (
            (padded(self.rows), padded(self.columns)),
            padded(self.gram),
        )
        self._exact = np.zeros_like(self.gram)

    def project(
        self,
        data: Floats,
        guess: Floats,
        softness: Floats | None = None,
        start: Floats | None = None,
    ) -> tuple[Floats, Bools]:
        """Each gene's x and whether it converged, from its b, first λ, C and start; None is 0."""
        points, duals = apply_to_each(self.columns, guess), guess.copy()
        if start is not None:
            points += start
        ridges = np.empty(len(data))
        for gene, (point, dual) in enumerate(zip(points, duals, strict=True)):
            soft = None if softness is None else softness[gene]
            ridges[gene] = self.refine(data[gene], soft, point, dual)
        if softness is None:
            misfits = ridges * np.linalg.norm(duals, axis=1) / np.linalg.norm(data, axis=1)
            for gene in np.flatnonzero(misfits > _BLURRED[0]).tolist():
                self.sharpen(data[gene : gene + 1], points[gene : gene + 1])
        return np.maximum(points, 0, out=points), ridges > 0

    def sharpen(self, data: Floats, points: Floats) -> None:
        """Remove, in place, the blur that the last ridge leaves in genes with few positive cells.

        Soft gates give many cells nearly equal columns. The problem is solved again for the cells
        that have been positive, in a basis that stretches the directions which they barely span.
        """
        misfits = self._misfit(data, points)
        for gene in np.flatnonzero((misfits > _BLURRED[0]) & (misfits < _BLURRED[1])):
            blurred, kept = points[gene].copy(), points[gene] > 0
            for _ in range(_MOST_SHARPENINGS):
                columns = self.columns[kept]
                gram = columns.T @ columns + _STRETCH**-2 * np.eye(len(self.gram))
                stretch = np.linalg.inv(np.linalg.cholesky(gram))
                part, dual = blurred[kept], np.zeros(len(gram))
                Projector(stretch @ columns.T).refine(stretch @ data[gene], None, part, dual)
                point = blurred + dual @ stretch @ self.rows
                point[kept] = part
                if (misfit := self._misfit(data[gene], point * kept)) < 2 * misfits[gene]:
                    points[gene], misfits[gene] = point * kept, misfit
                if not (point[~kept] > 0).any():
                    break
                kept |= point > 0

    def _misfit(self, data: Floats, points: Floats) -> Floats:
        missed = apply(self.rows, np.maximum(points, 0)) - data
        return np.linalg.norm(missed, axis=-1) / np.linalg.norm(data, axis=-1)

    def refine(
        self,
        data: Floats,
        softness: Floats | None,
        point: Floats,
        dual: Floats,
        ridge: float = FIRST_RIDGE,
    ) -> float:
        """Improve one gene's `dual` λ and `point`, `start + Bᵀλ`, in place.

        Returns the last ridge, from which a nearby problem can start, or 0 if it did not converge.
        """
        softness = self._exact if softness is None else softness
        # Made here, since each kind of array that a kernel makes adds to its time to compile.
        gram, counted = self._padded_gram.copy(), np.ones(len(point), bool)
        crossed = np.zeros(len(point) + TILE_ROWS, np.uint32)
        rows, columns = self._padded
        return _newton(rows, columns, gram, counted, crossed, data, softness, point, dual, ridge)


@kernel
def _newton(
    rows: Floats,
    columns: Floats,
    gram: Floats,
    counted: Bools,
    crossings: Ints,
    data: Floats,
    softness: Floats,
    point: Floats,
    dual: Floats,
    ridge: float,
) -> float:
    size, cells, width = len(rows), len(columns), columns.shape[1]
    by_cell, by_row = np.empty((2, rows.shape[1])), np.empty((2, width))
    positive, change, gradient, step = by_cell[0], by_cell[1], by_row[0], by_row[1]
    factor = np.empty((size, width))
    tile, signed = np.empty((TILE_ROWS, width)), np.empty((TILE_ROWS, width))
    data_norm = np.sqrt(_inner(data, data))
    settled = False  # whether the minimum for this ridge has been reached
    for _ in range(_MOST_STEPS):
        for cell in range(cells):
            positive[cell] = max(point[cell], 0.0)
        _combine(positive, columns, gradient)
        misfit = unsolved = 0.0
        for row in range(size):
            gradient[row] = data[row] - gradient[row] - _inner(softness[row], dual)
            misfit += gradient[row] ** 2
            unsolved += (gradient[row] - ridge * dual[row]) ** 2
        misfit, unsolved = np.sqrt(misfit) / data_norm, np.sqrt(unsolved) / data_norm
        last_ridge = max(_LAST_RIDGE, _RIDGE_PER_MISFIT * misfit)
        settled = settled or unsolved < _TOLERANCE
        if not misfit > _TOLERANCE or (settled and ridge <= 2 * last_ridge):
            return min(ridge, last_ridge)
        lowered = ridge / 100 if settled or unsolved < misfit / 10 else ridge
        ridge = min(ridge, max(min(lowered, misfit**2 / 10), last_ridge))
        for row in range(size):
            gradient[row] -= ridge * dual[row]

        _update_gram(gram, counted, point, columns, crossings, tile, signed)
        for row in range(size):
            for lane in range(row * width, row * width + row + 1, LANES):
                store(factor, lane, load(gram, lane))
            for column in range(row + 1):
                factor[row, column] += softness[row, column]
            factor[row, row] += ridge
            step[row] = gradient[row]
        # Only rounding takes a pivot below the ridge.
        solve_in_tiles(factor, step, ridge, tile, signed)
        _combine(step, rows, change)
        curvature = descent = 0.0
        for row in range(size):
            curvature += step[row] * (_inner(softness[row], step) + ridge * step[row])
            descent += step[row] * gradient[row]
        length = _line_search(point, change, descent, curvature)
        crossed = 0
        for cell in range(cells):
            point[cell] += length * change[cell]
            crossed += (point[cell] >= 0) != counted[cell]
        for row in range(size):
            dual[row] += length * step[row]
        settled = crossed == 0 and length == 1
        weakest = 0.0
        for row in range(size):
            weakest = max(weakest, factor[row, row])
        if crossed <= _FEW_CELLS and length == 1 and 1 / weakest > _SAFE_PIVOT + 10 * ridge:
            # The end is near, and the matrix needs no help.
            if settled and ridge <= _LAST_RIDGE:
                return _LAST_RIDGE
            settled, ridge = False, _LAST_RIDGE
    return 0.0


@subroutine
def _combine(weights: Floats, matrix: Floats, found: Floats) -> None:
    """`weights @ matrix`, in two sums so that neither waits for the other."""
    count, width = matrix.shape
    for lane in range(0, width, LANES):
        even, odd = filled(0.0), count % 2 * weights[0] * load(matrix, lane)
        for row in range(count % 2, count, 2):
            even = even + weights[row] * load(matrix, row * width + lane)
            odd = odd + weights[row + 1] * load(matrix, (row + 1) * width + lane)
        store(found, lane, even + odd)


@subroutine
def _inner(left: Floats, right: Floats) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@subroutine
def _update_gram(
    gram: Floats,
    counted: Bools,
    point: Floats,
    columns: Floats,
    crossed: Ints,
    rows: Floats,
    signed: Floats,
) -> None:
    """Make `gram` the sum of outer products of the positive cells' columns, by the shorter way.

    Only its lower triangle is kept. The last three arguments are room to work in.
    """
    changed = positive = 0
    for cell in range(len(point)):
        positive += point[cell] >= 0
        changed += (point[cell] >= 0) != counted[cell]
    if positive <= 2 * changed:
        for at in range(0, gram.size, LANES):
            store(gram, at, filled(0.0))
        for cell in range(len(point)):
            counted[cell] = False
    count = 0
    for cell in range(len(point)):  # without a branch, which would be mispredicted
        crossed[np.uint64(count)] = cell
        count += (point[cell] >= 0) != counted[cell]
    width = columns.shape[1]
    for first in range(0, count, TILE_ROWS):
        for row in range(TILE_ROWS):
            cell, sign = int(crossed[first + row]), 0.0
            if first + row < count:
                sign, counted[cell] = 2.0 * counted[cell] - 1, not counted[cell]
            for lane in range(0, width, LANES):
                column = load(columns, cell * width + lane)
                store(rows, row * width + lane, column)
                store(signed, row * width + lane, sign * column)
        subtract_products(gram, rows, signed, np.int64(0))


@subroutine
def _line_search(point: Floats, change: Floats, descent: float, curvature: float) -> float:
    """The step length at which the dual's slope, piecewise linear and rising, is 0."""
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(60):
        slope, bend = length * curvature - descent, curvature
        for cell in range(len(point)):
            moved = point[cell] + length * change[cell]
            before = point[cell] if point[cell] > 0 else 0.0
            slope += ((moved if moved > 0 else 0.0) - before) * change[cell]
            bend += change[cell] ** 2 if moved > 0 else 0.0
        if abs(slope) <= descent / 20:
            break
        low, high = (length, high) if slope < 0 else (low, length)
        length -= slope / bend
        if not low < length < high:
            length = (low + high) / 2 if high < np.inf else 2 * low
    return length

"""Metropolis sweeps: each variable is offered a fresh draw, and the absorbers make room for it.

Offers come from the variable's own distribution, so only the absorbers enter the acceptance ratio.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.methods.mcmc.schedules import Schedule
from decon_core.methods.mcmc.target import Target
from decon_core.numerics.accelerate import kernel
from decon_core.numerics.lanes import LANES, aligned_zeros, filled, load, log, store, total

_NEARLY_ALL = 0.9
_MEDIAN = np.log(2)  # of the exponential distribution
_CROSSING = np.log(8)  # so seven offers in eight cross; all would lock cells in step
_ROWS = 8  # of a matrix product, taken at once

# An absorber's position is 1 at the start of a sweep and must stay positive. An error may take
# either sign, so its position counts in strides that it never travels.
_ERROR_STRIDE = 64.0


class Sweeper:
    """Draws from one target. The schedules take turns, two to a draw unless one redraws all.

    `kind` gives each cell's distinct column.
    """

    def __init__(self, target: Target, schedules: Sequence[Schedule], kind: Ints) -> None:
        self.target = target
        self.cells = len(kind)
        rank = target.columns.shape[1]
        width = rank + -rank % LANES
        columns = aligned_zeros(len(target.columns), width, np.float64)
        columns[:, :rank] = target.columns
        density = columns, rank, target.counts, target.cell_shape
        joined = Schedule(*map(np.concatenate, zip(*schedules, strict=True)))
        bounds = np.cumsum(
            [[0] * len(joined), *([*map(len, schedule)] for schedule in schedules)], axis=0
        )
        redrawn = min(len(schedule.redrawn) for schedule in schedules) / len(target.support)
        sweeps = 1 if redrawn > _NEARLY_ALL else 2
        singles = aligned_zeros(len(joined.redrawn) + _ROWS, width, np.float32)
        singles[:-_ROWS] = columns[joined.redrawn]
        self._fixed: tuple[Any, ...] = (*density, sweeps, bounds, *joined, singles)
        variable = np.full(len(kind), -1)
        variable[target.support] = np.arange(len(target.support))
        self._cells = np.argsort(variable[kind], kind="stable")[-target.counts.sum() :]

    def draw(
        self, values: Floats, draws: int, random: np.random.Generator, *, wild: bool = False
    ) -> Floats:
        """Advance `values` and return variables × draws. `wild` offers are overdispersed."""
        found = np.empty((draws, len(self.target.support)))
        _draw(values, wild, random, found, *self._fixed)
        return found.T.copy()

    def split(self, draws: Floats, random: np.random.Generator) -> Floats:
        """Expression, cells × draws: each variable shared out among its cells at random."""
        found, target = np.zeros((self.cells, draws.shape[1])), self.target
        _split(draws, target.unit, target.counts, target.cell_shape, self._cells, random, found)
        return found


@kernel
def _draw(
    values: Floats,
    wild: bool,
    random: np.random.Generator,
    found: Floats,
    columns: Floats,
    rank: int,
    counts: Ints,
    cell_shape: float,
    sweeps: int,
    bounds: Ints,
    all_members: Ints,
    all_absorbers: Ints,
    all_redrawn: Ints,
    all_visits: Ints,
    redrawn_columns: Floats,
) -> None:
    gammas, width = len(counts), columns.shape[1]
    inverse, density = aligned_zeros(width, width, np.float64), aligned_zeros(3, width, np.float32)
    loadings = aligned_zeros(len(values) + _ROWS, width, np.float32)
    for draw in range(len(found)):
        for sweep in range(sweeps * draw, sweeps * (draw + 1)):
            schedule = sweep % (len(bounds) - 1)
            start, stop = bounds[schedule], bounds[schedule + 1]
            members, absorber = all_members[start[0] : stop[0]], all_absorbers[start[1] : stop[1]]
            redrawn, visits = all_redrawn[start[2] : stop[2]], all_visits[start[3] : stop[3]]
            _describe(values, columns, counts, cell_shape, members, absorber, inverse, density)
            _invert(inverse, rank)
            _multiply(redrawn_columns[start[2] :], len(redrawn), inverse, rank, loadings)
            offers = _offers(counts, cell_shape, redrawn, visits, wild, random)
            if cell_shape == 1 and not wild:
                _oppose(offers[0], values, counts, redrawn, random)
            changes = _sweep(values, redrawn, visits, offers, loadings, density)
            # The absorbers are placed in double precision, so that the constraints do not drift.
            falls = _combine(_combine(changes, redrawn, columns), np.arange(width), inverse)
            _absorb(values, gammas, redrawn, changes, members, absorber, falls)
        for variable in range(gammas):
            found[draw, variable] = values[variable]


@kernel
def _gammas(count: int, shape: float, random: np.random.Generator) -> Floats:
    """At least `count` draws, in single precision. The shape is 1 or 1/2."""
    values = np.empty(count + -count % LANES, np.float32)
    if shape != 1:
        for index in range(count):
            values[index] = random.standard_normal() ** 2 / 2
        return values
    for index in range(len(values) // 2):  # a double has the bits for two uniform draws
        bits = np.int64(random.random() * 2.0**52)
        values[2 * index], values[2 * index + 1] = bits >> 26, bits & (1 << 26) - 1
    for lane in range(0, len(values), LANES):
        store(values, lane, 1e-8 - log((load(values, lane) + 0.5) * 2.0**-26))
    return values


@kernel
def _offers(
    counts: Ints,
    cell_shape: float,
    redrawn: Ints,
    visits: Ints,
    wild: bool,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """For each visit, the value offered, and the loss of log density that will be allowed."""
    needed = 0
    for row in visits:
        needed += counts[redrawn[row]] if redrawn[row] < len(counts) else 0
    offers, parts, used = np.empty(len(visits)), _gammas(needed, cell_shape, random), 0
    for index in range(len(visits)):
        variable = redrawn[visits[index]]
        if variable >= len(counts):
            offers[index] = random.standard_normal()
            continue
        offer, stop = np.float64(parts[used]), used + counts[variable]
        while (used := used + 1) < stop:
            offer += parts[used]
        offers[index] = offer**2 / (counts[variable] * cell_shape + 1) if wild else offer
    return offers, _gammas(len(visits), 1.0, random)


@kernel
def _in_half(draw: float, is_upper: bool) -> float:
    """An exponential draw made into one from above the median, or from below it."""
    return draw + _MEDIAN * (1.0 if is_upper else -np.floor(draw / _MEDIAN))


@kernel
def _oppose(
    offers: Floats, values: Floats, counts: Ints, redrawn: Ints, random: np.random.Generator
) -> None:
    """Move most first offers to exponential variables across the median from the present value.

    Both halves have equal mass, so the offer stays reversible; and successive draws become
    negatively correlated, so their mean settles sooner.
    """
    chances = _gammas(len(redrawn), 1.0, random)
    for row in range(len(redrawn)):
        variable = np.uint64(redrawn[row])
        if variable < len(counts) and counts[variable] == 1:
            is_upper = (values[variable] < _MEDIAN) == (chances[row] < _CROSSING)
            offers[row] = _in_half(offers[row], is_upper)


@kernel
def _fill_with_series(series: Floats, shape: float, random: np.random.Generator) -> None:
    """Gamma draws, which if exponential mostly alternate about their median."""
    count = len(series)
    draws = _gammas(2 * count if shape == 1 else count, shape, random)
    is_upper = random.random() < 0.5
    for index in range(count):
        series[index] = draws[index]
        if shape == 1:
            is_upper ^= draws[count + index] < _CROSSING
            series[index] = _in_half(series[index], is_upper)


@kernel
def _split(
    draws: Floats,
    unit: Floats,
    counts: Ints,
    cell_shape: float,
    cells: Ints,
    random: np.random.Generator,
    found: Floats,
) -> None:
    count, first = draws.shape[1], 0
    totals = np.empty(count)
    for variable in range(len(counts)):
        stop = first + counts[variable]
        totals.fill(0.0)
        for index in range(first, stop):
            shares = found[cells[index]]
            if counts[variable] > 1:
                _fill_with_series(shares, cell_shape, random)
            else:
                shares.fill(1.0)
            for draw in range(count):
                totals[draw] += shares[draw]
        for index in range(first, stop):
            shares = found[cells[index]]
            for draw in range(count):
                shares[draw] *= draws[variable, draw] * unit[variable] / totals[draw]
        first = stop


@kernel
def _describe(
    values: Floats,
    columns: Floats,
    counts: Ints,
    cell_shape: float,
    members: Ints,
    absorber: Ints,
    absorber_columns: Floats,
    density: Floats,
) -> None:
    """Fill in each absorber's column and `density`: at position s, `a log s − b s − c s²`."""
    width = columns.shape[1]
    absorber_columns.fill(0.0)
    density.fill(0.0)
    for index in range(len(members)):
        member, group = members[index], absorber[index]
        if member < len(counts):
            extent = values[member]
            density[0, group] += counts[member] * cell_shape
            density[1, group] += extent
        else:
            extent = _ERROR_STRIDE
            density[1, group], density[2, group] = (values[member] - extent) * extent, extent**2 / 2
        for lane in range(0, width, LANES):
            place, column = group * width + lane, load(columns, member * width + lane)
            store(absorber_columns, place, load(absorber_columns, place) + extent * column)
    for group in range(density.shape[1]):
        if density[0, group] > 0:
            density[0, group] -= 1


@kernel
def _sweep(
    values: Floats,
    redrawn: Ints,
    visits: Ints,
    offers: tuple[Floats, Floats],
    loadings: Floats,
    density: Floats,
) -> Floats:
    """Accept or refuse each offer in turn, and return the change in each redrawn variable.

    A unit rise in a redrawn variable lowers the absorbers' positions by its row of `loadings`.
    """
    width, (offered, allowed) = loadings.shape[1], offers
    changes, present = np.zeros(len(redrawn)), np.float32(0)
    positions = aligned_zeros(2, width, np.float32)
    position, proposed = positions[0], positions[1]
    position.fill(1.0)
    for index in range(len(visits)):
        row = np.uint64(visits[index])  # unsigned indices spare numba's test for negative ones
        change = offered[index] - values[np.uint64(redrawn[row])]
        fall, terms = np.float32(changes[row] - change), filled(np.float32(0))
        for lane in range(0, width, LANES):
            moved = load(position, lane) + fall * load(loadings, visits[index] * width + lane)
            store(proposed, lane, moved)
            slope = load(density, width + lane) + load(density, 2 * width + lane) * (moved + 1.0)
            terms = terms + load(density, lane) * log(moved) - (moved - 1.0) * slope
        log_density = total(terms)  # NaN if a position is not positive
        if log_density > present - allowed[index]:
            changes[row], present = change, log_density
            for lane in range(0, width, LANES):
                store(position, lane, load(proposed, lane))
    return changes


@kernel
def _absorb(
    values: Floats,
    gammas: int,
    redrawn: Ints,
    changes: Floats,
    members: Ints,
    absorber: Ints,
    falls: Floats,
) -> None:
    for fall in falls:
        if not fall < 1:  # rounding let a sweep cross the boundary: drop it
            return
    for row in range(len(redrawn)):
        values[redrawn[row]] += changes[row]
    for index in range(len(members)):
        member = members[index]
        extent = values[member] if member < gammas else _ERROR_STRIDE
        values[member] -= falls[absorber[index]] * extent


@kernel
def _combine(weights: Floats, rows: Ints, matrix: Floats) -> Floats:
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
def _multiply(left: Floats, rows: int, right: Floats, rank: int, product: Floats) -> None:
    """`left[:rows] @ right` in single precision, and up to `_ROWS` rows more."""
    width = right.shape[1]
    singles = aligned_zeros(rank, width, np.float32)
    for i in range(rank):
        for k in range(width):
            singles[i, k] = right[i, k]
    for row in range(0, rows, _ROWS):
        part = left[row : row + _ROWS]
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


@kernel
def _invert(matrix: Floats, rank: int) -> None:
    """Gauss-Jordan elimination of the leading block, in place. LAPACK is slower at this size."""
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

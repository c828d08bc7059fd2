"""Metropolis sweeps: each variable is offered a fresh draw, and the absorbers make room for it.

Offers come from the variable's own distribution, so only the absorbers enter the acceptance ratio.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  numba's BLAS: loaded now, so that thread limits reach it

from decon_core.arrays import Floats, Ints
from decon_core.methods.mcmc.schedules import Schedule
from decon_core.methods.mcmc.target import Target
from decon_core.numerics.accelerate import kernel

_NEARLY_ALL = 0.9
_LANES = 16  # constraints are padded to a multiple of this, so that loops over them vectorise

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
        columns = np.pad(target.columns, ((0, 0), (0, -rank % _LANES)))
        density = columns, rank, target.counts, target.cell_shape
        joined = Schedule(*map(np.concatenate, zip(*schedules, strict=True)))
        bounds = np.cumsum(
            [[0] * len(joined), *([*map(len, schedule)] for schedule in schedules)], axis=0
        )
        redrawn = min(len(schedule.redrawn) for schedule in schedules) / len(target.support)
        sweeps = 1 if redrawn > _NEARLY_ALL else 2
        redrawn_columns = columns[joined.redrawn].astype(np.float32)
        self._fixed: tuple[Any, ...] = (*density, sweeps, bounds, *joined, redrawn_columns)
        variable = np.full(len(kind), -1)
        variable[target.support] = np.arange(len(target.support))
        self._cells = np.argsort(variable[kind], kind="stable")[-target.counts.sum() :]

    def draw(
        self, values: Floats, draws: int, random: np.random.Generator, *, wild: bool = False
    ) -> Floats:
        """Advance `values` and return variables × draws. `wild` offers are spread too widely."""
        found = np.empty((len(self.target.support), draws))
        _draw(values, wild, random, found, *self._fixed)
        return found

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
    inverse, density = np.empty((width, width)), np.empty((3, width), np.float32)
    for draw in range(found.shape[1]):
        for sweep in range(sweeps * draw, sweeps * (draw + 1)):
            schedule = sweep % (len(bounds) - 1)
            start, stop = bounds[schedule], bounds[schedule + 1]
            members, absorber = all_members[start[0] : stop[0]], all_absorbers[start[1] : stop[1]]
            redrawn, visits = all_redrawn[start[2] : stop[2]], all_visits[start[3] : stop[3]]
            _describe(values, columns, counts, cell_shape, members, absorber, inverse, density)
            _invert(inverse, rank)
            loadings = np.dot(redrawn_columns[start[2] : stop[2]], inverse.astype(np.float32))
            offers = _offers(counts, cell_shape, redrawn, visits, wild, random)
            changes = _sweep(values, redrawn, visits, offers, loadings, density)
            # The absorbers are placed in double precision, so that the constraints do not drift.
            falls = np.dot(np.dot(changes, columns), inverse)
            _absorb(values, gammas, changes, members, absorber, falls)
        for variable in range(gammas):
            found[variable, draw] = values[variable]


@kernel
def _fill_with_gammas(values: Floats, shape: float, random: np.random.Generator) -> None:
    """The shape is 1 or 1/2."""
    if shape == 1:
        for index in range(len(values)):
            values[index] = random.standard_exponential()
    else:
        for index in range(len(values)):
            values[index] = random.standard_normal() ** 2 / 2


@kernel
def _offers(
    counts: Ints,
    cell_shape: float,
    redrawn: Ints,
    visits: Ints,
    wild: bool,
    random: np.random.Generator,
) -> Floats:
    """For each visit, the value offered, and the loss of log density that will be allowed."""
    needed = 0
    for row in visits:
        needed += counts[redrawn[row]] if redrawn[row] < len(counts) else 0
    offers, parts, used = np.empty((2, len(visits))), np.empty(needed), 0
    _fill_with_gammas(parts, cell_shape, random)
    _fill_with_gammas(offers[1], 1.0, random)
    for index in range(len(visits)):
        variable, offer = redrawn[visits[index]], 0.0
        if variable >= len(counts):
            offers[0, index] = random.standard_normal()
            continue
        for _ in range(counts[variable]):
            offer += parts[used]
            used += 1
        offers[0, index] = offer**2 / (counts[variable] * cell_shape + 1) if wild else offer
    return offers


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
                _fill_with_gammas(shares, cell_shape, random)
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
        for k in range(columns.shape[1]):
            absorber_columns[group, k] += extent * columns[member, k]
    for group in range(density.shape[1]):
        if density[0, group] > 0:
            density[0, group] -= 1


@kernel
def _sweep(
    values: Floats, redrawn: Ints, visits: Ints, offers: Floats, loadings: Floats, density: Floats
) -> Floats:
    """Accept or refuse each offer in turn, and return the change in every variable.

    A unit rise in a redrawn variable lowers the absorbers' positions by its row of `loadings`.
    """
    width = loadings.shape[1]
    changes, position = np.zeros(len(values)), np.ones(width, np.float32)
    for index in range(len(visits)):
        row = visits[index]
        variable = redrawn[row]
        change = offers[0, index] - values[variable]
        fall = np.float32(changes[variable] - change)
        # log(new / old) is 2 atanh(v), and four terms of its series settle nearly every offer.
        logs = rest = doubt = np.float32(0)
        for k in range(width):
            shift = fall * loadings[row, k]
            both = position[k] + position[k] + shift
            v = shift / both
            square = v * v
            fourth = square * square
            series = np.float32(2) + square * np.float32(2 / 3)
            series += fourth * (np.float32(2 / 5) + square * np.float32(2 / 7))
            logs += density[0, k] * v * series
            rest += shift * (density[1, k] + density[2, k] * both)
            doubt += (density[0, k] + np.float32(1.5)) * fourth * fourth
        needed = rest - offers[1, index]
        # A small doubt bounds the series' error, and keeps |v| < 1, so positions stay positive.
        if not (doubt < 0.5 and abs(logs - needed) > 1.5 * doubt):
            outside = np.float32(0)
            for k in range(width):
                outside += np.float32(position[k] + fall * loadings[row, k] <= 0)
            if outside > 0:
                continue
            logs = np.float32(0)
            for k in range(width):
                if density[0, k] != 0:
                    logs += density[0, k] * np.log(
                        np.float32(1) + fall * loadings[row, k] / position[k]
                    )
        if logs > needed:
            changes[variable] = change
            for k in range(width):
                position[k] += fall * loadings[row, k]
    return changes


@kernel
def _absorb(
    values: Floats, gammas: int, changes: Floats, members: Ints, absorber: Ints, falls: Floats
) -> None:
    for fall in falls:
        if not fall < 1:  # rounding let a sweep cross the boundary: drop it
            return
    for variable in range(len(values)):
        values[variable] += changes[variable]
    for index in range(len(members)):
        member = members[index]
        extent = values[member] if member < gammas else _ERROR_STRIDE
        values[member] -= falls[absorber[index]] * extent


@kernel
def _invert(matrix: Floats, rank: int) -> None:
    """Gauss-Jordan elimination of the leading block, in place. LAPACK is slower at this size."""
    width = len(matrix)
    swapped, row = np.empty(rank, np.int64), np.empty(width)
    for step in range(rank):
        best = step
        for i in range(step + 1, rank):
            if abs(matrix[i, step]) > abs(matrix[best, step]):
                best = i
        swapped[step], scale = best, 1 / matrix[best, step]
        for k in range(width):
            row[k] = matrix[best, k] * scale
        for k in range(width):
            matrix[best, k] = matrix[step, k]
        for i in range(rank):
            factor = matrix[i, step]
            for k in range(width):
                matrix[i, k] -= factor * row[k]
            matrix[i, step] = -factor * scale
        for k in range(width):
            matrix[step, k] = row[k]
        matrix[step, step] = scale
    for step in range(rank - 1, -1, -1):
        for i in range(rank):
            matrix[i, step], matrix[i, swapped[step]] = matrix[i, swapped[step]], matrix[i, step]

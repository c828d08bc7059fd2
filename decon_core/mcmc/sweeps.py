"""Metropolis sweeps: each variable is offered a fresh draw, and the absorbers make room for it.

Offers come from the variable's own law, so only the absorbers enter the acceptance ratio.
"""

from collections.abc import Sequence

import numpy as np
import scipy.linalg  # noqa: F401  numba's BLAS: loaded now, so that thread limits reach it

from decon_core.accelerate import kernel
from decon_core.arrays import Floats, Ints
from decon_core.mcmc.plans import Plan
from decon_core.mcmc.target import Target

_LANES = 16  # constraints are padded to a multiple of this, so that loops over them vectorise

# An absorber's position is 1 at the start of a sweep and must stay positive. An error may take
# either sign, so its position counts in strides that it never travels.
_ERROR_STRIDE = 64.0


class Sweeper:
    """Draws from one target. A draw is the sweeps of two plans, and the plans come round in turn.

    `kind` gives each cell's distinct column.
    """

    def __init__(self, target: Target, plans: Sequence[Plan], kind: Ints) -> None:
        self.target = target
        self.cells = len(kind)
        rank = target.columns.shape[1]
        columns = np.pad(target.columns, ((0, 0), (0, -rank % _LANES)))
        self._law = columns, rank, target.counts, target.cell_shape
        members, absorber, visits = (np.concatenate(parts) for parts in zip(*plans, strict=True))
        bounds = np.cumsum([(0, 0), *((len(p.members), len(p.visits)) for p in plans)], axis=0)
        self._plans = bounds, members, absorber, visits, columns[visits].astype(np.float32)
        variable = np.full(len(kind), -1)
        variable[target.support] = np.arange(len(target.support))
        self._cells = np.argsort(variable[kind], kind="stable")[-target.counts.sum() :]

    def draw(
        self, values: Floats, draws: int, random: np.random.Generator, *, wild: bool = False
    ) -> Floats:
        """Advance `values` and return draws × cells. `wild` offers are too widely spread."""
        found = np.zeros((draws, self.cells))
        unit = self.target.unit
        _draw(values, *self._law, *self._plans, unit, self._cells, wild, random, found)
        return found


@kernel
def _draw(
    values: Floats,
    columns: Floats,
    rank: int,
    counts: Ints,
    cell_shape: float,
    bounds: Ints,
    members: Ints,
    absorber: Ints,
    visits: Ints,
    visited_columns: Floats,
    unit: Floats,
    cells: Ints,
    wild: bool,
    random: np.random.Generator,
    found: Floats,
) -> None:
    gammas, width = len(counts), columns.shape[1]
    offers, allowances = np.empty(len(visits)), np.empty(len(visits))
    inverse, law = np.empty((width, width)), np.empty((3, width), np.float32)
    for draw in range(len(found)):
        for half in range(2):
            plan = (2 * draw + half) % (len(bounds) - 1)
            group = slice(bounds[plan, 0], bounds[plan + 1, 0])
            visit = slice(bounds[plan, 1], bounds[plan + 1, 1])
            for index, variable in enumerate(visits[visit]):
                allowances[index] = random.standard_exponential()
                if variable >= gammas:
                    offers[index] = random.standard_normal()
                    continue
                offer = 0.0
                for _ in range(counts[variable]):
                    offer += _gamma(cell_shape, random)
                offers[index] = offer**2 / (counts[variable] * cell_shape + 1) if wild else offer
            _describe(
                values, columns, counts, cell_shape, members[group], absorber[group], inverse, law
            )
            _invert(inverse, rank)
            pulls = np.dot(visited_columns[visit], inverse.astype(np.float32))
            changes = _sweep(values, visits[visit], offers, allowances, pulls, law)
            # The absorbers are placed in double precision, so that the constraints do not drift.
            shifts = np.dot(np.dot(changes, columns), inverse)
            _absorb(values, gammas, changes, members[group], absorber[group], shifts)

        first = 0
        for variable in range(gammas):
            stop, total = first + counts[variable], 0.0
            for cell in range(first, stop):
                share = _gamma(cell_shape, random) if counts[variable] > 1 else 1.0
                found[draw, cells[cell]] = share
                total += share
            for cell in range(first, stop):
                found[draw, cells[cell]] *= values[variable] * unit[variable] / total
            first = stop


@kernel
def _gamma(shape: float, random: np.random.Generator) -> float:
    """A gamma draw of shape 1 or 1/2."""
    return random.standard_exponential() if shape == 1 else random.standard_normal() ** 2 / 2


@kernel
def _describe(
    values: Floats,
    columns: Floats,
    counts: Ints,
    cell_shape: float,
    members: Ints,
    absorber: Ints,
    absorber_columns: Floats,
    law: Floats,
) -> None:
    """Fill in each absorber's column and `law`: at position s, `a log s − b s − c s²`."""
    absorber_columns.fill(0.0)
    law.fill(0.0)
    for index in range(len(members)):
        member, group = members[index], absorber[index]
        if member < len(counts):
            extent = values[member]
            law[0, group] += counts[member] * cell_shape - (index == group)
            law[1, group] += extent
        else:
            extent = _ERROR_STRIDE
            law[1, group], law[2, group] = (values[member] - extent) * extent, extent**2 / 2
        for k in range(columns.shape[1]):
            absorber_columns[group, k] += extent * columns[member, k]


@kernel
def _sweep(
    values: Floats, visits: Ints, offers: Floats, allowances: Floats, pulls: Floats, law: Floats
) -> Floats:
    """Accept or refuse each offer in turn, and return the change in every variable.

    A unit rise in a visited variable lowers the absorbers' positions by its row of `pulls`.
    """
    width = pulls.shape[1]
    changes, position = np.zeros(len(values)), np.ones(width, np.float32)
    for index in range(len(visits)):
        variable = visits[index]
        change = offers[index] - values[variable]
        fall = np.float32(changes[variable] - change)
        # log(new / old) is 2 atanh(v), and three terms of its series settle nearly every offer.
        logs = rest = doubt = np.float32(0)
        for k in range(width):
            shift = fall * pulls[index, k]
            both = position[k] + position[k] + shift
            v = shift / both
            square = v * v
            series = np.float32(2) + square * (np.float32(2 / 3) + square * np.float32(2 / 5))
            logs += law[0, k] * v * series
            rest += shift * (law[1, k] + law[2, k] * both)
            doubt += (law[0, k] + np.float32(1.5)) * square * square * square
        needed = rest - allowances[index]
        # A small doubt bounds the series' error, and keeps |v| < 1, so positions stay positive.
        if not (doubt < 0.5 and abs(logs - needed) > 1.5 * doubt):
            outside = np.float32(0)
            for k in range(width):
                outside += np.float32(position[k] + fall * pulls[index, k] <= 0)
            if outside > 0:
                continue
            logs = np.float32(0)
            for k in range(width):
                if law[0, k] != 0:
                    logs += law[0, k] * np.log(np.float32(1) + fall * pulls[index, k] / position[k])
        if logs > needed:
            changes[variable] = change
            for k in range(width):
                position[k] += fall * pulls[index, k]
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

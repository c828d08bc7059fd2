"""Metropolis-within-Gibbs sweeps over independent variables z under the constraints `B z = b`.

Each constraint has a basic variable, its absorber: the common scale s of a group of variables. With
G the absorbers' columns, a change δ in another variable j moves them by `Δs = −G⁻¹ Bⱼ δ`. The
proposal (an offer) is drawn from j's own distribution, so the acceptance ratio is the absorbers'
alone: `p(s + Δs) / p(s)`, where `log p(s) = Σ (a log s − b s − c s²)`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.methods.mcmc.proposals import make_antithetic, propose, split_among_cells
from decon_core.methods.mcmc.schedules import Schedule
from decon_core.methods.mcmc.target import Target
from decon_core.numerics.accelerate import kernel
from decon_core.numerics.factorisations import gauss_jordan_invert
from decon_core.numerics.lanes import LANES, aligned_zeros, filled, load, log, store, total
from decon_core.numerics.products import ROWS_AT_ONCE, combine_rows, multiply

_NEARLY_ALL = 0.9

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
        singles = aligned_zeros(len(joined.redrawn) + ROWS_AT_ONCE, width, np.float32)
        singles[:-ROWS_AT_ONCE] = columns[joined.redrawn]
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
        split_among_cells(
            draws, target.unit, target.counts, target.cell_shape, self._cells, random, found
        )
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
    loadings = aligned_zeros(len(values) + ROWS_AT_ONCE, width, np.float32)
    for draw in range(len(found)):
        for sweep in range(sweeps * draw, sweeps * (draw + 1)):
            schedule = sweep % (len(bounds) - 1)
            start, stop = bounds[schedule], bounds[schedule + 1]
            members, absorber = all_members[start[0] : stop[0]], all_absorbers[start[1] : stop[1]]
            redrawn, visits = all_redrawn[start[2] : stop[2]], all_visits[start[3] : stop[3]]
            _describe(values, columns, counts, cell_shape, members, absorber, inverse, density)
            gauss_jordan_invert(inverse, rank)
            multiply(redrawn_columns[start[2] :], len(redrawn), inverse, rank, loadings)
            offers = propose(counts, cell_shape, redrawn, visits, wild, random)
            if cell_shape == 1 and not wild:
                make_antithetic(offers[0], values, counts, redrawn, random)
            changes = _sweep(values, redrawn, visits, offers, loadings, density)
            # The absorbers are placed in double precision, so that the constraints do not drift.
            falls = combine_rows(combine_rows(changes, redrawn, columns), np.arange(width), inverse)
            _absorb(values, gammas, redrawn, changes, members, absorber, falls)
        for variable in range(gammas):
            found[draw, variable] = values[variable]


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

"""Metropolis-within-Gibbs sweeps over independent variables z under the constraints `B z = b`.

Each constraint has a basic variable, its absorber: the common scale 1 + u of a group of variables.
With G the absorbers' columns, a change δ in another variable j moves them by `Δu = −G⁻¹ Bⱼ δ`. The
proposal (an offer) is drawn from j's own distribution, so the acceptance ratio is the absorbers'
alone: `p(u + Δu) / p(u)`, where `log p(u) = Σ (a log(1 + u) − b u − c u²)`.

Each test in a chain must wait for the one before, which would leave the processor mostly idle. So
`ABREAST` independent chains take each step together, and flat arrays hold them side by side.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.methods.mcmc.absorbers import absorb, describe, find_loadings, invert
from decon_core.methods.mcmc.proposals import ABREAST, choose_halves, propose, split_among_cells
from decon_core.methods.mcmc.schedules import Schedule
from decon_core.methods.mcmc.streams import gammas
from decon_core.methods.mcmc.target import Target
from decon_core.numerics.accelerate import kernel, subroutine
from decon_core.numerics.lanes import LANES, filled, folded, load, log, store, tiled, where_above
from decon_core.numerics.tiles import TILE_ROWS, padded

_NEARLY_ALL = 0.9

# In the first rounds, the chance that an offer crosses the median. If all first offers did, cells
# would be locked in step. The next two keep what the first has won; later ones are independent.
_CROSSING = (7 / 8, 0.0, 0.0)


class Sweeper:
    """Draws from one target. The schedules take turns, two to a draw unless one redraws all.

    `kind` gives each cell's distinct column.
    """

    def __init__(self, target: Target, schedules: Sequence[Schedule], kind: Ints) -> None:
        self.target = target
        self.cells = len(kind)
        variables, rank = target.columns.shape
        orders, bounds, rounds, stacked = map(np.array, zip(*schedules, strict=True))
        stacked, counts = stacked.reshape(-1, rank), target.cells_in[orders]
        redrawn, side_by_side = bounds[:, 0], np.empty((0, rank * ABREAST))
        self._fixed: tuple[Any, ...] = (
            np.repeat(target.start, ABREAST),
            target.cell_shape,
            1 if redrawn.min() > _NEARLY_ALL * len(target.support) else 2,
            orders,
            bounds,
            rounds,
            np.repeat(counts.astype(np.float32), ABREAST, axis=1),
            np.array([np.repeat(np.arange(variables), each) for each in (counts - 1).clip(0)]),
            padded(stacked),
            padded(stacked, np.float32, len(stacked) + TILE_ROWS),
        )
        heights = max(redrawn.max(), TILE_ROWS), rank + 1, 3, 2
        self._scratch = (
            padded(np.zeros((rank * ABREAST, rank))),
            *(padded(side_by_side, np.float32, rows) for rows in heights),
        )
        variable = np.full(len(kind), -1)
        variable[target.support] = np.arange(len(target.support))
        self._cells = np.argsort(variable[kind], kind="stable")[-target.counts.sum() :]

    def draw(self, values: Floats, draws: int, stream: Ints, *, wild: bool = False) -> Floats:
        """Advance `values` (variables × chains, in C order). `wild` offers are overdispersed.

        Returns draws × (variables × chains), as departures from the target's start.
        """
        found = np.empty((draws, values.size), np.float32)
        _draw(values.reshape(-1, copy=False), wild, stream, found, *self._fixed, *self._scratch)
        return found

    def split(self, draws: Floats, stream: Ints) -> Floats:
        """Cells × draws × chains: the departures of expression, each sum shared out at random."""
        found, target = np.zeros((self.cells, len(draws) * ABREAST), np.float32), self.target
        variables = target.start, target.unit, target.counts, target.cell_shape
        split_among_cells(draws, *variables, self._cells, stream, found)
        return found.reshape(self.cells, len(draws), ABREAST)


@kernel
def _draw(
    values: Floats,
    wild: bool,
    stream: Ints,
    found: Floats,
    start: Floats,
    cell_shape: float,
    sweeps: int,
    orders: Ints,
    all_bounds: Ints,
    all_rounds: Ints,
    all_counts: Floats,
    all_owners: Ints,
    all_columns: Floats,
    single_columns: Floats,
    inverses: Floats,
    loadings: Floats,
    single_inverses: Floats,
    density: Floats,
    rises: Floats,
) -> None:
    """`all_` arrays have a part for each schedule. Those from `inverses` on are working space."""
    before, present = np.empty(len(values)), np.empty(len(values))
    for sweep in range(sweeps * len(found)):
        turn = sweep % len(orders)
        order, bounds, counts = orders[turn], all_bounds[turn], all_counts[turn]
        columns, singles = all_columns[turn * len(order) :], single_columns[turn * len(order) :]
        lone = 0
        for group in range(len(bounds) - 1):
            lone += bounds[group + 1] - bounds[group] == 1
        for row in range(len(order)):
            for chain in range(ABREAST):
                value = values[np.uint64(order[row] * ABREAST + chain)]
                before[row * ABREAST + chain] = present[row * ABREAST + chain] = value
        describe(before, counts, cell_shape, columns, bounds, inverses, density)
        invert(inverses, lone)
        find_loadings(singles, bounds[0], inverses, lone, single_inverses, loadings)
        rises.fill(0.0)
        owners, rounds = all_owners[turn], all_rounds[turn]
        for index in range(len(rounds)):
            if not rounds[index, 0]:
                break
            offered = counts[: rounds[index, 0] * ABREAST]
            offers = propose(offered, owners[: rounds[index, 1]], cell_shape, wild, stream)
            if index < len(_CROSSING) and cell_shape == 1 and not wild:
                choose_halves(offers, present, offered, _CROSSING[index], stream)
            _visit(present, offers, rounds[index, 0], loadings, density, rises, stream)
        absorb(before, present, counts, columns, bounds, inverses)
        for row in range(len(order)):
            for chain in range(ABREAST):
                values[np.uint64(order[row] * ABREAST + chain)] = present[row * ABREAST + chain]
        if sweep % sweeps == sweeps - 1:
            draw = found[sweep // sweeps]
            for index in range(len(values)):
                draw[index] = values[index] - start[index]


@subroutine
def _visit(
    values: Floats,
    offers: Floats,
    rows: int,
    loadings: Floats,
    density: Floats,
    rises: Floats,
    stream: Ints,
) -> None:
    """Accept or refuse the offers to the first `rows` variables in turn.

    A unit fall in a variable raises the absorbers by its row of `loadings`. The rows of `rises` are
    their u, and the log density there. Lanes hold four absorbers of
    every chain, and nothing branches on a test, whose outcome the processor could not predict.
    """
    size, span = rows * ABREAST, loadings.shape[1]
    allowed = gammas(size + LANES, np.float64(1), stream)  # the loss of log density
    falls, taken = np.empty(size + LANES, np.float32), np.empty(size + LANES, np.float32)
    for index in range(size):
        falls[index] = values[index] - offers[index]
    without_log = 0
    while without_log < span and density[0, without_log] == 0:
        without_log += ABREAST
    height, made = load(rises, span), filled(np.float32(0))
    for row in range(rows):
        fall, terms = tiled(load(falls, row * ABREAST)), filled(np.float32(0))
        for lane in range(0, span, LANES):  # the last row's move is made on the way
            rise = load(rises, lane) + made * load(loadings, max(row - 1, 0) * span + lane)
            store(rises, lane, rise)
            rise = rise + fall * load(loadings, row * span + lane)
            slope = load(density, span + lane) + load(density, 2 * span + lane) * rise
            if lane + LANES <= without_log:
                terms = terms - rise * where_above(rise, -1.0, slope, np.nan)
            else:
                terms = terms + (load(density, lane) * log(1.0 + rise) - rise * slope)
        offered, least = folded(terms), height - tiled(load(allowed, row * ABREAST))
        height = where_above(offered, least, offered, height)  # NaN, past the boundary, never is
        made = where_above(offered, least, fall, 0.0)
        store(taken, row * ABREAST, made)
    for lane in range(0, span, LANES):
        store(rises, lane, load(rises, lane) + made * load(loadings, (rows - 1) * span + lane))
    store(rises, span, height)
    for index in range(size):
        values[index] = offers[index] if taken[index] else values[index]

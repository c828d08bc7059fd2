"""Which variables are redrawn in a sweep, and which absorb the change.

Each constraint needs one absorber. A single cell is a poor one: it has room for about its own
mean. The common scale of k cells with like columns has room for √k times that, so the variables
are dealt into two halves, and groups from each half absorb in turn while the rest are redrawn.
"""

from typing import NamedTuple

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.methods.mcmc.groups import choose_seeds, grow_groups
from decon_core.methods.mcmc.target import Target
from decon_core.numerics.tiles import padded

_DEALS = 2
_LOUD = 0.25  # an error with this share of its constraint's variance absorbs it
_OTHER_HALF = 0.6  # handicap of a seed from the other half, which some constraints cannot avoid
_EXTRA_OFFERS = 6  # times √strain: offers that move the absorbers far fail often
_MOST_OFFERS = 12

# An absorber's scale must stay positive. An error may take either sign, so it counts in strides
# that it never travels.
ERROR_STRIDE = 64.0


class Schedule(NamedTuple):
    """One sweep, with the variables in its own `order`.

    Attributes
    ----------
    bounds
        The variables before `bounds[0]` are redrawn, and `bounds[g]:bounds[g + 1]` are absorber g.
        Errors come first, then other single variables, the smallest first.
    rounds
        For each round of offers: how many of the first variables get one, and how many cells
        those hold besides one each.
    columns
        Variables × constraints, combined so that at the centre the absorbers' are the identity.
    """

    order: Ints
    bounds: Ints
    rounds: Ints
    columns: Floats


def make_schedules(target: Target, random: np.random.Generator) -> list[Schedule]:
    """Pairs of schedules; each pair redraws nearly every variable. None depends on the state."""
    gammas, rank = len(target.support), target.columns.shape[1]
    leverage = target.leverage
    loud = int((leverage[gammas:] > _LOUD).sum())  # errors come loudest first
    columns, shapes = target.columns[:gammas, loud:], target.variances[:gammas]
    summed, columns = columns * shapes[:, None], padded(columns)

    def schedule(seeds: Ints, side: Bools, spare: Bools) -> Schedule:
        members, absorber = grow_groups(
            summed, shapes, seeds, ~side[seeds], np.flatnonzero(side & spare)
        )
        group = np.full(len(leverage), -1)
        group[members], group[gammas : gammas + loud] = loud + absorber, np.arange(loud)
        return _arrange(target, group)

    schedules: list[Schedule] = []
    for _ in range(_DEALS):
        half = np.zeros(gammas, dtype=bool)
        half[np.argsort(leverage[:gammas] * random.uniform(1, 1.5, gammas))[::2]] = True
        first, second = (
            choose_seeds(columns, shapes * np.where(side, 1, _OTHER_HALF**2), rank - loud)
            for side in (half, ~half)
        )
        # Two variables that shared a group in both schedules would keep their ratio for ever.
        spare = np.ones(gammas, dtype=bool)
        spare[first] = spare[second] = False
        schedules += schedule(first, half, spare), schedule(second, ~half, spare)
    return schedules


def _arrange(target: Target, group: Ints) -> Schedule:
    """The schedule in which each variable is part of an absorber, or is redrawn (-1)."""
    rank, variances = target.columns.shape[1], target.variances
    extents = np.append(variances[: len(target.support)], np.full(target.errors, ERROR_STRIDE))
    counts, members = target.cells_in, np.flatnonzero(group >= 0)
    sizes = np.bincount(group[members], counts[members]), np.bincount(group[members])
    group = np.append(np.argsort(np.lexsort(sizes)), -1)[group]
    weights = np.zeros((rank, len(group)))
    weights[group[members], members] = extents[members]
    columns = target.columns @ np.linalg.inv(weights @ target.columns)
    # The variance that an offer adds to the absorbers' scales, in units of their own.
    strain = variances * (columns**2 @ (weights @ (extents / variances)))
    offers = np.minimum(1 + _EXTRA_OFFERS * np.sqrt(strain), _MOST_OFFERS).astype(int) * (group < 0)
    order = np.lexsort((-offers, group))
    bounds = np.searchsorted(group[order], np.arange(rank + 1))
    offered = np.searchsorted(-offers[order], -np.arange(_MOST_OFFERS))
    further_cells = np.append(0, np.cumsum((counts[order] - 1).clip(0)))
    rounds = np.column_stack([offered, further_cells[offered]])
    return Schedule(order, bounds, rounds, columns[order])

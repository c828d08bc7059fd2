"""Which variables are redrawn in a sweep, and which absorb the change.

Each constraint needs one absorber. A single cell is a poor one: it has room for about its own
mean. The common scale of k cells with like columns has room for √k times that, so the variables
are dealt into two halves, and groups from each half absorb in turn while the rest are redrawn.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgeqp3

from decon_core.arrays import Bools, Floats, Ints
from decon_core.methods.mcmc.target import Target
from decon_core.numerics.accelerate import kernel

_DEALS = 2
_LOUD = 0.25  # an error with this share of its constraint's variance absorbs it
_OTHER_HALF = 0.6  # handicap of a seed from the other half, which some constraints cannot avoid
_PASSES = 2
_ROOM_KEPT = 0.3  # the least share of the squared room to keep when a seed leaves its group
_EXTRA_VISITS = 8  # times √leverage: offers to strongly constrained variables fail often


class Schedule(NamedTuple):
    """One sweep. `visits` lists positions in `redrawn`, in order.

    Variable `members[i]` is part of absorber `absorber[i]`.
    """

    members: Ints
    absorber: Ints
    redrawn: Ints
    visits: Ints


def make_schedules(target: Target, random: np.random.Generator) -> list[Schedule]:
    """Pairs of schedules; each pair redraws nearly every variable. None depends on the state."""
    gammas, rank = len(target.support), target.columns.shape[1]
    leverage = target.leverage
    loud = int((leverage[gammas:] > _LOUD).sum())  # errors come loudest first
    columns, shapes = target.columns[:gammas, loud:], target.variances[:gammas]
    summed = np.ascontiguousarray(columns * shapes[:, None])
    repeats = 1 + (_EXTRA_VISITS * np.sqrt(leverage)).astype(int)

    def schedule(seeds: Ints, side: Bools, spare: Bools) -> Schedule:
        members, absorber = _gather(
            summed, shapes, seeds, ~side[seeds], np.flatnonzero(side & spare)
        )
        members = np.concatenate([gammas + np.arange(loud), members])
        redrawn = np.delete(np.arange(len(repeats)), members)
        visits = np.nonzero(repeats[redrawn] > np.arange(repeats.max())[:, None])[1]
        return Schedule(
            members, np.concatenate([np.arange(loud), loud + absorber]), redrawn, visits
        )

    schedules: list[Schedule] = []
    for _ in range(_DEALS):
        half = np.zeros(gammas, dtype=bool)
        half[np.argsort(leverage[:gammas] * random.uniform(1, 1.5, gammas))[::2]] = True
        first, second = (
            _widest(columns.T * (np.sqrt(shapes) * np.where(side, 1, _OTHER_HALF)), rank - loud)
            for side in (half, ~half)
        )
        # Two variables that shared a group in both schedules would keep their ratio for ever.
        spare = np.ones(gammas, dtype=bool)
        spare[first] = spare[second] = False
        schedules += schedule(first, half, spare), schedule(second, ~half, spare)
    return schedules


def _widest(matrix: Floats, count: int) -> Ints:
    """The columns that span the most volume, picked greedily."""
    return dgeqp3(matrix)[1][:count].astype(int) - 1 if count else np.arange(0)


def _gather(
    columns: Floats, shapes: Floats, seeds: Ints, borrowed: Bools, candidates: Ints
) -> tuple[Ints, Ints]:
    """Grow a group from each seed. Returns the members and the group of each."""
    inverse, sizes = np.linalg.inv(columns[seeds]), shapes[seeds]
    grown = _assign(columns[candidates], shapes[candidates], inverse, sizes)
    planted = np.arange(len(seeds))
    # A seed borrowed from the other half may never be redrawn, so it leaves if it can be spared.
    for group in np.flatnonzero(borrowed & (sizes > shapes[seeds])):
        load = columns[seeds[group]] @ inverse
        kept = 1 - load[group]
        if kept * abs(kept) > _ROOM_KEPT * (1 - shapes[seeds[group]] / sizes[group]):
            inverse += np.outer(inverse[:, group] / kept, load)
            planted[group] = -1
    members, groups = np.append(seeds, candidates), np.append(planted, grown)
    return members[groups >= 0], groups[groups >= 0]


@kernel
def _assign(columns: Floats, shapes: Floats, inverse: Floats, sizes: Floats) -> Ints:
    """Put each candidate where it adds most to the absorbers' room, or in no group (-1).

    The room is `det(C) / ∏ √sizes`, where row g of C sums the columns of group g, whose shapes add
    up to `sizes[g]`. Moving all candidates at once can leave C nearly singular, so they move one by
    one, and `inverse` follows by Sherman and Morrison's formula.
    """
    groups = len(sizes)
    group_of, load = np.full(len(shapes), -1), np.empty(groups)
    for turn in range(_PASSES * len(shapes)):
        candidate = turn % len(shapes)
        for sign in (-1.0, 1.0):  # leave, then join
            group = group_of[candidate]
            if sign < 0 and group < 0:
                continue
            load.fill(0.0)
            for i in range(groups):
                for k in range(groups):
                    load[k] += columns[candidate, i] * inverse[i, k]
            if sign > 0:
                group, best = -1, 1.0
                for k in range(groups):
                    gain = (1 + load[k]) * abs(1 + load[k]) / (1 + shapes[candidate] / sizes[k])
                    if gain > best:
                        group, best = k, gain
                group_of[candidate] = group
                if group < 0:
                    continue
            sizes[group] += sign * shapes[candidate]
            for i in range(groups):
                factor = sign * inverse[i, group] / (1 + sign * load[group])
                for k in range(groups):
                    inverse[i, k] -= factor * load[k]
    return group_of

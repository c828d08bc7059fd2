"""Which variables are redrawn in a sweep, and which absorb the change.

Each constraint needs one absorber. A single cell is a poor one: it has room for about its own
mean. The common scale of k cells with like columns has room for √k times that, so the variables
are dealt into two halves, and groups from each half absorb in turn while the rest are redrawn.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgeqp3

from decon_core.arrays import Bools, Floats, Ints
from decon_core.mcmc.target import Target

_DEALS = 2
_LOUD = 0.25  # an error with this share of its constraint's variance absorbs it
_OTHER_HALF = 0.5  # handicap of a seed from the other half, which some constraints cannot avoid
_LIKENESS = (0.3, 0.4, 0.4)  # to a group's average column, needed to join it in each round
_VISITS_PER_LEVERAGE = 10  # offers to strongly constrained variables fail often, so make more


class Plan(NamedTuple):
    """One sweep. `visits` lists positions in `redrawn`, in order.

    Variable `members[i]` is part of absorber `absorber[i]`, and the first members are their seeds.
    """

    members: Ints
    absorber: Ints
    redrawn: Ints
    visits: Ints


def make_plans(target: Target, random: np.random.Generator) -> list[Plan]:
    """Plans in pairs, each of which redraws nearly every variable. None depends on the state."""
    gammas, rank = len(target.support), target.columns.shape[1]
    leverage = target.leverage
    loud = int((leverage[gammas:] > _LOUD).sum())  # errors come loudest first
    columns, shapes = target.columns[:gammas, loud:], target.variances[:gammas]
    repeats = 1 + (_VISITS_PER_LEVERAGE * leverage).astype(int)

    def plan(seeds: Ints, candidates: Bools) -> Plan:
        members, absorber = _gather(columns, shapes, seeds, np.flatnonzero(candidates))
        members = np.concatenate([gammas + np.arange(loud), members])
        redrawn = np.delete(np.arange(len(repeats)), members)
        visits = np.nonzero(repeats[redrawn] > np.arange(repeats.max())[:, None])[1]
        return Plan(members, np.concatenate([np.arange(loud), loud + absorber]), redrawn, visits)

    plans = []
    for _ in range(_DEALS):
        half = np.zeros(gammas, dtype=bool)
        half[np.argsort(leverage[:gammas] * random.uniform(1, 1.5, gammas))[::2]] = True
        first, second = (
            _widest(columns.T * (np.sqrt(shapes) * np.where(side, 1, _OTHER_HALF)), rank - loud)
            for side in (half, ~half)
        )
        # Two variables that shared a group in both plans would keep their ratio for ever.
        spare = np.ones(gammas, dtype=bool)
        spare[first] = spare[second] = False
        plans += plan(first, half & spare), plan(second, ~half & spare)
    return plans


def _widest(matrix: Floats, count: int) -> Ints:
    """The columns that span the most volume, picked greedily."""
    return dgeqp3(matrix)[1][:count].astype(int) - 1 if count else np.arange(0)


def _gather(columns: Floats, shapes: Floats, seeds: Ints, candidates: Ints) -> tuple[Ints, Ints]:
    """Grow a group from each seed. A candidate joins the one whose room it would add most to."""
    groups = np.arange(len(seeds))
    members, absorber, offered = seeds, groups, columns[candidates]
    for likeness in _LIKENESS if len(seeds) else ():
        weights = (absorber == groups[:, None]) * shapes[members]
        root_size = np.sqrt(weights.sum(axis=1))
        loads = offered @ np.linalg.inv(weights @ columns[members] / root_size[:, None])
        best = loads.argmax(axis=1)
        joins = loads[np.arange(len(best)), best] * root_size[best] > likeness
        members = np.concatenate([seeds, candidates[joins]])
        absorber = np.concatenate([groups, best[joins]])
    return members, absorber

"""Choosing the groups of variables that absorb changes: a seed for each, then its members.

A group's column is the sum of its members'. Groups have most room when their columns, each over
the standard deviation of its group, span the most volume.
"""

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.numerics.accelerate import kernel, subroutine
from decon_core.numerics.lanes import LANES, filled, load, store, total
from decon_core.numerics.tiles import padded

_PASSES = 2
_ROOM_KEPT = 0.3  # the least share of the squared room to keep when a seed leaves its group


@kernel
def choose_seeds(columns: Floats, weights: Floats, count: int) -> Ints:
    """The variables whose padded columns, times √weights, span the most volume, picked greedily.

    This is Gram-Schmidt with pivoting: `left` is what the axes so far leave of each squared length.
    """
    variables, rank = columns.shape
    chosen, axes, left = np.empty(count, np.int64), np.empty((count, rank)), np.empty(variables)
    for variable in range(variables):
        left[variable] = _dot(columns, variable, columns, variable)
    for step in range(count):
        best = 0
        for variable in range(variables):
            if left[variable] * weights[variable] > left[best] * weights[best]:
                best = variable
        chosen[step], scale = best, left[best] ** -0.5
        for k in range(rank):
            axes[step, k] = columns[best, k] * scale
        for earlier in range(step):
            along = _dot(axes, earlier, axes, step)
            for k in range(rank):
                axes[step, k] -= along * axes[earlier, k]
        for variable in range(variables):
            left[variable] -= _dot(columns, variable, axes, step) ** 2
    return chosen


@subroutine
def _dot(left: Floats, row: int, right: Floats, other: int) -> float:
    width, products = left.shape[1], filled(0.0)
    for lane in range(0, width, LANES):
        products = products + load(left, row * width + lane) * load(right, other * width + lane)
    return total(products)


def grow_groups(
    columns: Floats, shapes: Floats, seeds: Ints, borrowed: Bools, candidates: Ints
) -> tuple[Ints, Ints]:
    """Grow a group from each seed. Returns the members and the group of each."""
    inverse, sizes = padded(np.linalg.inv(columns[seeds])), shapes[seeds]
    grown = _assign(columns[candidates], shapes[candidates], inverse, sizes)
    inverse, planted = inverse[:, : len(seeds)], np.arange(len(seeds))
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
    groups, width = inverse.shape
    group_of, shares, gains = np.full(len(shapes), -1), np.empty(width), np.empty(groups)
    for turn in range(_PASSES * len(shapes)):
        candidate = turn % len(shapes)
        old, shape = group_of[candidate], shapes[candidate]
        for lane in range(0, width, LANES):
            part = filled(0.0)
            for i in range(groups):
                part = part + columns[candidate, i] * load(inverse, i * width + lane)
            store(shares, lane, part)
        kept = 1.0  # of the determinant, when the candidate leaves its group
        if old >= 0:
            kept, sizes[old] = 1 - shares[old], sizes[old] - shape
        for k in range(groups):
            growth = 1 + shares[k] / kept
            gains[k] = growth * abs(growth) / (1 + shape / sizes[k])
        new, best = -1, 1.0
        for k in range(groups):
            if gains[k] > best:
                new, best = k, gains[k]
        group_of[candidate] = new
        if new >= 0:
            kept, sizes[new] = kept + shares[new], sizes[new] + shape
        for i in range(groups if new != old else 0):
            factor = (inverse[i, new] * (new >= 0) - inverse[i, old] * (old >= 0)) / kept
            for lane in range(0, width, LANES):
                at = i * width + lane
                store(inverse, at, load(inverse, at) - factor * load(shares, lane))
    return group_of

"""Sets of cells in a published result, with the true variances and covariances of their averages.

A run stores each cell's covariance with the whole, which settles a stored set against the rest.
Other variances are computed again by the method. Where it cannot, they are bounded.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from decon_core.analysis.covariances import against_the_rest, with_covariance
from decon_core.analysis.enrichment import Comparison
from decon_core.analysis.regions import Level, Region, averages, averaging
from decon_core.arrays import Bools, Floats, Ints
from decon_storage.results.published import Result

Pairs = Sequence[tuple[Bools, Bools]]

# Conditions that were solved together mix several posteriors, and only one is computed again.
_MOST_MIXED_CORRELATION = 0.5


def compared(
    result: Result,
    pairs: Pairs,
    genes: Ints | None = None,
    exact: bool | Bools = False,
    sign: int = 0,
) -> Comparison:
    """Genes × pairs. Only those marked `exact` are computed again, which takes a while.

    A `sign` of 1 spares the genes whose first side is never the higher, and -1 the reverse.
    """
    plan = _Plan(result, pairs, exact)
    return Comparison.joined([plan.compared(block, sign) for block in result.blocks(genes)])


def compared_in_blocks(
    result: Result, pairs: Pairs, genes: Ints | None = None, exact: bool | Bools = False
) -> Iterator[tuple[slice, Comparison]]:
    """Some positions in `genes` at a time."""
    plan, start = _Plan(result, pairs, exact), 0
    for block in result.blocks(genes):
        yield slice(start, start + len(block)), plan.compared(block)
        start += len(block)


class _Plan:
    """A pair's stored side comes first, or else its smaller. `weights` must be computed again."""

    def __init__(self, result: Result, pairs: Pairs, exact: bool | Bools) -> None:
        self.result, anatomy, seen = result, result.anatomy, result.outline.seen
        sets = np.array(pairs, dtype=bool).reshape(len(pairs), 2, len(seen)) & seen
        self.whole = averaging(anatomy, seen)
        regions = np.array(
            [Region.of(anatomy, cells, seen) for cells in sets.reshape(-1, len(seen))], object
        )
        is_stored = np.array([region.is_stored for region in regions], bool).reshape(-1, 2)
        rank = sets @ self.whole - is_stored
        self.swapped, regions = rank[:, 0] > rank[:, 1], regions.reshape(-1, 2)
        for sides in (sets, regions, is_stored):
            sides[self.swapped] = sides[self.swapped, ::-1]
        first, second = sets[:, 0], sets[:, 1]
        self.regions, self.is_stored = regions.T.ravel().tolist(), is_stored.T
        usable = first.any(axis=1) & ~(first & second).any(axis=1) & result.has_covariances
        is_rest = ((first | second) == seen).all(axis=1)
        self.rest = np.flatnonzero(usable & is_rest)
        self.own = np.flatnonzero(usable & exact & is_rest & ~self.is_stored[0])
        self.apart = np.flatnonzero(usable & exact & ~is_rest)
        self.rest_weights = csr_array(averaging(anatomy, first[self.rest]))
        self.shares = first[self.rest] @ self.whole
        one, other = (averaging(anatomy, side[self.apart]) for side in (first, second))
        self.weights = np.vstack([one, other, one - other, averaging(anatomy, first[self.own])])

    def compared(self, genes: Ints, sign: int = 0) -> Comparison:
        result, count, apart, rest = self.result, len(self.swapped), self.apart, self.rest
        both = averages(self.regions, partial(result.read, genes), len(genes))
        sides = Comparison(both[:, :count], both[:, count:], -np.ones((len(genes), count)))
        again = np.union1d(apart, self.own)
        excess = (sides.here.mean - sides.there.mean) * np.where(self.swapped, -sign, sign)
        wanted = (excess[:, again] >= 0).any(axis=1)
        variances = np.full((len(genes), len(self.weights)), np.nan)
        if wanted.any():
            variances[wanted] = result.variances(genes[wanted], self.weights)
        *of_pairs, of_own = np.split(variances, len(apart) * np.arange(1, 4), axis=1)
        sides.here.sd[:, self.own] = np.fmin(sides.here.sd[:, self.own], np.sqrt(of_own))
        sides.update(apart, with_covariance(sides[:, apart], self.is_stored[:, apart], *of_pairs))
        if len(rest):
            cells = np.where(self.whole > 0, result.read(genes, "cell_covariance"), 0)
            whole, covariance = cells @ self.whole[:, None], (self.rest_weights @ cells.T).T
            sides.update(rest, against_the_rest(sides[:, rest], self.shares, whole, covariance))
        if "together" in result.estimate.attributes:
            sides.correlation[:, again] = sides.correlation[:, again].clip(
                max=_MOST_MIXED_CORRELATION
            )
        return sides.swapped(self.swapped)


def averaged(result: Result, sets: Sequence[Bools], genes: Ints | None = None) -> Level:
    """Genes × sets, like `Result.averages`, but with true variances where the method can."""
    level, seen = result.averages(sets, genes), result.outline.seen
    pieced = [not Region.of(result.anatomy, cells, seen).is_stored for cells in sets]
    if result.has_covariances and any(pieced):
        weights = averaging(result.anatomy, np.array(sets)[pieced] & seen)
        variances = np.vstack([result.variances(block, weights) for block in result.blocks(genes)])
        bounds = level.sd[:, pieced]
        level.sd[:, pieced] = np.where(variances**0.5 < bounds, variances**0.5, bounds)
    return level


def group_levels(result: Result, genes: Ints) -> Level:
    """Genes × groups: the average over the cells of each."""
    groups = result.groups
    return averaged(result, list(groups.of_cell == np.arange(len(groups.sizes))[:, None]), genes)


def group_means(result: Result, genes: Ints) -> Floats:
    groups, weights = result.groups, result.anatomy.cell_weights
    return groups.totals(result.read(genes, "cell_mean") * weights) / groups.totals(weights)

"""The averages over two sets of cells, and their covariance, for many pairs of sets.

With weights u and v over the cells, `Cov(u·x, v·x) = (Var u·x + Var v·x − Var (u − v)·x) / 2`. A
result stores each cell's covariance with the whole, which settles a stored set against the rest.
Other variances are computed again by the method. Where it cannot, they are bounded.
"""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from decon_core.analysis.covariances import against_the_rest, with_covariance
from decon_core.analysis.enrichment import Comparison
from decon_core.analysis.regions import Averages, Regions, averaging
from decon_core.arrays import Bools, Floats, Ints

Pairs = Sequence[tuple[Bools, Bools]]

# Conditions that were solved together mix several posteriors, whose covariance is only rough.
_MOST_MIXED_CORRELATION = 0.5


class Moments(Protocol):
    """One method's result, wherever it is kept."""

    def read(self, genes: Ints, variable: str, positions: Ints | slice = ...) -> Floats: ...

    def variances(self, genes: Ints, weights: Floats) -> Floats: ...


class Contrasts:
    """A pair's stored side comes first, or else its smaller. `weights` must be computed again."""

    def __init__(
        self,
        regions: Regions,
        pairs: Pairs,
        exact: bool | Bools,
        *,
        has_covariances: bool,
        is_mixed: bool,
    ) -> None:
        anatomy, seen, self.is_mixed = regions.anatomy, regions.seen, is_mixed
        self.whole, count = averaging(anatomy, seen), len(pairs)
        self.swapped, is_usable, is_rest = np.zeros((3, count), bool)
        ordered, members, seconds = np.empty((2, count), object), [], {}
        for at, pair in enumerate(pairs):
            sets = np.array(pair, bool) & seen
            made = list(map(regions.of, sets))
            rank = sets @ self.whole - [region.is_stored for region in made]
            self.swapped[at] = rank[0] > rank[1]
            step = -1 if self.swapped[at] else 1
            (first, second), ordered[:, at] = sets[::step], made[::step]
            is_usable[at] = (
                has_covariances and sets.any(axis=1).all() and not (first & second).any()
            )
            is_rest[at] = np.array_equal(first | second, seen)
            members.append(np.flatnonzero(first))
            if not is_rest[at]:
                seconds[at] = np.flatnonzero(second)
        self.averages = Averages(ordered.ravel().tolist())
        self.is_stored = np.array([each.is_stored for each in ordered.flat], bool).reshape(2, count)
        self.rest = np.flatnonzero(is_usable & is_rest)
        self.own = np.flatnonzero(is_usable & exact & is_rest & ~self.is_stored[0])
        self.apart = np.flatnonzero(is_usable & exact & ~is_rest)
        self.shares = np.array([self.whole[members[at]].sum() for at in self.rest])
        self.rest_weights = _averaging(self.whole, [members[at] for at in self.rest])
        one = _averaging(self.whole, [members[at] for at in self.apart]).toarray()
        other = _averaging(self.whole, [seconds[at] for at in self.apart.tolist()]).toarray()
        own = _averaging(self.whole, [members[at] for at in self.own]).toarray()
        self.weights = np.vstack([one, other, one - other, own])

    def compared(self, result: Moments, genes: Ints, sign: int = 0) -> Comparison:
        count, apart, rest = len(self.swapped), self.apart, self.rest
        both = self.averages.of(partial(result.read, genes), len(genes))
        sides = Comparison(both[:, :count], both[:, count:], np.full((count, len(genes)), -1.0).T)
        again = np.union1d(apart, self.own)
        excess = sides.here.mean[:, again] - sides.there.mean[:, again]
        excess *= np.where(self.swapped[again], -sign, sign)
        # The asked side's own interval is shown for every gene, so it is spared only if stored.
        has_interval = np.where(self.swapped, *self.is_stored[::-1])
        wanted = ((excess >= 0) | ~has_interval[again]).any(axis=1)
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
        if self.is_mixed:
            sides.correlation.clip(max=_MOST_MIXED_CORRELATION, out=sides.correlation)
        return sides.swapped(self.swapped) if self.swapped.any() else sides


def _averaging(weights: Floats, sets: list[Ints]) -> csr_array:
    """Sets × cells: each cell's weight in the average over a set of positions."""
    shares = np.concatenate([[], *(weights[cells] / weights[cells].sum() for cells in sets)])
    positions, ends = np.concatenate([np.arange(0), *sets]), np.cumsum([0, *map(len, sets)])
    return csr_array((shares, positions, ends), (len(sets), len(weights)))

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
from decon_core.analysis.regions import Region, averages, averaging
from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy

Pairs = Sequence[tuple[Bools, Bools]]

# Conditions that were solved together mix several posteriors, whose covariance is only rough.
_MOST_MIXED_CORRELATION = 0.5


class Moments(Protocol):
    """One method's result, wherever it is kept."""

    @property
    def has_covariances(self) -> bool: ...

    def read(self, genes: Ints, variable: str, positions: Ints | slice = ...) -> Floats: ...

    def variances(self, genes: Ints, weights: Floats) -> Floats: ...


class Contrasts:
    """A pair's stored side comes first, or else its smaller. `weights` must be computed again."""

    def __init__(
        self,
        result: Moments,
        anatomy: Anatomy,
        seen: Bools,
        pairs: Pairs,
        exact: bool | Bools,
        *,
        is_mixed: bool,
    ) -> None:
        self.result, self.is_mixed = result, is_mixed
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
        # The asked side's own interval is shown for every gene, so it is spared only if stored.
        has_interval = np.where(self.swapped, *self.is_stored[::-1])
        wanted = ((excess >= 0) | ~has_interval)[:, again].any(axis=1)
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
        return sides.swapped(self.swapped)

"""What a design is worth. Adding a fraction is a rank-one update of either criterion."""

from typing import Protocol

import numpy as np

from decon_core.anatomy import Anatomy
from decon_core.arrays import Floats
from decon_core.simulation.patterns import Levels, large_lineages, members
from decon_core.simulation.streams import stream

# A row this close to the span of the others, relative to its length, adds nothing to exact data.
_REDUNDANT = 1e-6
# No fraction is taken to be cleaner than if this share of the embryo had leaked into it.
_CARRY_OVER = 0.005
_MOST_PATTERNS = 1000


class Criterion(Protocol):
    def scores(self, rows: Floats) -> Floats:
        """For each candidate row, the design's worth with it added. Higher is better."""

    def add(self, row: Floats) -> None: ...


class PseudoinverseCorrelation:
    """The paper's: mean correlation of `A⁺A x` with x, over one-lineage patterns, with no noise.

    `focus` is the run of cells that is scored, and that holds the patterns' lineages.
    """

    def __init__(self, anatomy: Anatomy, focus: slice, seed: int = 0) -> None:
        lineages = large_lineages(anatomy)
        start, stop = anatomy.lineage_start[lineages], anatomy.lineage_stop[lineages]
        inside = lineages[(start >= focus.start) & (stop <= focus.stop)]
        inside = inside[:: len(inside) // _MOST_PATTERNS + 1]
        self.focus = focus
        self.patterns = Levels().draw(members(anatomy, inside), stream(seed))
        truth = _centred(self.patterns[:, focus])
        self.truth = truth / np.linalg.norm(truth, axis=1, keepdims=True)
        self.estimate = np.zeros_like(truth)
        self.basis = np.empty((0, len(anatomy)))

    def scores(self, rows: Floats) -> Floats:
        directions = self._new_directions(rows)
        step, seen = directions @ self.patterns.T, _centred(directions[:, self.focus])
        agreement = np.vecdot(self.estimate, self.truth) + step * (seen @ self.truth.T)
        length = np.vecdot(self.estimate, self.estimate) + 2 * step * (seen @ self.estimate.T)
        length += step**2 * np.vecdot(seen, seen)[:, None]
        return (agreement / np.sqrt(np.maximum(length, _REDUNDANT**2))).mean(axis=1)

    def add(self, row: Floats) -> None:
        direction = self._new_directions(row[None])
        self.estimate += (self.patterns @ direction.T) * _centred(direction[:, self.focus])
        self.basis = np.vstack([self.basis, direction])

    def _new_directions(self, rows: Floats) -> Floats:
        """The part of each row that the design lacks, of length 1, or else 0."""
        rest = rows - (rows @ self.basis.T) @ self.basis
        length = np.linalg.norm(rest, axis=1, keepdims=True)
        new = length > _REDUNDANT * np.linalg.norm(rows, axis=1, keepdims=True)
        return rest / np.where(new, length, np.inf)


class ExpectedError:
    """Ours: the squared error to expect of a gene's pattern, under a prior and relative noise.

    The pattern is the gene less its own average over `focus`: the overall level is easy to measure
    and says nothing of where a gene is on.
    """

    def __init__(self, mean: Floats, covariance: Floats, noise: float, focus: slice) -> None:
        self.mean, self.covariance, self.noise, self.focus = mean, covariance, noise, focus
        self.explained = np.empty((0, len(mean)))  # the posterior is the prior less its square
        within = covariance[focus, focus]
        self.error = float(np.trace(within) - within.sum() / len(within))
        self.spread = self.error + float(np.sum(_centred(mean[focus]) ** 2))

    @property
    def relative_error(self) -> float:
        """Root-mean-square error, as a share of the pattern's own standard deviation."""
        return float(np.sqrt(max(self.error, 0) / self.spread))

    @property
    def correlation(self) -> float:
        return float(np.sqrt(max(1 - self.relative_error**2, 0)))

    def scores(self, rows: Floats) -> Floats:
        return self._gains(self._updates(rows)) - self.error

    def add(self, row: Floats) -> None:
        update = self._updates(row[None])
        self.error -= float(self._gains(update)[0])
        self.explained = np.vstack([self.explained, update])

    def _updates(self, rows: Floats) -> Floats:
        """For each row, the vector whose square it would take off the posterior covariance."""
        prior = rows @ self.covariance
        posterior = prior - (rows @ self.explained.T) @ self.explained
        mean_square = (rows @ self.mean) ** 2 + np.vecdot(prior, rows)
        mean_square += (_CARRY_OVER * self.mean.sum()) ** 2
        noise = max(self.noise, _REDUNDANT)
        variance = np.maximum(np.vecdot(posterior, rows), 0) + noise**2 * mean_square
        return posterior / np.sqrt(variance)[:, None]

    def _gains(self, updates: Floats) -> Floats:
        return np.sum(_centred(updates[:, self.focus]) ** 2, axis=1)


def _centred(values: Floats) -> Floats:
    return values - values.mean(axis=-1, keepdims=True)

"""The design criterion of Burdick and Murray 2013, by rank-one updates."""

from collections.abc import Sequence

import numpy as np

from decon_core.arrays import Floats
from decon_core.lineage.anatomy import Anatomy
from decon_core.measurement.gates import Gate
from decon_core.numerics.scores import centred
from decon_core.simulation.patterns import Levels, large_lineages, members
from decon_core.simulation.streams import stream

# A row this close to the span of the others, relative to its length, adds nothing to exact data.
_REDUNDANT = 1e-6
_MOST_PATTERNS = 1000


class PseudoinverseCorrelation:
    """Mean correlation of `A⁺A x` with x, over one-lineage patterns, with no noise.

    `focus` is the run of cells that is scored, and that holds the patterns' lineages.
    """

    def __init__(self, anatomy: Anatomy, focus: slice, seed: int = 0) -> None:
        lineages = large_lineages(anatomy)
        start, stop = anatomy.lineage_start[lineages], anatomy.lineage_stop[lineages]
        inside = lineages[(start >= focus.start) & (stop <= focus.stop)]
        inside = inside[:: len(inside) // _MOST_PATTERNS + 1]
        self.focus = focus
        self.patterns = Levels().draw(members(anatomy, inside), stream(seed))
        self.patterns /= np.linalg.norm(centred(self.patterns[:, focus]), axis=1, keepdims=True)
        self.truth = centred(self.patterns[:, focus])
        self.estimate = np.zeros_like(self.truth)
        self.basis = np.empty((0, len(anatomy)))

    @property
    def correlation(self) -> float:
        lengths = np.linalg.norm(self.estimate, axis=1)
        flat = lengths < _REDUNDANT
        return float(
            np.mean(np.vecdot(self.estimate, self.truth) / np.where(flat, np.inf, lengths))
        )

    def scores(self, gates: Sequence[Gate], rows: Floats) -> Floats:
        directions = self._new_directions(rows)
        step, seen = directions @ self.patterns.T, centred(directions[:, self.focus])
        agreement = np.vecdot(self.estimate, self.truth) + step * (seen @ self.truth.T)
        length = np.vecdot(self.estimate, self.estimate) + 2 * step * (seen @ self.estimate.T)
        length += step**2 * np.vecdot(seen, seen)[:, None]
        return (agreement / np.sqrt(np.maximum(length, _REDUNDANT**2))).mean(axis=1)

    def add(self, gate: Gate, row: Floats) -> None:
        direction = self._new_directions(row[None])
        self.estimate += (self.patterns @ direction.T) * centred(direction[:, self.focus])
        self.basis = np.vstack([self.basis, direction])

    def _new_directions(self, rows: Floats) -> Floats:
        """The part of each row that the design lacks, of length 1, or else 0."""
        rest = rows - (rows @ self.basis.T) @ self.basis
        length = np.linalg.norm(rest, axis=1, keepdims=True)
        new = length > _REDUNDANT * np.linalg.norm(rows, axis=1, keepdims=True)
        return rest / np.where(new, length, np.inf)

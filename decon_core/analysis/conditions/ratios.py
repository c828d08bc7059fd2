"""Each gate's ratio between two conditions, in which a gene's shared pattern cancels.

With levels a and b in a gate, the change is `t = (a − b) / (a + b)`. If the gene is f times as
high in one set of cells, `t = θ s` exactly, where `θ = (f − 1) / (f + 1)` and s is that set's
share of the gate's level in the average of the two conditions.
"""

from dataclasses import dataclass, replace

import numpy as np

from decon_core.analysis.averages import GateAverages, stabilised
from decon_core.analysis.resolution import Groups, group_numbers
from decon_core.arrays import Bools, Floats
from decon_core.problem import Problem

_SAME_GATE = 0.5  # the share of two gates' cells that may differ
_GATE_DOUBT = 0.5  # the error of t that wholly different cells would bring
_SHAPE_DOUBT = 0.15  # relative error of a change, since the pattern within a set is uncertain
_PATTERN_STEPS = 15
_ENOUGH_GENES, _MOST_OFFSET = 100, 0.25  # for the offset of a gate's log ratio


@dataclass(frozen=True, eq=False)
class GateRatios:
    """The gates that two conditions share.

    Attributes
    ----------
    change, precision, level
        Genes × gates: t, the inverse of its variance (0 if unmeasured), and `(a + b) / 2`.
    common
        The variance of an error in t that all gates share.
    rows
        Gates × cells: each cell's share of the gate.
    groups
        What the shared gates resolve.
    pattern
        Genes × groups: a smooth pattern that fits `level`.
    moved
        The cells that pass other gates in the two conditions, as after a change of fate.
    overlap
        The share of either condition's gates that are shared, whichever is less.
    """

    change: Floats
    precision: Floats
    level: Floats
    common: float
    rows: Floats
    groups: Groups
    pattern: Floats
    moved: Bools
    overlap: float

    @classmethod
    def between(cls, first: Problem, second: Problem) -> "GateRatios | None":
        """None if the conditions have other cells or genes, or share no gate."""
        from scipy.optimize import linear_sum_assignment

        anatomy = first.design.anatomy
        if anatomy.cells != second.design.anatomy.cells or first.genes != second.genes:
            return None
        one, other = GateAverages.of(first), GateAverages.of(second)
        distance = np.array([np.abs(other.rows - row).sum(axis=1) / 2 for row in one.rows])
        pairs = np.array(linear_sum_assignment(np.minimum(distance, _SAME_GATE)))
        left, right = pairs[:, distance[tuple(pairs)] < _SAME_GATE]
        if not len(left):
            return None
        sides = one.membership[left], other.membership[right]
        groups = Groups(anatomy, group_numbers(np.vstack(sides)), first.seen & second.seen)
        a, b = one.level[:, left], other.level[:, right]
        known = ~np.isnan(a + b)
        a, b = np.where(known, a, 0), np.where(known, b, 0)
        rows = groups.totals(one.rows[left]), groups.totals(other.rows[right])
        pattern = _smooth_pattern((a + b) / 2, known, (rows[0] + rows[1]) / 2)

        expected = np.log((pattern @ rows[0].T + 1e-150) / (pattern @ rows[1].T + 1e-150))
        dispersion = (one.dispersion[:, left] + other.dispersion[:, right]) / 2
        read_size = (one.read_size[:, left] + other.read_size[:, right]) / 2
        offset = expected
        if first.units != "totals":
            offset = expected + _offsets(a, b * np.exp(expected), read_size / dispersion)
        a, b = a * np.exp(-offset / 2), b * np.exp(offset / 2)
        change, variance = _change(a, b, dispersion, read_size)
        variance += (_GATE_DOUBT * distance[left, right]) ** 2 + (expected / 4) ** 2
        variance += (_SHAPE_DOUBT * change) ** 2
        return cls(
            change,
            np.where(known & (a + b > 0), 1 / variance, 0),
            (a + b) / 2,
            max(one.common + other.common, 0) / 4,
            (one.rows[left] + other.rows[right]) / 2,
            groups,
            pattern,
            (np.abs(sides[0] - sides[1]) > 0.5).any(axis=0) | (first.seen != second.seen),
            len(left) / max(distance.shape),
        )

    def of_genes(self, genes: "slice | np.ndarray") -> "GateRatios":
        names = ("change", "precision", "level", "pattern")
        return replace(self, **{name: getattr(self, name)[genes] for name in names})


def _smooth_pattern(level: Floats, known: Bools, rows: Floats) -> Floats:
    """Richardson-Lucy steps from a flat start, stopped early."""
    pattern = np.repeat(level.mean(axis=1, keepdims=True), rows.shape[1], axis=1)
    inverse_reach = 1 / (known @ rows + 1e-150)
    for _ in range(_PATTERN_STEPS):
        pattern *= (level / (pattern @ rows.T + 1e-150)) @ rows * inverse_reach
    return pattern


def _offsets(a: Floats, b: Floats, floor: Floats) -> Floats:
    """Each gate's median log ratio: a few changed genes move every other's share of a library."""
    offsets = np.zeros(a.shape[1])
    for gate, strong in enumerate(((a + b > 2 * floor) & (a * b > 0)).T):
        if strong.sum() >= _ENOUGH_GENES:
            offsets[gate] = np.median(np.log(a[strong, gate] / b[strong, gate]))
    return offsets.clip(-_MOST_OFFSET, _MOST_OFFSET)


def _change(a: Floats, b: Floats, dispersion: Floats, read_size: Floats) -> tuple[Floats, Floats]:
    """t, with the variance at which its z-score is that of the stabilised levels."""
    total = a + b + 1e-150
    gap = np.maximum(np.abs(a - b), 1e-4 * total)
    high, low = (stabilised((total + s * gap) / 2, dispersion, read_size) for s in (1, -1))
    return (a - b) / total, 2 * (gap / total) ** 2 / np.maximum((high - low) ** 2, 1e-30)

"""Each gate's ratio between two conditions, in which a gene's shared pattern cancels.

With levels a and b in a gate, the change is `t = (a − b) / (a + b)`. If the gene is f times as
high in one set of cells, `t = θ s` exactly, where `θ = (f − 1) / (f + 1)` and s is that set's
share of the gate's level in the average of the two conditions.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from decon_core.analysis.averages import GateAverages, of_genes, stabilised
from decon_core.analysis.resolution import Groups, group_numbers
from decon_core.arrays import Bools, Floats, Ints
from decon_core.numerics.blocks import by_blocks
from decon_core.problem import Problem

_SAME_GATE = 0.5  # the share of two gates' cells that may differ
_GATE_DOUBT = 0.5  # the error of t that wholly different cells would bring
_SHAPE_DOUBT = 0.15  # relative error of a change, since the pattern within a set is uncertain
_PATTERN_STEPS = 15
_PATTERN_GENES = 64  # at once, so that the steps stay in the processor's cache
_ENOUGH_GENES, _MOST_OFFSET = 100, 0.25  # for the offset of a gate's log ratio


@dataclass(frozen=True, eq=False)
class GateRatios:
    """The gates that two conditions share.

    Attributes
    ----------
    change, precision, level
        Genes × gates: t, the inverse of its variance (0 if unmeasured), and `(a + b) / 2`.
    measured
        The same level before the gates' offsets were taken out, or NaN.
    common
        The variance of an error in t that all gates share.
    rows
        Gates × cells: each cell's share of the gate.
    groups, group_rows
        What the shared gates resolve, and `rows` summed over each group.
    moved
        The cells that pass other gates in the two conditions, as after a change of fate.
    overlap
        The share of either condition's gates that are shared, whichever is less.
    """

    change: Floats
    precision: Floats
    level: Floats
    measured: Floats
    common: float
    rows: Floats
    groups: Groups
    group_rows: Floats
    moved: Bools
    overlap: float

    @classmethod
    def between(cls, first: Problem, second: Problem) -> "GateRatios | None":
        """None if the conditions have other cells or genes, or share no gate."""
        from scipy.optimize import linear_sum_assignment

        anatomy = first.design.anatomy
        if anatomy.cells != second.design.anatomy.cells or first.genes != second.genes:
            return None
        one, other = (GateAverages.of(of_genes(each, slice(0))) for each in (first, second))
        distance = np.array([np.abs(other.rows - row).sum(axis=1) / 2 for row in one.rows])
        pairs = np.array(linear_sum_assignment(np.minimum(distance, _SAME_GATE)))
        left, right = pairs[:, distance[tuple(pairs)] < _SAME_GATE]
        if not len(left):
            return None
        sides = one.membership[left], other.membership[right]
        groups = Groups(anatomy, group_numbers(np.vstack(sides)), first.seen & second.seen)
        rows = groups.totals(one.rows[left]), groups.totals(other.rows[right])
        group_rows, count = (rows[0] + rows[1]) / 2, len(first.genes)

        def paired(genes: slice) -> _Paired:
            return _Paired.of(of_genes(first, genes), of_genes(second, genes), left, right)

        expected = np.broadcast_to(0.0, (count, len(left)))
        if not np.array_equal(*rows):
            (expected,) = by_blocks(lambda genes: [paired(genes).expected(*rows)], count)
        offsets = np.zeros(len(left))
        if first.units != "totals":
            offsets = _offsets(*by_blocks(lambda at: [paired(at).log_ratios(expected[at])], count))
        doubt = (_GATE_DOUBT * distance[left, right]) ** 2
        change, precision, level, measured = by_blocks(
            lambda genes: paired(genes).compared(expected[genes], offsets, doubt), count
        )
        return cls(
            change,
            precision,
            level,
            measured,
            max(one.common + other.common, 0) / 4,
            (one.rows[left] + other.rows[right]) / 2,
            groups,
            group_rows,
            (np.abs(sides[0] - sides[1]) > 0.5).any(axis=0) | (first.seen != second.seen),
            len(left) / max(distance.shape),
        )

    @cached_property
    def pattern(self) -> Floats:
        """Genes × groups: a smooth pattern that fits the levels. Ask it of a block of genes."""
        return _smooth_pattern(self.measured, self.group_rows)

    def of_genes(self, genes: "slice | np.ndarray") -> "GateRatios":
        names = ("change", "precision", "level", "measured")
        fewer = replace(self, **{name: getattr(self, name)[genes] for name in names})
        if "pattern" in vars(self):
            vars(fewer)["pattern"] = self.pattern[genes]
        return fewer


@dataclass(frozen=True, eq=False)
class _Paired:
    """Some genes × the shared gates: both conditions' levels, 0 if not `known`, and their noise."""

    a: Floats
    b: Floats
    known: Bools
    dispersion: Floats
    read_size: Floats

    @classmethod
    def of(cls, first: Problem, second: Problem, left: Ints, right: Ints) -> "_Paired":
        one, other = GateAverages.of(first), GateAverages.of(second)
        a, b = one.level[:, left], other.level[:, right]
        known = ~np.isnan(a + b)
        dispersion = (one.dispersion[:, left] + other.dispersion[:, right]) / 2
        read_size = (one.read_size[:, left] + other.read_size[:, right]) / 2
        return cls(np.where(known, a, 0), np.where(known, b, 0), known, dispersion, read_size)

    @property
    def measured(self) -> Floats:
        return np.where(self.known, (self.a + self.b) / 2, np.nan)

    def expected(self, first: Floats, second: Floats) -> Floats:
        """The log ratio of an unchanged gene, given each condition's gates × groups."""
        pattern = _smooth_pattern(self.measured, (first + second) / 2)
        return np.log((pattern @ first.T + 1e-150) / (pattern @ second.T + 1e-150))

    def log_ratios(self, expected: Floats) -> Floats:
        """Beyond what is expected. NaN where the gene is too weak to tell."""
        a, b = self.a, self.b * np.exp(expected)
        is_strong = (a + b > 2 * self.read_size / self.dispersion) & (a * b > 0)
        return np.log(np.divide(a, b, out=np.full(a.shape, np.nan), where=is_strong))

    def compared(self, expected: Floats, offsets: Floats, doubt: Floats) -> list[Floats]:
        """The fields of `GateRatios` that are by gene."""
        half = np.exp((expected + offsets) / 2)
        a, b = self.a / half, self.b * half
        change, variance = _change(a, b, self.dispersion, self.read_size)
        variance += doubt + (expected / 4) ** 2 + (_SHAPE_DOUBT * change) ** 2
        precision = np.where(self.known & (a + b > 0), 1 / variance, 0)
        return [change, precision, (a + b) / 2, self.measured]


def _smooth_pattern(measured: Floats, rows: Floats) -> Floats:
    """Richardson-Lucy steps from a flat start, stopped early."""

    def of_block(genes: slice) -> list[Floats]:
        level = np.nan_to_num(measured[genes])
        pattern = np.repeat(level.mean(axis=1, keepdims=True), rows.shape[1], axis=1)
        inverse_reach = 1 / ((1.0 - np.isnan(measured[genes])) @ rows + 1e-150)
        for _ in range(_PATTERN_STEPS):
            pattern *= (level / (pattern @ rows.T + 1e-150)) @ rows
            pattern *= inverse_reach
        return [pattern]

    return by_blocks(of_block, len(measured), _PATTERN_GENES)[0]


def _offsets(log_ratios: Floats) -> Floats:
    """Each gate's median log ratio: a few changed genes move every other's share of a library."""
    strong = (gate[~np.isnan(gate)] for gate in log_ratios.T)
    offsets = [np.median(gate) if len(gate) >= _ENOUGH_GENES else 0.0 for gate in strong]
    return np.clip(offsets, -_MOST_OFFSET, _MOST_OFFSET)


def _change(a: Floats, b: Floats, dispersion: Floats, read_size: Floats) -> tuple[Floats, Floats]:
    """t, with the variance at which its z-score is that of the stabilised levels."""
    total = a + b + 1e-150
    gap = np.maximum(np.abs(a - b), 1e-4 * total)
    high, low = (stabilised((total + s * gap) / 2, dispersion, read_size) for s in (1, -1))
    return (a - b) / total, 2 * (gap / total) ** 2 / np.maximum((high - low) ** 2, 1e-30)

"""Whether one average exceeds another: the fold, its interval and a false discovery rate.

For averages a and b, a fold f is tested by `z = (a − f b) / sd(a − f b)`. Fieller's interval holds
the folds with `|z| < 1.96`, and p values are adjusted by Benjamini and Hochberg's method.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from decon_core.analysis.regions import Level
from decon_core.arrays import Bools, Floats, Ints

Z95 = 1.959964  # standard deviations either side of a 95% interval

# Exact data can give a variance of 0, and then rounding would count as enrichment.
_ROUNDING = 1e-6
_WEAKEST = 5  # times the false discovery rate: the largest chance of error in any one discovery


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two averages, and the correlation of their errors: -1, the worst case, if it is unknown."""

    here: Level
    there: Level
    correlation: Floats

    def __getitem__(self, chosen: Any) -> "Comparison":
        return Comparison(self.here[chosen], self.there[chosen], self.correlation[chosen])

    @classmethod
    def joined(cls, parts: Sequence["Comparison"]) -> "Comparison":
        here, there = Level.joined([p.here for p in parts]), Level.joined([p.there for p in parts])
        return cls(here, there, np.concatenate([part.correlation for part in parts]))

    def update(self, columns: Ints, better: "Comparison") -> None:
        """Take the errors of some columns from another comparison of the same means."""
        self.here.sd[:, columns], self.there.sd[:, columns] = better.here.sd, better.there.sd
        self.correlation[:, columns] = better.correlation

    def swapped(self, where: "bool | Bools" = True) -> "Comparison":
        def either(kept: Level, other: Level) -> Level:
            return Level(np.where(where, other.mean, kept.mean), np.where(where, other.sd, kept.sd))

        here, there = either(self.here, self.there), either(self.there, self.here)
        return Comparison(here, there, self.correlation)

    def z(self, fold: "float | Floats" = 1.0) -> Floats:
        """`here − fold × there`, in standard deviations."""
        here, there = self.here, self.there
        variance = (here.sd - fold * there.sd) ** 2
        variance += 2 * (1 - self.correlation) * fold * here.sd * there.sd
        floor = (_ROUNDING * (here.mean + there.mean)) ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            return (here.mean - fold * there.mean) / np.sqrt(np.maximum(variance, floor))

    @property
    def fold(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.here.mean / self.there.mean

    def fold_interval(self) -> tuple[Floats, Floats]:
        """Fieller's 95% interval: the folds f at which `here − f × there` could be 0."""
        top, bottom = self.here, self.there
        square = bottom.mean**2 - (Z95 * bottom.sd) ** 2
        cross = top.mean * bottom.mean - Z95**2 * self.correlation * top.sd * bottom.sd
        constant = top.mean**2 - (Z95 * top.sd) ** 2
        far = cross + np.sqrt(np.maximum(cross**2 - square * constant, 0))
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = constant / far, far / square
        return np.where(constant <= 0, 0, low), np.where(square <= 0, np.inf, high)

    def p_values(self, min_fold: float, higher: "bool | Bools", lower: "bool | Bools") -> Floats:
        """For being over `min_fold` times higher, or lower, or either. NaN if neither is asked."""
        from scipy.special import ndtr

        z = np.fmax(
            np.where(higher, self.z(min_fold), np.nan),
            np.where(lower, -self.z(1 / min_fold), np.nan),
        )
        return np.minimum(ndtr(-z) * (1 + (np.asarray(higher) & lower)), 1)


class RootComparison(Comparison):
    """A comparison of levels whose square roots have normal errors.

    Expression is never negative, and its error grows with it. Taken as normal, a level of
    2,000 ± 600 would hardly differ from 0. A root N(m, s²) has the level's mean and sd if
    `m⁴ = mean² − sd² / 2` and `s² = mean − m²`.
    """

    @classmethod
    def of(cls, sides: Comparison) -> "RootComparison":
        return cls(sides.here, sides.there, sides.correlation)

    @cached_property
    def _roots(self) -> Comparison:
        def root(level: Level) -> Level:
            mean = np.maximum(level.mean, level.sd / 2**0.5)
            square = np.sqrt(np.maximum(mean**2 - level.sd**2 / 2, 0))
            return Level(np.sqrt(square), level.sd / np.sqrt(2 * (mean + square) + 1e-300))

        return Comparison(root(self.here), root(self.there), self.correlation)

    def z(self, fold: "float | Floats" = 1.0) -> Floats:
        return self._roots.z(np.sqrt(fold))

    def fold_interval(self) -> tuple[Floats, Floats]:
        low, high = self._roots.fold_interval()
        return low**2, high**2


@dataclass(frozen=True, eq=False)
class Enrichment:
    """One comparison for each gene, or for each set. `q_value` is NaN where none was made."""

    fold: Floats
    fold_low: Floats
    fold_high: Floats
    q_value: Floats

    def order(self, fdr: float, direction: str) -> Ints:
        """The discoveries first, then by the least fold that the data allow."""
        with np.errstate(divide="ignore"):
            rising, falling = [self.fold, self.fold_low], [1 / self.fold, 1 / self.fold_high]
        both = list(map(np.fmax, rising, falling))
        fold, least = {"higher": rising, "lower": falling, "both": both}[direction]
        q_value = self.q_value
        return np.lexsort((-fold, q_value, -least, np.isnan(q_value), ~(q_value <= fdr)))


def compare(
    sides: Comparison, higher: "bool | Bools", lower: "bool | Bools", min_fold: float = 1.0
) -> Enrichment:
    """`higher` and `lower` say where each is to be tested."""
    q_value = benjamini_hochberg(sides.p_values(min_fold, higher, lower))
    return Enrichment(sides.fold, *sides.fold_interval(), q_value)


def benjamini_hochberg(p_values: Floats, tests: int | None = None) -> Floats:
    """For each test, the least false discovery rate at which it is a discovery. NaN is no test.

    If these are only the p values up to some level, of so many `tests`, then the q values up to
    that level are still exact.
    """
    tested, q_values = ~np.isnan(p_values), np.full(p_values.shape, np.nan)
    order = np.argsort(found := p_values[tested])
    rates = found[order] * (tests or len(order)) / np.arange(1, len(order) + 1)
    found[order] = np.minimum.accumulate(rates[::-1])[::-1].clip(max=1)
    q_values[tested] = found
    return q_values


def posterior_q_values(errors: Floats) -> Floats:
    """From each claim's posterior probability of being wrong: the mean of it and all smaller ones.

    Many sure claims would let a baseless one through, so each is also held to its own error.
    """
    order = np.argsort(errors, kind="stable")  # NaN sorts last
    running = np.cumsum(errors[order]) / np.arange(1, len(errors) + 1)
    last_equal = np.searchsorted(errors[order], errors, side="right") - 1
    return np.maximum(running[last_equal], errors / _WEAKEST)

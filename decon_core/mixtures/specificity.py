"""A type's level of each gene beside that of its closest rival."""

import numpy as np

from decon_core.analysis.enrichment import Z95, Comparison
from decon_core.analysis.regions import Level
from decon_core.arrays import Floats, Ints

_ROUNDING = 1e-6
_NEWTON_STEPS = 25


class _Multiplicative(Comparison):
    """Errors that multiply: a level may be some times lower than it seems, but is never 0."""

    def z(self, fold: "float | Floats" = 1.0) -> Floats:
        """How many standard deviations each side must move before the two meet."""
        scaled = Level(fold * self.there.mean, fold * self.there.sd)
        is_higher = self.here.mean >= scaled.mean
        sides = Comparison(scaled, self.here, self.correlation).swapped(is_higher)
        top, bottom, z = sides.here, sides.there, np.zeros(len(is_higher))
        rate, slope = _log_sd(top), bottom.sd + _ROUNDING * top.mean + 1e-300
        for _ in range(_NEWTON_STEPS):  # the gap is convex, so they rise steadily to its root
            lowered = top.mean * np.exp(-rate * z)
            z += (lowered - bottom.mean - slope * z) / (rate * lowered + slope)
        return np.where(is_higher, z, -z)

    def fold_interval(self) -> tuple[Floats, Floats]:
        (low, high), (other_low, other_high) = (
            (side.mean * np.exp(-Z95 * _log_sd(side)), side.mean + Z95 * side.sd)
            for side in (self.here, self.there)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            return low / other_high, high / other_low


def _log_sd(level: Level) -> Floats:
    return np.sqrt(np.log1p((level.sd / np.where(level.mean > 0, level.mean, np.inf)) ** 2))


def against_rivals(
    levels: Level, types: Ints, rivals: Ints, direction: str, *, multiplicative: bool
) -> Comparison:
    """The mean of `types`, and the rival that it is hardest to be `higher` than, `lower`, or both.

    `levels` is genes × types. The types' errors are correlated in unknown ways, so the worst case
    is taken: their standard deviations add.
    """
    genes = np.arange(len(levels.mean))
    here = Level(levels.mean[:, types].mean(axis=1), levels.sd[:, types].mean(axis=1))
    there = Level(*np.full((2, len(genes)), np.nan))
    if len(rivals):
        lead = here.mean[:, None] - levels.mean[:, rivals]
        margin = {"higher": lead, "lower": -lead, "both": np.abs(lead)}[direction]
        there = levels[genes, rivals[np.nan_to_num(margin, nan=np.inf).argmin(axis=1)]]
    return (_Multiplicative if multiplicative else Comparison)(here, there, -np.ones(len(genes)))

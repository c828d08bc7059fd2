"""Cycle thresholds: undetected and impossible wells, and dCt against housekeeping genes.

A Ct is infinite where the gene was not detected, and NaN where the well tells nothing.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats, Ints

MOST_CYCLES = 50
BIOMARK_UNDETECTED = 999
_LEAST_STAND_IN = 20
_STAND_IN_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Wells:
    """Cleaned `ct` (samples × genes), the stand-in applied, and where values were impossible."""

    ct: Floats
    stand_in: float | None
    impossible: Bools

    @classmethod
    def clean(cls, raw: Floats, undetected: float | None) -> "Wells":
        """No run goes past its stand-in: a later Ct is reported, and counts as undetected."""
        stand_in = _evident_stand_in(raw) if undetected is None else undetected
        absent = np.isposinf(raw) | (raw == BIOMARK_UNDETECTED) | (raw == stand_in)
        nonsense = ~absent & ((raw <= 0) | (raw > MOST_CYCLES))
        limit = stand_in if stand_in is not None and stand_in > 0 else np.inf
        late = ~absent & ~nonsense & (raw > limit)
        ct = np.where(absent | late, np.inf, np.where(nonsense, np.nan, raw))
        return cls(ct, stand_in, nonsense | late)


def _evident_stand_in(raw: Floats) -> float | None:
    """A late value that far more wells share than any other, with next to none beyond it."""
    values, counts = np.unique(raw[(raw > 0) & (raw <= MOST_CYCLES)], return_counts=True)
    if len(values) < 2:
        return None
    top = counts.argmax()
    piled = counts[top] >= max(5, _STAND_IN_SHARE * counts.sum(), 2 * np.sort(counts)[-2])
    last = counts[top + 1 :].sum() <= _STAND_IN_SHARE * counts.sum()
    return float(values[top]) if piled and last and values[top] >= _LEAST_STAND_IN else None


def delta_ct(ct: Floats, housekeeping: Ints) -> tuple[Floats, Floats]:
    """`mean housekeeping Ct − Ct`, and that mean, which is NaN where one of the genes failed.

    The mean Ct is the geometric mean of the genes' expression. Undetected wells get −inf.
    """
    level = ct[:, housekeeping].mean(axis=1)
    level[np.isinf(level)] = np.nan
    return level[:, None] - ct, level

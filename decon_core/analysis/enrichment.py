"""Whether one average exceeds another: the fold, its interval and a false discovery rate."""

import math
from dataclasses import dataclass

import numpy as np

from decon_core.analysis.regions import Level
from decon_core.arrays import Bools, Floats, Ints

Z95 = 1.959964  # standard deviations either side of a 95% interval

# Exact data can give a variance of 0, and then rounding would count as enrichment.
_ROUNDING = 1e-6
_erfc = np.vectorize(math.erfc, otypes=[float])  # SciPy's would double a query's start-up


@dataclass(frozen=True, eq=False)
class Enrichment:
    """One comparison for each gene, or for each lineage. `q_value` is NaN where none was made."""

    fold: Floats
    fold_low: Floats
    fold_high: Floats
    q_value: Floats
    enriched: Bools
    order: Ints  # the enriched first, then by `fold_low`


def compare(
    here: Level,
    there: Level,
    testable: Bools,
    fdr: float,
    min_fold: float = 1.0,
    independent: bool = False,
) -> Enrichment:
    """Test `here > min_fold × there`, one-sided.

    Unless the two are `independent`, their errors are taken to be perfectly opposed: the worst
    case, and nearly the true one, since expression that is not here must be there.
    """
    floor = _ROUNDING * (here.mean + there.mean)
    here, there = (Level(side.mean, np.maximum(side.sd, floor)) for side in (here, there))
    correlation = 0.0 if independent else -1.0
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = min_fold * there.sd
        sd = np.sqrt(here.sd**2 - 2 * correlation * here.sd * spread + spread**2)
        z = np.where(testable, (here.mean - min_fold * there.mean) / sd, np.nan)
        fold = here.mean / there.mean
        low, high = _fieller(here, there, correlation)
        q_value = benjamini_hochberg(_erfc(z / math.sqrt(2)) / 2)
    enriched = q_value <= fdr
    order = np.lexsort((-here.mean, -fold, -z, -low, np.isnan(z), ~enriched))  # NaN sorts last
    return Enrichment(fold, low, high, q_value, enriched, order)


def _fieller(top: Level, bottom: Level, correlation: float) -> tuple[Floats, Floats]:
    """Fieller's 95% interval of a ratio: the folds f at which `top - f × bottom` could be 0."""
    square = bottom.mean**2 - (Z95 * bottom.sd) ** 2
    cross = top.mean * bottom.mean - Z95**2 * correlation * top.sd * bottom.sd
    constant = top.mean**2 - (Z95 * top.sd) ** 2
    far = cross + np.sqrt(np.maximum(cross**2 - square * constant, 0))
    return np.where(constant <= 0, 0, constant / far), np.where(square <= 0, np.inf, far / square)


def benjamini_hochberg(p_values: Floats) -> Floats:
    """For each test, the least false discovery rate at which it is a discovery. NaN is no test."""
    tested = np.flatnonzero(~np.isnan(p_values))
    worst_first = tested[np.argsort(-p_values[tested])]
    scaled = p_values[worst_first] * len(tested) / np.arange(len(tested), 0, -1)
    q_values = np.full(len(p_values), np.nan)
    q_values[worst_first] = np.minimum.accumulate(scaled)
    return q_values

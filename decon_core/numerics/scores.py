"""How close estimates come to a known truth. Rows are genes and columns are cells."""

import numpy as np

from decon_core.arrays import Bools, Floats

# An estimate that varies by less than this share of its level is flat but for rounding.
_FLAT = 1e-9
Z_LIMIT = 5  # as in the paper, scores beyond it count as it in histograms and sds


def correlation(truth: Floats, estimate: Floats) -> Floats:
    """Pearson's r for each gene: 0 for a flat estimate, NaN for a flat truth."""
    (true, true_varies), (found, found_varies) = standardised(truth), standardised(estimate)
    return np.where(true_varies, (true * found).sum(axis=-1) * found_varies, np.nan)


def auc(on: Bools, estimate: Floats) -> Floats:
    """The chance that a cell that is on outranks one that is off; NaN if there is no such pair."""
    from scipy.stats import rankdata  # slow to import, and `decon design` needs none of it

    lit = on.sum(axis=-1)
    pairs = lit * (on.shape[-1] - lit)
    wins = (rankdata(estimate, axis=-1) * on).sum(axis=-1) - lit * (lit + 1) / 2
    return wins / np.where(pairs > 0, pairs, np.nan)


def z_scores(truth: Floats, mean: Floats, variance: Floats) -> Floats:
    """Errors in standard deviations. A value that the data fix, and fix rightly, scores 0."""
    rounding = 1e-6 * np.abs(truth).max(axis=-1, keepdims=True)
    with np.errstate(invalid="ignore"):
        return (truth - mean) / np.maximum(np.sqrt(variance), rounding)


def coverage(z: Floats) -> Floats:
    """For each gene, the share of true values within two standard deviations of the mean."""
    known = np.count_nonzero(~np.isnan(z), axis=-1)
    return np.count_nonzero(np.abs(z) <= 2, axis=-1) / np.where(known > 0, known, np.nan)


def centred(values: Floats) -> Floats:
    return values - values.mean(axis=-1, keepdims=True)


def standardised(values: Floats) -> tuple[Floats, Bools]:
    """Each row centred and scaled to length 1, and whether it varies enough for that."""
    departures = centred(values)
    length = np.linalg.norm(departures, axis=-1)
    varies = length > _FLAT * np.linalg.norm(values, axis=-1)
    return departures / np.where(varies, length, 1)[..., None], varies

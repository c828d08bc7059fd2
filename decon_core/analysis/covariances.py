"""The covariance of two averages, from the variances that a method can give."""

import numpy as np

from decon_core.analysis.enrichment import Comparison
from decon_core.analysis.regions import Level
from decon_core.arrays import Bools, Floats

_MOST_CORRELATED = 0.98  # nearer to 1, the variance of a difference is lost in rounding
_RESOLVED = 2e-3  # of the whole's variance, by the stored precision of cell_covariance


def with_covariance(
    bounded: Comparison, is_stored: Bools, here: Floats, there: Floats, difference: Floats
) -> Comparison:
    """From the variances of both sides and of their difference.

    A side that `is_stored` (2 × pairs) keeps its own. What that has in excess counts as
    independent error.
    """
    covariance, sds = (here + there - difference) / 2, []
    for side, stored, variance in zip(
        (bounded.here, bounded.there), is_stored, (here, there), strict=True
    ):
        sds.append(sd := np.where(stored, side.sd, np.minimum(side.sd, np.sqrt(variance))))
        covariance = covariance * np.minimum(sd / (np.sqrt(variance) + 1e-150), 1)
    return _improved(bounded, sds[0], sds[1], covariance)


def against_the_rest(
    bounded: Comparison, share: Floats, whole_variance: Floats, with_whole: Floats
) -> Comparison:
    """For `whole = share × here + (1 − share) × there`, given the covariance of `here` with it."""
    own = bounded.here.sd**2
    # Where `here` has nearly all the variance, the rest's is lost in the covariances' rounding.
    least = np.fmin(_RESOLVED * whole_variance, ((1 - share) * bounded.there.sd) ** 2)
    rest = np.maximum(whole_variance - 2 * share * with_whole + share**2 * own, least.clip(0))
    covariance = (with_whole - share * own) / (1 - share)
    return _improved(bounded, bounded.here.sd, np.sqrt(rest) / (1 - share), covariance)


def _improved(bounded: Comparison, here: Floats, there: Floats, covariance: Floats) -> Comparison:
    """The bounds stand where the covariance is unknown."""
    correlation = (covariance / (here * there + 1e-300)).clip(-1, _MOST_CORRELATED)
    known = ~np.isnan(correlation)
    return Comparison(
        Level(bounded.here.mean, np.where(known, here, bounded.here.sd)),
        Level(bounded.there.mean, np.where(known, there, bounded.there.sd)),
        np.where(known, correlation, bounded.correlation),
    )

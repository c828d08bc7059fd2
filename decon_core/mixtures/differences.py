"""Tests between two groups of mixtures, of each type's proportion and of its expression.

Proportions get Welch's t test after the arcsine square root. Expression follows csSAM (Shen-Orr et
al. 2010): each group has signatures of its own, here by weighted least squares with the variance
`read size · μ + c μ²` times a scale for each gene. The scales are moderated across genes, as in
Smyth (2004), and each type's difference is a t statistic. False discovery rates are Benjamini and
Hochberg's: over the types for proportions, and over a type's genes for expression.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from decon_core.analysis.enrichment import benjamini_hochberg
from decon_core.arrays import Bools, Floats
from decon_core.mixtures.model import GENE_ERROR
from decon_core.mixtures.solvability import MOST_GAIN, error_gain
from decon_core.numerics.inversion import invert
from decon_core.numerics.linalg import RowProducts, apply
from decon_core.numerics.nonnegative import nonnegative

_FEWEST_READS = 1  # in a mixture, on average
_FEWEST_TO_MODERATE = 20
_MOST_PRIOR_DEGREES = 20.0  # real genes' variances have heavier tails than the fit can show
_EVEN_SHARE = 0.2  # of the weights' means, taken from the gene's average level
_IN_CACHE = 2**17  # numbers


@dataclass(frozen=True, eq=False)
class Differences:
    """Types, or genes × types. NaN marks what was not tested."""

    control: Floats
    group: Floats
    standard_error: Floats
    p: Floats
    q: Floats


def compare_proportions(control: Floats, group: Floats) -> Differences:
    """Each argument is mixtures × types."""
    sides = control, group
    angles = [np.arcsin(np.sqrt(np.minimum(side, 1))) for side in sides]
    moments = [(side.mean(axis=0), side.std(axis=0, ddof=1), len(side)) for side in angles]
    with np.errstate(invalid="ignore", divide="ignore"):
        p = stats.ttest_ind_from_stats(*moments[0], *moments[1], equal_var=False).pvalue
    error = np.sqrt(sum(side.var(axis=0, ddof=1) / len(side) for side in sides))
    return Differences(control.mean(axis=0), group.mean(axis=0), error, p, benjamini_hochberg(p))


def testable_types(
    proportions: Floats, scatter: Floats, control: Bools, group: Bools
) -> tuple[Bools, Bools]:
    """The types that are present in both groups, and those whose proportions vary enough in both.

    `scatter` is the covariance of each mixture's error, which must not pass for variation.
    """
    present = (proportions[control].sum(axis=0) > 0) & (proportions[group].sum(axis=0) > 0)
    testable = present & (min(control.sum(), group.sum()) > present.sum())
    for rows in (control, group):
        errors = scatter[np.ix_(rows, present, present)]
        testable[present] &= error_gain(proportions[np.ix_(rows, present)], errors) <= MOST_GAIN
    return present, testable


def compare_expression(
    design: Floats, read_size: Floats, values: Floats, control: Bools, group: Bools
) -> Differences:
    """`design` is mixtures × types and `values` genes × mixtures; the masks pick the mixtures."""
    both = control | group
    reads = np.nan_to_num(values[:, both]) / np.maximum(read_size[both], 1e-300)
    tested = np.flatnonzero(reads.mean(axis=1) >= _FEWEST_READS)
    sides = [
        (design[rows], read_size[rows], values[np.ix_(tested, rows)]) for rows in (control, group)
    ]
    error = GENE_ERROR**2
    for _ in range(3):
        fits = [_GroupFit.of(*side, error) for side in sides]
        degrees = fits[0].degrees + fits[1].degrees
        scales = (fits[0].squares + fits[1].squares) / np.where(degrees > 0, degrees, np.nan)
        if np.isfinite(scales).any():
            error *= max(float(np.nanmedian(scales)), 1e-3)
    scales, degrees = _moderated(scales, degrees)

    first, second = (fit.levels for fit in fits)
    drift = _common_ratio(first, second, scales[:, None] * (fits[0].gains + fits[1].gains))
    second = second / drift
    errors = np.sqrt(scales[:, None] * (fits[0].gains + fits[1].gains / drift**2))
    p = 2 * special.stdtr(degrees[:, None], -np.abs(second - first) / errors)
    columns = np.full((5, len(values), design.shape[1]), np.nan)
    columns[:, tested] = (
        first,
        second,
        errors,
        p,
        np.transpose([benjamini_hochberg(each) for each in p.T]),
    )
    return Differences(*columns)


@dataclass(frozen=True, eq=False)
class _GroupFit:
    """Unconstrained `levels`, whose variances are `gains` times the gene's scale."""

    levels: Floats
    gains: Floats
    squares: Floats
    degrees: Floats

    @classmethod
    def of(cls, design: Floats, read_size: Floats, values: Floats, error: float) -> "_GroupFit":
        step = max(1, _IN_CACHE // (len(design) + design.shape[1] ** 2))
        blocks = (values[start : start + step] for start in range(0, max(len(values), 1), step))
        fits = (vars(cls._of_block(design, read_size, block, error)).values() for block in blocks)
        return cls(*map(np.concatenate, zip(*fits, strict=True)))

    @classmethod
    def _of_block(
        cls, design: Floats, read_size: Floats, values: Floats, error: float
    ) -> "_GroupFit":
        present, values = ~np.isnan(values), np.nan_to_num(values)
        sizes, products = design.sum(axis=1), RowProducts(design.T)
        average = (values.sum(axis=1) + read_size.mean()) / np.maximum(present @ sizes, 1e-300)
        even = np.maximum(average, 1e-100)[:, None] * sizes
        weights = present / (even * (read_size + error * even))
        fitted = nonnegative(products.gram(weights), (weights * values) @ design) @ design.T
        means = (1 - _EVEN_SHARE) * fitted + _EVEN_SHARE * even
        weights = present / (means * (read_size + error * means))
        inverse = invert(products.gram(weights))[0]
        degrees = present.sum(axis=1) - design.shape[1]
        inverse[degrees < 0] = np.nan
        levels = apply(inverse, (weights * values) @ design)
        squares = (weights * (values - levels @ design.T) ** 2).sum(axis=1)
        return cls(levels, np.einsum("gkk->gk", inverse), squares, degrees)


def _moderated(scales: Floats, degrees: Floats) -> tuple[Floats, Floats]:
    """Shrunk under the scaled inverse chi-square prior that matches their logs' two moments."""
    known = scales > 0
    scales = np.where(known, scales, np.nan)
    if known.sum() < _FEWEST_TO_MODERATE:
        return scales, degrees
    half = degrees[known] / 2
    logs = np.log(scales[known]) - special.digamma(half) + np.log(half)
    beyond = logs.var(ddof=1) - special.polygamma(1, half).mean()
    prior = _MOST_PRIOR_DEGREES
    if beyond > special.polygamma(1, prior / 2):
        prior = optimize.brentq(lambda d: special.polygamma(1, d / 2) - beyond, 1e-6, prior)
    typical = np.exp(logs.mean() + special.digamma(prior / 2) - np.log(prior / 2))
    return (degrees * scales + prior * typical) / (degrees + prior), degrees + prior


def _common_ratio(first: Floats, second: Floats, variances: Floats) -> Floats:
    """Each type's median ratio over its well-measured genes.

    A change that all of a type's genes share is one of its amount, as when some markers differ.
    """
    ratios = np.ones(first.shape[1])
    sure = (first > 0) & (second > 0) & ((first + second) ** 2 > 25 * variances)
    for column in np.flatnonzero(sure.sum(axis=0) >= _FEWEST_TO_MODERATE):
        genes = sure[:, column]
        ratios[column] = np.median(second[genes, column] / first[genes, column])
    return ratios

"""Each type's expression in each mixture.

In a mixture, a type's level of a gene is taken to be log-normal around its baseline s, with one
sd for each gene. Given the measurement y, with mean μ and the types' shares w of it, the levels
move by `s · t^(w / Σ w²)`, where `t = 1 + ρ (y / μ − 1)` and ρ is the part of y's variance that is
not counting noise. They are then scaled to add up to `t μ`. So a departure goes to the types that
give most of the gene, and a type that gives little of it stays at its baseline level.
"""

import numpy as np

from decon_core.analysis.regions import Level
from decon_core.arrays import Arrays, Floats
from decon_core.methods.base import Variable
from decon_core.mixtures.model import BACKGROUND, GENE_ERROR

VARIABLES = {
    "expression_mean": Variable(
        ("mixture", "type"), "expression in a type in one mixture", 1, "float32"
    ),
    "expression_variance": Variable(
        ("mixture", "type"), "variance of expression_mean", 2, "float32"
    ),
}
_REFERENCE_ERROR = 0.5  # coefficient of variation of a type's level between reference and mixtures
_PRIOR_MIXTURES = 4  # worth of `GENE_ERROR` in each gene's own variation


def baseline_levels(
    signature: tuple[Floats, Floats],
    reference: tuple[Floats, Floats],
    design: Floats,
    read_size: Floats,
    values: Floats,
) -> tuple[Floats, Floats]:
    """The signature and the reference, averaged by their precision, and the variance of that.

    Each is a mean and a variance (genes × types), with NaN where unknown. The reference is first
    brought to the gene's level in the mixtures.
    """
    expected = np.einsum("gk,gk->g", reference[0], ~np.isnan(values) @ design)
    with np.errstate(invalid="ignore", divide="ignore"):
        factor = (np.nansum(values, axis=1) / expected)[:, None]
        level = np.where(np.isfinite(factor), factor, np.nan) * reference[0]
        variance = factor**2 * reference[1] + (_REFERENCE_ERROR * level) ** 2
    variance += (BACKGROUND * level.max(axis=1, keepdims=True)) ** 2
    # That level fixes the types' sum, and so nearly fixes a type that gives most of the gene.
    amounts, count = design.mean(axis=0), len(design)
    average = level @ amounts
    noise = (GENE_ERROR**2 * average + read_size.mean()) * average / count
    explained = variance * amounts**2 / (variance @ amounts**2 + noise + 1e-100)[:, None]
    variance *= 1 - explained
    means, variances = np.array([signature[0], level]), np.array([signature[1], variance])
    # A signature with no variance, as from as many mixtures as types, counts only if it is alone.
    precisions = np.where(np.isnan(means), 0, np.nan_to_num(1 / (variances + 1e-100), nan=1e-100))
    total = np.where(precisions.any(axis=0), precisions.sum(axis=0), np.nan)
    known = np.isfinite(variances + means).any(axis=0)
    return np.nansum(precisions * means, axis=0) / total, np.where(known, 1 / total, np.nan)


def in_each_mixture(
    level: Floats, variance: Floats, design: Floats, read_size: Floats, values: Floats
) -> Arrays:
    """Genes × mixtures × types, from the baselines (genes × types) and the mixtures' values."""
    shares = np.nan_to_num(level)[:, None, :] * design
    expected = shares.sum(axis=2)
    seen = (expected > 0) & ~np.isnan(values)
    expected = np.where(seen, expected, 1)
    shares *= (seen / expected)[:, :, None]
    departure = np.where(seen, values / expected - 1, 0)
    counting, focus = seen * read_size / expected, np.einsum("gmk,gmk->gm", shares, shares)

    # Moments, weighted so that mixtures with next to no reads of the gene do not decide.
    weights = seen / (1 + counting / GENE_ERROR**2) ** 2
    surplus = np.maximum((weights * (departure**2 - counting)).sum(axis=1), 0)
    prior = _PRIOR_MIXTURES / design.shape[1]
    varying = (surplus + prior * GENE_ERROR**2) / ((weights * focus).sum(axis=1) + prior)
    focus = np.where(seen, focus, 1)
    real = varying[:, None] * focus / (varying[:, None] * focus + counting)

    target = np.maximum(1 + real * departure, 1e-6)
    reach = shares / focus[:, :, None]
    ratios = np.exp(reach * np.log(target)[:, :, None])
    total = np.where(seen, np.einsum("gmk,gmk->gm", shares, ratios), 1)
    ratios *= (target / total)[:, :, None]
    unsettled = np.maximum(1 - real[:, :, None] * reach * shares, 0)
    doubt = varying[:, None, None] * level[:, None, :] ** 2 * unsettled + variance[:, None, :]
    return {
        "expression_mean": (level[:, None, :] * ratios).astype(np.float32),
        "expression_variance": (doubt * ratios**2).astype(np.float32),
    }


def over_mixtures(each: Level) -> Level:
    """The average of genes × mixtures × types. Its error is mostly shared, so does not shrink."""
    known = ~np.isnan(each.mean)
    counts = np.where(known.any(axis=1), known.sum(axis=1), np.nan)
    return Level(*(np.where(known, part, 0).sum(axis=1) / counts for part in (each.mean, each.sd)))

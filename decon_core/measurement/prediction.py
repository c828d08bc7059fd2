"""How well each sample is predicted by the other gates, if related cells express alike.

A gene's samples are taken as `y ~ N(level · 1, K + noise)`, with K from random effects of cells,
lineages and tissues. Each gate is left out in turn, and predicted by its conditional mean. Its
score is the correlation, over genes, of predicted with measured enrichment.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy

_LEVEL_VARIANCE = 1e3  # a gene's overall level is all but free
_CLEAR = 3.5  # standard errors of a correlation
_MANY = 100  # gates
_OWN_VARIANCE = 0.02  # of all cells: a lineage this large has a variance of its own when learnt
_SHORTFALL = 0.25  # of a correlation, by which a correct gate can stray on real genes
_MISFIT = 0.1  # share of a sample's variance that no model of the cells is trusted to explain


@dataclass(frozen=True, eq=False)
class Prediction:
    """Linear maps from a gene's values to each sample's enrichment, as measured and as predicted.

    `moments` and `model` are the samples' covariance over genes, as found and as expected.
    """

    measured: Floats
    predicted: Floats
    moments: Floats
    model: Floats

    def correlations(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """Between measured and predicted, for each row's sum of samples: found, and expected."""
        left, right = contrasts @ self.measured, contrasts @ self.predicted
        return _correlations(left, right, self.moments), _correlations(left, right, self.model)

    def attainable(self, contrasts: Floats, families: Bools, genes: int) -> Floats:
        """The correlation that a regression on the samples outside each row's family reaches."""
        size = np.diag(self.moments).mean()
        precision = np.linalg.inv(
            self.moments + size * (_LEVEL_VARIANCE + 1e-6 * np.eye(len(self.moments)))
        )
        left = contrasts @ self.measured
        unexplained = np.array(
            [
                row[out] @ np.linalg.solve(precision[np.ix_(out, out)], row[out])
                for row, out in zip(left, families, strict=True)
            ]
        )
        unexplained /= np.maximum(((left @ self.moments) * left).sum(axis=1), 1e-14)
        return np.sqrt(np.maximum(1 - unexplained * genes / (genes - len(precision)), 0))


@dataclass(frozen=True)
class Verdict:
    """How the gates fare as a whole, and the worst of those that clearly fall short, if any."""

    unrelated: bool = False
    worst: int | None = None
    found: float = np.nan
    expected: float = np.nan

    def is_overturned_by(self, correlation: float) -> bool:
        return correlation > min(self.expected / 2, self.expected - _SHORTFALL)


def judge(
    prediction: Prediction, contrasts: Floats, families: Bools, small: Bools, genes: int
) -> Verdict:
    """Compare each gate's correlation with its benchmark, given how the other gates do.

    The benchmark is the lower of two: what the design leads one to expect, and what a regression
    on the data reaches with no design at all. A `small` gate often holds a lineage with genes of
    its own that no other gate can predict, so it must fall further short.
    """
    found, expected = prediction.correlations(contrasts)
    regressed = genes >= 3 * contrasts.shape[1]
    reached = prediction.attainable(contrasts, families, genes) if regressed else expected
    tested = np.flatnonzero((np.minimum(reached, expected) > 0.1) & np.isfinite(found))
    if len(tested) < 3:
        return Verdict()
    found, expected, reached = found[tested], expected[tested], reached[tested]
    typical = np.median(found / reached)
    if typical < 0.1:
        return Verdict(unrelated=len(tested) >= 10 and np.median(reached) * genes**0.5 > _CLEAR)
    benchmark = np.minimum(min(typical, 1) * reached, np.median(found / expected) * expected)
    shortfall = np.arctanh(benchmark.clip(0, 0.99)) - np.arctanh(found.clip(-0.99, 0.99))
    # The more evenly the gates are predicted, the smaller a shortfall that stands out.
    robust_sd = 1.4826 * np.median(np.abs(found / reached / typical - 1))
    poor = found < np.clip(1 - 5 * robust_sd, 0.25, 0.5) * benchmark
    poor &= (benchmark - found > _SHORTFALL) | (found * genes**0.5 < -2)
    poor &= ~small[tested] | (found < 0.25 * benchmark)
    # Among very many gates, chance alone takes one further.
    poor &= shortfall * genes**0.5 > np.sqrt(_CLEAR**2 + 2 * np.log(max(len(tested) / _MANY, 1)))
    if not poor.any():
        return Verdict()
    worst = np.where(poor, benchmark - found, -np.inf).argmax()
    return Verdict(False, int(tested[worst]), found[worst], benchmark[worst])


def _features(matrix: Floats, anatomy: Anatomy) -> tuple[Floats, Floats, Floats, Floats]:
    """Each row's share of every cell, lineage and tissue, and how late its cells are."""
    rows = matrix / matrix.sum(axis=1, keepdims=True)
    lineages = anatomy.lineage_sums(rows)
    tissues = rows @ (anatomy.tissue_of[:, None] == np.arange(len(anatomy.tissues)))
    time = np.empty((len(rows), 0))
    if anatomy.tree is not None:  # many genes rise or fall as development goes on
        lateness = (anatomy.tree.depth[anatomy.node] / max(anatomy.tree.depth.mean(), 1)) ** 2
        time = np.sqrt(len(anatomy)) / 12 * rows @ lateness[:, None]
    return rows, lineages, tissues, time


def sample_covariance(matrix: Floats, anatomy: Anatomy) -> Floats:
    """Of the averages over each row's cells, for a gene made of random lineages and tissues."""
    features = np.hstack(_features(matrix, anatomy))
    return np.asarray(features @ features.T)


def learnt_covariance(matrix: Floats, anatomy: Anatomy, signal: Floats, kept: Ints) -> Floats:
    """The same, with a variance for each large lineage and tissue that fits the `kept` samples.

    `signal` is the samples' covariance over genes, less their noise.
    """
    from scipy.optimize import nnls

    cells, lineages, tissues, time = _features(matrix, anatomy)
    is_large = anatomy.lineage_stop - anatomy.lineage_start > _OWN_VARIANCE * len(anatomy)
    single = np.hstack([lineages[:, is_large], tissues, time]).T[:, :, None]
    parts = [cells, lineages[:, ~is_large], *single]
    centring = np.eye(len(kept)) - 1 / len(kept)
    target = centring @ signal[np.ix_(kept, kept)] @ centring
    scale = np.maximum(np.diag(target), np.median(np.abs(np.diag(target))) + 1e-12) ** -0.5
    upper, scaled = (
        np.triu_indices(len(kept)),
        [scale[:, None] * (centring @ p[kept]) for p in parts],
    )
    design = np.column_stack([(part @ part.T)[upper] for part in scaled])
    variances = nnls(design, (target * np.outer(scale, scale))[upper], maxiter=50 * len(parts))[0]
    features = np.hstack([np.sqrt(v) * part for v, part in zip(variances, parts, strict=True)])
    return features @ features.T


def predict(
    moments: Floats, covariance: Floats, noise: Floats, family: Ints, trusted: Bools
) -> Prediction:
    """Predict each sample from the trusted ones outside its family, by Gaussian conditioning.

    `covariance` has one more row than there are samples, for the average over all cells: a
    sample's enrichment is its excess over that average. Predictions are linear in the data, so
    the samples' second `moments` over genes are all that is needed of them. `noise` is each
    sample's error variance on the scale of `moments`.
    """
    count = len(moments)
    contrasts = np.hstack([np.eye(count), -np.ones((count, 1))])
    covariance = contrasts @ covariance @ contrasts.T
    centring = np.eye(count) - 1 / count
    signal = np.diag(centring @ moments @ centring) - noise
    variance = np.maximum(np.diag(centring @ covariance @ centring), 1e-12)
    covariance *= max(np.median(signal / variance), 0.1 * np.median(noise / variance))
    errors = noise + _MISFIT * np.diag(covariance) + 1e-6 * np.diag(covariance).mean() + 1e-12
    level = _LEVEL_VARIANCE * (np.diag(covariance) + errors).max()
    model = covariance + np.diag(errors)
    precision = np.zeros((count, count))
    precision[np.ix_(trusted, trusted)] = np.linalg.inv(model[np.ix_(trusted, trusted)] + level)
    levels, enrichments = np.zeros((count, count)), np.zeros((count, count))
    of_level, of_samples = np.full(count, level) @ precision, covariance @ precision
    for label in np.unique(family):
        members = family == label
        out = members & trusted
        if out.sum() == trusted.sum():
            continue
        targets = np.vstack([of_level, of_samples[members]])
        targets -= targets[:, out] @ np.linalg.solve(precision[np.ix_(out, out)], precision[out])
        levels[members], enrichments[members] = targets[0] / targets[0].sum(), targets[1:]
    excess = np.eye(count) - levels
    enrichments -= enrichments.sum(axis=1, keepdims=True) * levels
    return Prediction(excess, enrichments, moments, model)


def _correlations(left: Floats, right: Floats, moments: Floats) -> Floats:
    def product(one: Floats, other: Floats) -> Floats:
        return np.asarray(((one @ moments) * other).sum(axis=1))

    scale = np.sqrt(np.maximum(product(left, left) * product(right, right), 0))
    return np.asarray(product(left, right) / np.where(scale > 1e-14, scale, np.nan))

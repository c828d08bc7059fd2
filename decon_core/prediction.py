"""How well each sample is predicted by the other gates, if related cells express alike."""

from dataclasses import dataclass

import numpy as np

from decon_core.anatomy import Anatomy
from decon_core.arrays import Bools, Floats, Ints

_LEVEL_VARIANCE = 1e3  # a gene's overall level is all but free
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


def sample_covariance(matrix: Floats, anatomy: Anatomy) -> Floats:
    """Of the averages over each row's cells, for a gene made of random lineages and tissues."""
    rows = matrix / matrix.sum(axis=1, keepdims=True)
    running = np.cumsum(np.pad(rows, ((0, 0), (1, 0))), axis=1)
    lineages = running[:, anatomy.lineage_stop] - running[:, anatomy.lineage_start]
    tissues = rows @ (anatomy.tissue_of[:, None] == np.arange(len(anatomy.tissues)))
    features = np.hstack([rows, lineages, tissues])
    return np.asarray(features @ features.T)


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
    spread = np.maximum(np.diag(centring @ covariance @ centring), 1e-12)
    covariance *= max(np.median(signal / spread), 0.1 * np.median(noise / spread))
    errors = noise + _MISFIT * np.diag(covariance) + 1e-6 * np.diag(covariance).mean() + 1e-12
    level = _LEVEL_VARIANCE * (np.diag(covariance) + errors).max()
    model = covariance + np.diag(errors)
    precision = np.zeros((count, count))
    precision[np.ix_(trusted, trusted)] = np.linalg.inv(model[np.ix_(trusted, trusted)] + level)
    levels, enrichments = np.zeros((count, count)), np.zeros((count, count))
    for label in np.unique(family):
        members = family == label
        out = members & trusted
        if out.sum() == trusted.sum():
            continue
        targets = np.vstack([np.full(count, level), covariance[members]]) @ precision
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

"""Fits the patterned model: damped Gauss-Newton steps on the field, then a Laplace posterior."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from decon_core.arrays import Floats
from decon_core.informed.explanation import Explanation, log_density, row_sums
from decon_core.informed.observed import Observed
from decon_core.informed.prior import Prior, Weights
from decon_core.linalg import apply, invert

# Each step takes the data to have this extra relative variance, so that they are met gradually.
_SLACK = 0.1 * 0.3 ** np.arange(7)
_NEUTRAL_STEPS = 2  # before the prior adapts to the gene
_DAMPING = 0.85
_LONGEST_STEP = 1.0
# Variance of each cell about the field, per squared slope. It is added to the expression, not to
# the field, where the mode would pile a gene into single cells.
_SCATTER = 0.3
_AMPLITUDE_PRIOR = 1.25  # in measurements' worth
_K = (1, 0, 0, 1)


@dataclass(frozen=True, eq=False)
class PatternedFit:
    """`pull` is `inverse` times the data's departure from the linearised prior mean."""

    levels: Floats
    pull: Floats
    inverse: Floats
    explanations: list[Explanation]


class Patterned:
    def __init__(self, prior: Prior, rows: Floats) -> None:
        self.prior, self.kinship = prior, prior.kinship
        self.rows, self.columns = rows, np.ascontiguousarray(rows.T)

    def fit(self, observed: Observed) -> PatternedFit:
        prior, genes = self.prior, len(observed)
        field = np.zeros((genes, len(self.columns)))
        weights, amplitude = prior.neutral(genes), np.ones(genes)
        for step, slack in enumerate(_SLACK):
            levels, slope = prior.link(field)
            if step >= _NEUTRAL_STEPS:
                weights = prior.adapted(levels)
            signal, loadings = self._covariance_of_data(slope, weights)
            signal *= amplitude[:, None, None]
            data, errors = observed.near(levels, slack)
            departure = data - apply(self.rows, levels - slope * field)
            inverse, _ = invert(signal + errors)
            pull = apply(inverse, departure)
            wanted = self._field(pull * amplitude[:, None], slope, loadings, weights)
            field = field + np.clip(_DAMPING * (wanted - field), -_LONGEST_STEP, _LONGEST_STEP)
            # MacKay's update: the fitted field's squared length over its degrees of freedom.
            length = amplitude * row_sums(pull, apply(signal, pull))
            freedom = row_sums(inverse, signal).sum(axis=1)
            amplitude = (length + _AMPLITUDE_PRIOR) / (freedom + _AMPLITUDE_PRIOR)
        return self._posterior(observed, field, amplitude)

    def _posterior(self, observed: Observed, field: Floats, amplitude: Floats) -> PatternedFit:
        levels, slope = self.prior.link(field)
        weights = self.prior.adapted(levels)
        signal, loadings = self._covariance_of_data(slope, weights)
        data, errors = observed.near(levels)
        departure = data - apply(self.rows, levels - slope * field)
        inverse, log_determinant = invert(signal * amplitude[:, None, None] + errors)
        pull = apply(inverse, departure)
        evidence = log_density(row_sums(pull, departure), log_determinant, len(self.rows))
        each = levels, slope, weights.features, weights.spread, loadings, amplitude, inverse
        explanations = [
            Explanation(value, partial(self._moments, *gene))
            for value, *gene in zip(evidence, *each, strict=True)
        ]
        return PatternedFit(levels, pull, inverse, explanations)

    def _covariance_of_data(self, slope: Floats, weights: Weights) -> tuple[Floats, Floats]:
        """For each gene, the data's prior covariance and how they depend on the features."""
        genes, rank = len(slope), len(self.rows)
        signal = np.empty((genes, rank, rank))
        loadings = np.empty((genes, rank, self.prior.features.shape[1]))
        own = (self.prior.own + _SCATTER) * slope**2
        for gene in range(genes):
            related = self.kinship.covary(
                self.columns, slope[gene], weights.spread[gene], own[gene]
            )
            np.matmul(self.rows, related, out=signal[gene])
            np.matmul(self.rows * slope[gene], self.prior.features, out=loadings[gene])
        return signal + (loadings * weights.features[:, None]) @ loadings.mT, loadings

    def _field(self, pull: Floats, slope: Floats, loadings: Floats, weights: Weights) -> Floats:
        field = apply(self.prior.features, apply(loadings.mT, pull) * weights.features)
        force = slope * apply(self.columns, pull)
        ones = np.ones(len(self.columns))
        own = self.prior.own * ones
        for gene, spread in enumerate(weights.spread):
            field[gene] += self.kinship.covary(force[gene, :, None], ones, spread, own)[:, 0]
        return field

    def _moments(
        self,
        levels: Floats,
        slope: Floats,
        variances: Floats,
        spread: Floats,
        loadings: Floats,
        amplitude: float,
        inverse: Floats,
    ) -> tuple[Floats, Floats]:
        features, kinship = self.prior.features, self.kinship
        own = (self.prior.own + _SCATTER) * slope**2
        shared = features @ (loadings * variances).T
        shared *= slope[:, None]
        shared += kinship.covary(self.columns, slope, spread, own)
        shared = kinship.averages(shared, np.ones(len(slope)))
        before = kinship.variances(slope, spread, own)
        before += kinship.feature_variances(features, slope, variances)
        explained = amplitude * row_sums(shared @ inverse, shared)
        return levels, amplitude * np.maximum(before - explained, 0)

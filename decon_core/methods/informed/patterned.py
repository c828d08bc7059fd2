"""Fits the patterned model: Gauss-Newton steps on the field, then a Laplace posterior."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from decon_core.arrays import Floats
from decon_core.methods.informed.explanation import Explanation, log_density, row_sums
from decon_core.methods.informed.observed import Observed
from decon_core.methods.informed.prior import Prior, Weights
from decon_core.numerics.linalg import apply, invert

# Each step takes the data to have this extra relative variance, so that they are met gradually.
_SLACK = (1e-2, 2e-3, 5e-4, 1e-4, 0)
_NEUTRAL_STEPS = 2  # before the prior adapts to the gene
_LONGEST_STEP = 2.0
_AMPLITUDE_PRIOR = 1.25  # in measurements' worth
# The Laplace variance is too wide for dim cells, whose errors are mostly tiny, and too narrow for
# bright ones, whose peaks the mode flattens. It changes by these shares; less for larger targets.
_DIM_CHANGE, _BRIGHT_CHANGE = -0.7, 1.5
_BRIGHT = 5.0  # times the gene's average: halfway between the two
_VECTOR = 8  # numbers in a SIMD register


@dataclass(frozen=True, eq=False)
class PatternedFit:
    """`pull` is `inverse` times the data's departure from the linearised prior mean."""

    levels: Floats
    pull: Floats
    inverse: Floats
    explanations: list[Explanation]


class Patterned:
    def __init__(self, prior: Prior, rows: Floats) -> None:
        self.prior, self.kinship, self.rows = prior, prior.kinship, rows
        self._columns = np.pad(rows.T, [(0, 0), (0, -len(rows) % _VECTOR)]).copy()
        self._ones = np.ones(rows.shape[1])
        self._smallness = self.kinship.target_sizes**-0.3
        self._start = self._linearised(prior.link(0 * self._ones[None])[1], prior.neutral(1))

    def fit(self, observed: Observed) -> PatternedFit:
        prior, genes = self.prior, len(observed)
        field = np.zeros((genes, len(self._ones)))
        levels, next_slope = prior.link(field)
        weights, next_amplitude = prior.neutral(genes), np.ones(genes)
        for step, slack in enumerate(_SLACK):
            slope, amplitude = next_slope, next_amplitude
            if step >= _NEUTRAL_STEPS:
                weights = prior.adapted(levels)
            signal, loadings = self._linearised(slope, weights) if step else self._start
            signal = signal * amplitude[:, None, None]
            data, errors = observed.near(levels, slack)
            departure = data - apply(self.rows, levels - slope * field)
            inverse, log_determinant = invert(signal + errors)
            pull = apply(inverse, departure)

            wanted = self._field(pull * amplitude[:, None], slope, loadings, weights)
            field += np.clip(wanted - field, -_LONGEST_STEP, _LONGEST_STEP)
            levels, next_slope = prior.link(field)
            # MacKay's update: the fitted field's squared length over its degrees of freedom.
            length = amplitude * row_sums(pull, apply(signal, pull))
            freedom = row_sums(inverse, signal).sum(axis=1)
            next_amplitude = (length + _AMPLITUDE_PRIOR) / (freedom + _AMPLITUDE_PRIOR)

        evidence = log_density(row_sums(pull, departure), log_determinant, len(self.rows))
        each = levels, slope, weights.features, weights.spread, loadings, amplitude, inverse
        explanations = [
            Explanation(value, partial(self._moments, *gene))
            for value, *gene in zip(evidence, *each, strict=True)
        ]
        return PatternedFit(levels, pull, inverse, explanations)

    def _linearised(self, slope: Floats, weights: Weights) -> tuple[Floats, Floats]:
        """For each gene, the data's prior covariance and how they depend on the features."""
        genes, rank = len(slope), len(self.rows)
        signal = np.empty((genes, rank, rank))
        loadings = np.empty((genes, rank, self.prior.features.shape[1]))
        own = self.prior.unshared * slope**2
        for gene, spread in enumerate(weights.spread):
            related = self.kinship.covary(self._columns, slope[gene], spread, own[gene])
            signal[gene] = (self.rows @ related)[:, :rank]
            np.matmul(self.rows * slope[gene], self.prior.features, out=loadings[gene])
        return signal + (loadings * weights.features[:, None]) @ loadings.mT, loadings

    def _field(self, pull: Floats, slope: Floats, loadings: Floats, weights: Weights) -> Floats:
        """The field's posterior mean under the linearised model."""
        field = apply(self.prior.features, apply(loadings.mT, pull) * weights.features)
        force = slope * apply(self.rows.T, pull)
        own = self.prior.own * self._ones
        for gene, spread in enumerate(weights.spread):
            field[gene] += self.kinship.covary(force[gene, :, None], self._ones, spread, own)[:, 0]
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
        own = self.prior.unshared * slope**2
        # Covariances with whitened data, whose squares are what the data explain.
        whiten = np.zeros((self._columns.shape[1],) * 2)
        whiten[: len(inverse), : len(inverse)] = np.linalg.cholesky(inverse)
        shared = features @ ((loadings * variances).T @ whiten[: len(inverse)])
        shared *= slope[:, None]
        shared += kinship.covary(self._columns, slope, spread, own) @ whiten
        explained = kinship.squares(shared, self._ones, np.full(len(whiten), amplitude))
        before = kinship.variances(slope, spread, own) + kinship.squares(features, slope, variances)
        relative = kinship.averages(levels[:, None])[:, 0] / levels.mean()
        change = (_DIM_CHANGE * _BRIGHT + _BRIGHT_CHANGE * relative) / (_BRIGHT + relative)
        calibration = 1 + self._smallness * change
        return levels, amplitude * calibration * np.maximum(before - explained, 0)

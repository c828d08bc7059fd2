"""Each gate predicted from the others: a check of the prior that needs no truth.

A gene's own fit has seen every gate, so leaving one out of its last step would flatter it. The
prediction therefore comes from the prior linearised at the baseline, `y ~ N(A u, a S + L + N)`,
with the amplitude a averaged by the evidence of the other gates alone. With P the inverse of that
covariance and r the residual, gate i has mean `y_i − (P r)_i / P_ii` and variance `1 / P_ii`.
"""

import numpy as np

from decon_core.arrays import Floats
from decon_core.methods.informed.latent_field import LatentField
from decon_core.methods.informed.observations import Observations
from decon_core.methods.informed.terms import LEVEL
from decon_core.numerics.inversion import invert
from decon_core.numerics.linalg import apply

_AMPLITUDES = np.geomspace(0.04, 100, 6)
_LEAST_SHARE = 0.3


class HeldOut:
    def __init__(self, field: LatentField, baseline: Floats) -> None:
        terms, self._likelihood = field.terms, field.likelihood
        even = np.ones((1, len(terms.feature_term)), terms.precision)
        signals = terms.signals(baseline[None], even)[0].astype(float)
        self._pattern = terms.triangle.unpack(field.variances[:LEVEL] @ signals[:LEVEL])
        self._pattern += np.diag(10 * np.finfo(terms.precision).eps * self._pattern.diagonal())
        self._mean = field.rows @ baseline
        self._level = field.variances[LEVEL] * np.outer(self._mean, self._mean)

    def predict(self, observed: Observations, scale: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of each sample's total, its own noise included."""
        likelihood, gates, data = self._likelihood, self._likelihood.gates, observed.averages
        errors = likelihood.with_misfit(observed, data)[1]
        means, variances, log_odds = np.empty((3, len(_AMPLITUDES), *data.shape))
        for index, amplitude in enumerate(_AMPLITUDES):
            inverse, log_determinant = invert(errors + (amplitude * self._pattern + self._level))
            dual, precision = apply(inverse, data - self._mean), inverse.diagonal(0, 1, 2)
            means[index] = data - dual / precision
            variances[index] = 1 / precision - errors.diagonal(0, 1, 2)
            of_all = log_determinant + np.vecdot(dual, data - self._mean)
            log_odds[index] = (dual**2 / precision - np.log(precision) - of_all[:, None]) / 2
        weights = np.exp(log_odds - log_odds.max(axis=0))
        weights /= weights.sum(axis=0)
        variances = np.maximum(variances, 1e-10)
        mean = (weights * means).sum(axis=0)
        variance = (weights * (variances + (means - mean) ** 2)).sum(axis=0)
        # No gate is below zero. An unsure one is likelier to be a little above it.
        others = (data.sum(axis=1, keepdims=True) - data) / max(len(gates) - 1, 1)
        mean = np.maximum(mean, _LEAST_SHARE * np.minimum(np.sqrt(variance), others))

        # A sample that the other exact samples determine has no gate of its own.
        own, sizes = gates.of_sample >= 0, gates.design.sizes
        mean = np.where(own, mean[:, gates.of_sample], apply(gates.from_gates, data).clip(0))
        variance = own * variance[:, gates.of_sample]
        variance += likelihood.sample_variance(mean, np.sqrt(mean**2 + variance), scale)
        return mean * sizes, variance * sizes**2

"""Each gene's factor between the single cells' platform and the mixtures'.

A factor is the same in all mixtures, and its logarithm is taken to be normal with a spread learnt
from the data. With one platform the spread is small and the factors stay near 1. With two it is
wide, and the factors come from how genes rise and fall across the mixtures.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats
from decon_core.mixtures.model import Measured, Model
from decon_core.mixtures.reference import spaced

_MISFIT = 0.2  # error of a gene's factor that no number of mixtures removes
_MOST_MIXTURES = 200
_ITERATIONS = 400
_TOLERANCE = 2e-4
_MAD_TO_SD = 1.4826


@dataclass(frozen=True, eq=False)
class GeneFactors:
    """`spread` is the standard deviation of the log factors.

    `type_covariance` is that of the error which they leave in each type's log amount.
    """

    factors: Floats
    spread: float
    type_covariance: Floats

    @property
    def type_error(self) -> float:
        """The largest standard deviation of a type's log amount against the types' mean."""
        centring = np.eye(len(self.type_covariance)) - 1 / len(self.type_covariance)
        return float(np.sqrt((centring @ self.type_covariance @ centring).diagonal().max()))

    @classmethod
    def none(cls, model: Model) -> "GeneFactors":
        genes, types = model.signatures.shape
        return cls(np.ones(genes), 0.0, np.zeros((types, types)))

    @classmethod
    def learn(cls, model: Model, data: Measured, different: bool) -> "GeneFactors":
        data = data.of_mixtures(spaced(np.arange(len(data)), _MOST_MIXTURES))
        amounts, logs = model.start(data), np.zeros(len(model.signatures))
        if different:
            logs += shortfall(model, amounts, data, np.ones(len(logs)))[0]
        else:
            amounts = model.fit(data)
        for _ in range(_ITERATIONS):
            amounts = model.improve(amounts, data, np.exp(logs))
            step, precision = shortfall(model, amounts, data, np.exp(logs))
            observed, error = logs + step, 1 / precision + _MISFIT**2
            spread = _spread(observed, precision)
            centre = np.average(observed, weights=1 / (spread**2 + error))
            before, logs = logs, (observed - centre) * spread**2 / (spread**2 + error)
            amounts *= np.exp(centre)
            if np.sqrt(np.mean((logs - before) ** 2)) < _TOLERANCE:
                break
        factors = np.exp(logs)
        covariance = _type_covariance(model.scaled(factors), amounts, data, spread, error)
        return cls(factors, spread, covariance)


def shortfall(
    model: Model, amounts: Floats, data: Measured, factors: Floats, excess_weight: float = 1.0
) -> tuple[Floats, Floats]:
    """Each gene's log ratio of measured to expected over all mixtures, and its precision."""
    expected = model.expected(amounts) * factors
    weighted = model.weights(amounts, data, factors) * expected
    if excess_weight != 1:
        weighted[data.filled > expected] *= excess_weight
    # Half a unit of precision on either side keeps a gene with no reads finite.
    precision = np.einsum("mg,mg->g", weighted, expected) + 0.5
    return np.log((np.einsum("mg,mg->g", weighted, data.filled) + 0.5) / precision), precision


def _spread(logs: Floats, precision: Floats) -> float:
    """The spread of the better measured genes, beyond their own error."""
    sure = precision >= np.quantile(precision, 0.25)
    scatter = _MAD_TO_SD * np.median(np.abs(logs[sure] - np.median(logs[sure])))
    return float(np.sqrt(max(scatter**2 - np.median(1 / precision[sure]), 0)))


def _type_covariance(
    model: Model, amounts: Floats, data: Measured, spread: float, error: Floats
) -> Floats:
    """Scaling one type in every mixture is told from scaling its genes in two ways.

    The type's share of a gene differs between mixtures, and the factors centre on 1.
    """
    signatures = model.signatures
    if spread == 0:
        return np.zeros((signatures.shape[1],) * 2)
    weights, expected = model.weights(amounts, data), model.expected(amounts)
    weights /= np.maximum((weights * expected**2).sum(axis=0), 1e-300)
    shares = signatures * ((weights * expected).T @ amounts)
    moments = np.einsum("gm,mk,ml->gkl", weights.T, amounts, amounts, optimize=True)
    information = np.einsum("gkl,gk,gl->kl", moments, signatures, signatures / error[:, None])
    information += shares.T @ (shares * (1 / spread**2 - 1 / error)[:, None])
    return np.linalg.inv(information + np.eye(len(information)) / spread**2)

"""Each gene's factor between the reference's platform and the mixtures'.

A factor f is the same in all mixtures, with `log f ~ N(0, sd²)` and sd learnt from the data. With
one platform sd is small and the factors stay near 1. With two it is large, and a type's overall
amount rests on the average over its markers and on how genes rise and fall across the mixtures.
Amounts and factors are estimated in turn.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats
from decon_core.mixtures.model import Measured, Model
from decon_core.numerics.inversion import invert

_MISFIT = 0.15  # error of a gene's factor that no number of mixtures removes
_ITERATIONS = 400
_SD_ITERATIONS = 60  # after these sd is held, since a median can jump to and fro for ever
_TOLERANCE = 2e-4
_MAD_TO_SD = 1.4826


@dataclass(frozen=True, eq=False)
class GeneFactors:
    """`sd` is that of the log factors.

    `type_covariance` is that of the error which they leave in each type's log amount.
    """

    factors: Floats
    sd: float
    type_covariance: Floats
    converged: bool = True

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
    def learn(cls, model: Model, data: Measured, different: bool) -> tuple["GeneFactors", Floats]:
        """The factors, and the amounts that go with them."""
        amounts, logs = model.start(data), np.zeros(len(model.signatures))
        if different:
            logs += shortfall(model, amounts, data, np.ones(len(logs)))[0]
        else:
            amounts = model.fit(data)[0]
        observed = logs + shortfall(model, amounts, data, np.exp(logs))[0]
        last_amounts, last_logs, run = amounts, logs, 0
        for iteration in range(_ITERATIONS):
            # Amounts and factors trade off slowly, so both go on with Nesterov's momentum.
            momentum = run / (run + 3)
            ahead = np.maximum(amounts + momentum * (amounts - last_amounts), amounts / 2)
            before = logs + momentum * (logs - last_logs)
            last_amounts, last_logs = amounts, logs
            amounts = 0.3 * ahead + 0.7 * model.improve(ahead, data, np.exp(before))
            # A gene that is off in every mixture has an odd factor, and no outliers.
            trust = model.trust(amounts, data, np.exp(observed))
            step, precision = shortfall(model, amounts, data, np.exp(before), trust)
            observed, error = before + step, 1 / precision + _MISFIT**2
            if iteration < _SD_ITERATIONS:
                sd = _sd(observed, precision)
            centre = np.average(observed, weights=1 / (sd**2 + error))
            observed -= centre
            amounts *= np.exp(centre)
            kept = sd**2 / (sd**2 + error)
            # Where reads are few the precision moves with the factor, and a full step overshoots.
            logs = before + (kept * observed - before) / (1 + np.abs(observed) * kept * (1 - kept))
            run = run + 1 if iteration > 4 and (logs - before) @ (logs - last_logs) > 0 else 0
            if converged := bool(np.sqrt(np.mean((logs - before) ** 2)) < _TOLERANCE):
                break
        factors = np.exp(logs)
        covariance = _type_covariance(model.scaled(factors), amounts, data, sd, error)
        return cls(factors, sd, covariance, converged), amounts


def shortfall(
    model: Model, amounts: Floats, data: Measured, factors: Floats, trust: Floats | float = 1.0
) -> tuple[Floats, Floats]:
    """Each gene's log ratio of measured to expected over all mixtures, and its precision."""
    expected = model.expected(amounts) * factors
    weighted = trust * model.precisions(amounts, data, factors) * expected
    # Half a unit of precision on either side keeps a gene with no reads finite.
    precision = np.einsum("mg,mg->g", weighted, expected) + 0.5
    return np.log((np.einsum("mg,mg->g", weighted, data.filled) + 0.5) / precision), precision


def _sd(logs: Floats, precision: Floats) -> float:
    """The standard deviation of the better measured genes, beyond their own error."""
    sure = precision >= np.quantile(precision, 0.25)
    return float(np.sqrt(max(robust_sd(logs[sure]) ** 2 - np.median(1 / precision[sure]), 0)))


def robust_sd(values: Floats) -> float:
    return float(_MAD_TO_SD * np.median(np.abs(values - np.median(values))))


def _type_covariance(
    model: Model, amounts: Floats, data: Measured, sd: float, error: Floats
) -> Floats:
    """Scaling one type in every mixture is told from scaling its genes in two ways.

    The type's share of a gene differs between mixtures, and the factors centre on 1.
    """
    signatures = model.signatures
    if sd == 0:
        return np.zeros((signatures.shape[1],) * 2)
    weights, expected = model.precisions(amounts, data), model.expected(amounts)
    weights /= np.maximum((weights * expected**2).sum(axis=0), 1e-300)
    shares = signatures * ((weights * expected).T @ amounts)
    moments = np.einsum("gm,mk,ml->gkl", weights.T, amounts, amounts, optimize=True)
    information = np.einsum("gkl,gk,gl->kl", moments, signatures, signatures / error[:, None])
    information += shares.T @ (shares * (1 / sd**2 - 1 / error)[:, None])
    return invert((information + np.eye(len(information)) / sd**2)[None])[0][0]

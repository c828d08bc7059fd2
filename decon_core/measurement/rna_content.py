"""The RNA content of cells that explains the gates' shares of the RNA.

With gate probabilities p and weights w, the content is `c = exp(Σₖ θₖ pₖ)` and a gate's share is
`Σ p w c / Σ w c`. θ is the posterior mode under `θ ~ N(0, sd²)`, given the shares and their errors.
"""

import numpy as np

from decon_core.arrays import Floats
from decon_core.measurement.shares import CLEAR, Share
from decon_core.measurement.sorting import Sorting

_PRIOR_SDS = (0.03, 0.06, 0.12, 0.25, 0.5, 1.0)  # of the log content of a gate's cells


def rna_content(sorting: Sorting, shares: list[Share]) -> Floats:
    """For each cell, the mildest factor on its weight under which the gates have these shares."""
    chosen = [share.sample for share in shares]
    values, errors = np.array([[share.value, share.error] for share in shares]).reshape(-1, 2).T
    firm = np.array([share.basis != "estimated" for share in shares], dtype=bool)
    gaps = (sorting.shares()[chosen] - values) / errors
    if (np.abs(gaps) <= np.where(firm, 0.1, CLEAR)).all():
        return np.ones(sorting.membership.shape[1])
    from scipy.optimize import least_squares

    gates, weights = sorting.membership[chosen], sorting.weights[chosen]
    features = sorting.membership[np.unique(sorting.first[sorting.replicate[chosen]])]

    def content(effects: Floats) -> Floats:
        logs = effects @ features
        return np.exp(np.maximum(logs - logs.max(), -30))

    def pools(effects: Floats) -> tuple[Floats, Floats]:
        pool = weights * content(effects)
        pool /= pool.sum(axis=1, keepdims=True)
        return pool, (pool * gates).sum(axis=1)

    def slopes(effects: Floats) -> Floats:
        pool, fitted = pools(effects)
        return np.asarray((pool * (gates - fitted[:, None])) @ features.T / errors[:, None])

    start = np.zeros(len(features))
    sd = _PRIOR_SDS[-1] if firm.any() else _likeliest_sd(gaps, slopes(start))

    def residuals(effects: Floats) -> Floats:
        return np.concatenate([(pools(effects)[1] - values) / errors, effects / sd])

    def jacobian(effects: Floats) -> Floats:
        return np.vstack([slopes(effects), np.eye(len(effects)) / sd])

    fit = least_squares(residuals, start, jacobian, loss="soft_l1", f_scale=2, max_nfev=100)
    factors = content(fit.x)
    return factors / np.average(factors, weights=sorting.weights.sum(axis=0))


def _likeliest_sd(gaps: Floats, slopes: Floats) -> float:
    """By marginal likelihood, so that a few noisy shares do not bend the weights."""
    strengths, directions = np.linalg.eigh(slopes @ slopes.T)
    variances = 1 + np.square(_PRIOR_SDS)[:, None] * strengths
    return _PRIOR_SDS[
        ((gaps @ directions) ** 2 / variances + np.log(variances)).sum(axis=1).argmin()
    ]

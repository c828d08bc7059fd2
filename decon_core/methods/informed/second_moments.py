"""What every gene of the experiment tells about single features, from the gates' second moments.

Each gene's gates, over its level, are taken as `N(1 + m, Σ_k v_k b_k b_kᵀ + N)`, where b_k is
feature k averaged over each gate. Only the genes' mean and covariance enter that likelihood, so any
number of genes costs the same. It is too rough for a gene's own fit, but it shows which founders
and tissues vary most in this experiment.
"""

import numpy as np

from decon_core.arrays import Floats
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.model_average import trust_in_prior
from decon_core.methods.informed.observations import Gates
from decon_core.methods.informed.tree_covariance import CLADE_TERMS, TreeCovariance

_GENES_PER_GATE = 5  # with fewer, the covariance of the gates is mostly chance
_ROUNDS, _UPDATES, _SHARED_ROUNDS = 6, 20, 2
_FARTHEST = 2.0  # times the expected squared distance: a gene further out counts for less
_BY_FEATURE = ("founders", "founders_in_time", "tissues", "tissues_late")


def feature_scales(
    features: dict[str, Floats], gates: Gates, averages: Floats
) -> dict[str, Floats]:
    """A factor for each column of each term (cells × columns). `averages` are genes × gates."""
    genes, rows = len(averages), gates.rows
    scales = {term: np.ones(columns.shape[1]) for term, columns in features.items()}
    enough = genes >= _GENES_PER_GATE * len(gates) and trust_in_prior(gates.rank) == 1
    if not enough or gates.design.anatomy.tree is None:
        return scales
    tree = TreeCovariance(gates.design.anatomy)
    modes = tree.project(rows.T, np.ones(rows.shape[1]))
    # Terms with one variance enter only as Σ b bᵀ, which a triangle of a few rows gives too.
    even = [modes[tree.term == index] for index in range(len(CLADE_TERMS))] + [rows.T]
    by_term = [(rows @ columns).T for columns in features.values()]
    by_term += [np.linalg.qr(each, mode="r") if len(each) else each for each in even]
    loadings, term = np.vstack(by_term), np.repeat(np.arange(len(by_term)), [*map(len, by_term)])
    ratios = averages / (averages @ gates.sizes / gates.sizes.sum())[:, None]
    residuals = ratios - ratios.mean(axis=0)
    relative = (gates.pooling @ gates.noise.dispersion @ gates.pooling.T).diagonal()

    shared, emphasis = np.full(term.max() + 1, 0.05), np.ones(len(term))
    emphasised = np.isin(term, [at for at, name in enumerate(features) if name in _BY_FEATURE])
    weights = np.ones(genes)
    for round_ in range(_ROUNDS):
        moments = (residuals.T * weights) @ residuals
        noise = np.diag(relative * (weights @ ratios**2) / genes + CONSTANTS.moment_error**2)
        for _ in range(_UPDATES):  # MacKay's fixed point
            variances = shared[term] * emphasis
            signal = (loadings.T * variances) @ loadings + CONSTANTS.level_variance
            inverse = np.linalg.inv(signal + noise)
            whitened = loadings @ inverse
            length = variances * np.vecdot(whitened @ moments, whitened) + 1e-12
            freedom = genes * variances * np.vecdot(whitened, loadings) + 1e-12
            prior = CONSTANTS.feature_weight
            shared = (shared * np.bincount(term, length) + prior * shared.mean()) / (
                np.bincount(term, freedom) + prior
            )
            if round_ >= _SHARED_ROUNDS:
                found = (emphasis * length + prior) / (freedom + prior)
                emphasis = np.where(emphasised, found, 1)
        distances = np.vecdot(residuals @ inverse, residuals)
        weights = np.minimum(1, _FARTHEST * len(gates) / (distances + 1e-12))

    floor = CONSTANTS.feature_floor
    for index, (name, columns) in enumerate(features.items()):
        if name in _BY_FEATURE:
            found = emphasis[term == index]
            average = np.average(found, weights=columns.var(axis=0) + 1e-12)
            scales[name] = np.sqrt(floor + (1 - floor) * found / average)
    return scales

"""What the known types leave unexplained, over all genes and not only the markers."""

import numpy as np
from scipy.special import ndtr

from decon_core.arrays import Bools, Floats
from decon_core.mixtures.fitting import Fit, learning_rows
from decon_core.mixtures.model import Measured, Model
from decon_core.mixtures.platforms import robust_sd, shortfall
from decon_core.mixtures.reference import batches

_MOST_UNEXPLAINED = 0.03
_EXCESS_WEIGHT = 0.2
_IN_CACHE = 2**18  # numbers


def unexplained(
    model: Model, fit: Fit, data: Measured, unmatched: Floats, *, different: bool
) -> tuple[Floats, Floats]:
    """Each mixture's fit score, and its share of RNA from no known type.

    The score is the share of a detected gene that the types can account for, averaged over genes.
    The unknown share is the larger of two estimates: the RNA of genes beyond the types' reach, less
    what log-normal gene factors would put there by chance; and the mixture's total less the types'.
    """
    rows = learning_rows(data)
    sample = fit.amounts[rows], data.of_mixtures(rows)
    if different:
        model, sd = model.scaled(_all_factors(model, *sample)), 0.0
    else:
        sd = max(fit.platform.sd, _sd_of_strong_genes(model, *sample))
    chance = ndtr(sd - 2) / ndtr(2 - sd)  # RNA beyond the reach, for each unit within it
    pooled_reach = np.zeros(len(model.signatures))
    for some in batches(rows, len(model.signatures), _IN_CACHE):
        batch = data.of_mixtures(some)
        reach = _reach(model, fit.amounts[some], batch, sd, pooled=len(rows))
        pooled_reach += reach.sum(axis=0, where=batch.present)
    foreign = sample[1].filled.sum(axis=0) > pooled_reach
    scores, unknown = np.empty((2, len(data)))
    for rows in batches(np.arange(len(data)), len(model.signatures), _IN_CACHE):
        batch, amounts = data.of_mixtures(rows), fit.amounts[rows]
        values, expected = batch.filled, model.expected(amounts) * batch.present
        reach = _reach(model, amounts, batch, sd)
        shares = np.divide(reach, values, out=np.zeros_like(reach), where=values > 0)
        scores[rows] = np.minimum(shares, 1).sum(axis=1) / (values > 0).sum(axis=1)

        totals, beyond = values.sum(axis=1), (values > reach) | foreign
        excess = (beyond * (values - expected)).sum(axis=1)
        excess = np.maximum(excess - chance * (totals - excess), 0)
        surplus = totals - np.exp(max(sd, fit.platform.sd) ** 2) * expected.sum(axis=1)
        marked = fit.model.expected(amounts).sum(axis=1)
        surplus -= 2 * totals * np.sqrt(batch.read_size / marked)  # the markers' counting noise
        unknown[rows] = (np.maximum(excess, surplus) + unmatched[rows]) / (totals + unmatched[rows])
    return scores, unknown


def poor_fits(scores: Floats) -> Bools:
    """Scores that are low in themselves, or far below those of the better mixtures."""
    baseline = np.nanquantile(1 - scores, 0.25)
    return 1 - scores > min(_MOST_UNEXPLAINED, 0.01 + 3 * baseline)


def _reach(model: Model, amounts: Floats, data: Measured, sd: float, pooled: int = 1) -> Floats:
    """The most that the known types could plausibly give, on average over `pooled` mixtures."""
    noise = 3 * np.sqrt(model.variance(amounts, data.read_size)) + data.read_size[:, None]
    return np.exp(2 * sd) * model.expected(amounts) + noise / np.sqrt(pooled)


def _sd_of_strong_genes(model: Model, amounts: Floats, data: Measured) -> float:
    """Of log measured over expected, in a typical mixture, where reads add little to it."""
    expected = model.expected(amounts)
    level = np.where(data.present.all(axis=0), expected.min(axis=0), 0)
    if not (strong := level > level.mean()).any():
        return 0.0
    ratios = np.median(data.filled[:, strong] / expected[:, strong], axis=0)
    return robust_sd(np.log(ratios + 1e-3))


def _all_factors(model: Model, amounts: Floats, data: Measured) -> Floats:
    """Factors for markers and other genes alike, set by the mixtures with least of the gene.

    An average would hide the excess that a missing type leaves in the others.
    """
    factors, expected = np.ones(len(model.signatures)), model.expected(amounts)
    for _ in range(8):
        trust = np.where(data.filled > expected * factors, _EXCESS_WEIGHT, 1)
        factors *= np.exp(shortfall(model, amounts, data, factors, trust)[0])
    return factors

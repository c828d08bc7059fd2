"""Step 2: each mixture's proportions, with intervals and a score of its fit."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.mixtures.model import Measured, Model
from decon_core.mixtures.nonnegative import nonnegative
from decon_core.mixtures.platforms import GeneFactors, shortfall
from decon_core.mixtures.reference import Reference, batches
from decon_core.numerics.linalg import RowProducts

_Z95 = 1.96
_MOST_UNEXPLAINED = 0.03
_BATCH = 2**21  # numbers in the largest array of a batch of mixtures


@dataclass(frozen=True, eq=False)
class Proportions:
    """Mixtures × types, with NaN for a mixture in which none of the genes used was detected.

    `scale` is each mixture's size in reference cells, `fit` its score from 0 to 1, and `scatter`
    (mixtures × types × types) the covariance of the part of its error that is its own.
    """

    mean: Floats
    deviation: Floats
    scale: Floats
    fit: Floats
    scatter: Floats
    markers: Ints
    platform: GeneFactors

    @property
    def usable(self) -> Bools:
        return np.isfinite(self.mean[:, 0])

    @property
    def interval(self) -> tuple[Floats, Floats]:
        """The ends of the 95% intervals."""
        margin = _Z95 * self.deviation
        return np.maximum(self.mean - margin, 0), np.minimum(self.mean + margin, 1)


def comparable_genes(reference: Reference, data: Measured, places: Ints, platforms: str) -> Bools:
    """The mixtures' genes that some type expresses. `places` are their rows there, or −1."""
    shared = (places >= 0) & (reference.mean.sum(axis=1) > 0)[places]
    return shared & (data.values > 0 if platforms == "different" else data.present).any(axis=0)


def simplex_least_squares(signatures: Floats, mixtures: Floats) -> Floats:
    """The quadratic programme of Lindsay et al.: least `‖S c − x‖` with `c ≥ 0` summing to 1.

    There `S c − x = (S − x 1ᵀ) c`, and the shortest such vector is, up to a factor, the solution
    of one non-negative least-squares problem. Gaps in a mixture (a row) are skipped.
    """
    present = ~np.isnan(mixtures)
    centre = signatures.mean(axis=1)  # taken from both sides, so that little cancels below
    signatures, mixtures = signatures - centre[:, None], np.where(present, mixtures - centre, 0)
    products = mixtures @ signatures
    grams = RowProducts(signatures.T).gram(present.astype(float))
    grams += (mixtures**2).sum(axis=1)[:, None, None] - products[:, :, None] - products[:, None, :]
    grams /= np.maximum(np.einsum("mkk->m", grams), 1e-300)[:, None, None]
    solutions = nonnegative(grams + 1, np.ones(grams.shape[:2]))
    return solutions / solutions.sum(axis=1, keepdims=True)


def estimate_proportions(
    reference: Reference,
    data: Measured,
    *,
    plain: bool = False,
    platforms: str = "alike",
    sequenced: bool = False,
    content_error: float = 0.0,
) -> Proportions:
    """Fit mixtures to a reference over the same genes, each of which some type expresses.

    `platforms` is `same` (no factors per gene), `alike` or `different`. `plain` asks for the
    programme of Lindsay et al., before which `sequenced` mixtures are brought to the cells' total.
    `content_error`, the relative error of each type's RNA content, widens the intervals.
    """
    whole, different = Model.of(reference), platforms == "different"
    markers = np.arange(len(reference.mean)) if plain else whole.markers()
    model, marked = whole.of_genes(markers), data.of_genes(markers)
    usable = np.flatnonzero(marked.filled.any(axis=1))
    platform = GeneFactors.none(model)
    if len(usable) and (different or (platforms == "alike" and not plain)):
        platform = GeneFactors.learn(model, marked.of_mixtures(usable), different)
    model = model.scaled(platform.factors)

    types = len(reference.sizes)
    amounts = np.full((len(data), types), np.nan)
    scatter, shared = np.full((2, len(data), types, types), np.nan)
    for rows in batches(usable, len(markers) * types, _BATCH):
        batch = marked.of_mixtures(rows)
        if plain:
            scale = model.start(batch)[:, :1] * types if sequenced else 1.0
            amounts[rows] = scale * simplex_least_squares(model.signatures, batch.values / scale)
            weights = batch.present.astype(float)
        else:
            amounts[rows] = model.fit(batch)
            weights = model.weights(amounts[rows], batch)
        scatter[rows], shared[rows] = _covariances(model, amounts[rows], batch, weights)
    of_types = platform.type_covariance + content_error**2 * np.eye(types)
    shared += amounts[:, :, None] * of_types * amounts[:, None, :]

    scale = amounts.sum(axis=1)
    mean = amounts / scale[:, None]
    normalising = (np.eye(types) - mean[:, :, None]) / scale[:, None, None]
    scatter, shared = (normalising @ part @ normalising.mT for part in (scatter, shared))
    deviation = np.sqrt(np.maximum(np.einsum("mkk->mk", scatter + shared), 0))

    if different:
        whole = whole.scaled(_all_factors(whole, amounts[usable], data.of_mixtures(usable)))
    fit = np.full(len(data), np.nan)
    leeway = 1.0 if different else np.exp(2 * platform.spread)
    for rows in batches(usable, len(whole.signatures), _BATCH):
        fit[rows] = _fit_scores(whole, amounts[rows], data.of_mixtures(rows), leeway)
    return Proportions(mean, deviation, scale, fit, scatter, markers, platform)


def poor_fits(fit: Floats) -> Bools:
    """Scores that are low in themselves, or far below those of the better mixtures."""
    usual = np.nanquantile(1 - fit, 0.25)
    return 1 - fit > min(_MOST_UNEXPLAINED, 0.01 + 3 * usual)


def _covariances(
    model: Model, amounts: Floats, data: Measured, weights: Floats
) -> tuple[Floats, Floats]:
    """The covariance of the amounts from errors gene by gene, and from errors that genes share.

    The first is a sandwich estimate. The second comes from having few cells, in the reference and
    in the mixture; how few in the mixture is read from the size of its residuals.
    """
    reference, (genes, types) = model.reference, model.signatures.shape
    expected = model.expected(amounts)
    squares = (data.filled - expected) ** 2
    influence = np.linalg.pinv(model.products.gram(weights), hermitian=True) @ (
        model.signatures.T * weights[:, None, :]
    )
    leverage = np.einsum("mkg,gk->mg", influence, model.signatures)
    reads = expected * data.grain[:, None]
    errors = np.maximum(squares / np.maximum(1 - leverage, 0.05), reads)
    scatter = (influence * errors[:, None, :]) @ influence.mT

    of_reference = amounts**2 / reference.sizes
    of_one_cell = amounts * amounts.sum(axis=1, keepdims=True)
    surplus = (weights * (squares - reads - of_reference @ model.cell_variance.T)).sum(axis=1)
    one_cell = (weights * (of_one_cell @ model.cell_variance.T)).sum(axis=1)
    per_cell = np.clip(surplus / np.maximum(one_cell, 1e-300), 0, 1)
    moves = influence.reshape(-1, genes) @ reference.deviations.reshape(genes, -1)
    moves = moves.reshape(len(amounts), types, types, -1)
    sizes = of_reference + per_cell[:, None] * of_one_cell
    return scatter, np.einsum("mktb,mt,mltb->mkl", moves, sizes, moves)


def _all_factors(model: Model, amounts: Floats, data: Measured) -> Floats:
    """Factors for markers and other genes alike, set by the mixtures with least of the gene.

    An average would hide the excess that a missing type leaves in the others.
    """
    factors = np.ones(len(model.signatures))
    for _ in range(8):
        factors *= np.exp(shortfall(model, amounts, data, factors, excess_weight=0.2)[0])
    return factors


def _fit_scores(model: Model, amounts: Floats, data: Measured, leeway: float) -> Floats:
    """The share of a detected gene that the known types can account for, averaged over genes.

    A type missing from the reference shows as genes far above anything the others could give.
    """
    reach = leeway * model.expected(amounts) + 3 * np.sqrt(model.variance(amounts, data.grain))
    reach += data.grain[:, None]
    detected = data.filled > 0
    shares = np.divide(reach, data.filled, out=np.zeros_like(reach), where=detected)
    return np.minimum(shares, 1).sum(axis=1) / detected.sum(axis=1)

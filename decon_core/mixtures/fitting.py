"""The two fits of proportions: the weighted default, and the programme of Lindsay et al."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.mixtures.model import Measured, Model
from decon_core.mixtures.platforms import GeneFactors
from decon_core.mixtures.reference import batches, spaced
from decon_core.numerics.linalg import RowProducts
from decon_core.numerics.nonnegative import nonnegative

BATCH = 2**21  # numbers in the largest array of a batch of mixtures
_MOST_MIXTURES = 200


@dataclass(frozen=True, eq=False)
class Fit:
    """`model` is on the mixtures' platform, and `amounts` are mixtures × types."""

    model: Model
    platform: GeneFactors
    amounts: Floats
    converged: Bools

    @property
    def proportions(self) -> Floats:
        return self.amounts / np.maximum(self.amounts.sum(axis=1, keepdims=True), 1e-300)


def learning_rows(data: Measured) -> Ints:
    """The mixtures from which to learn what all share."""
    return spaced(np.flatnonzero(data.filled.any(axis=1)), _MOST_MIXTURES)


def weighted_fit(model: Model, data: Measured, platforms: str) -> Fit:
    """Learn the genes' factors, then their weights, then fit each mixture."""
    sample = data.of_mixtures(learning_rows(data))
    if platforms == "same":
        platform, amounts = GeneFactors.none(model), model.start(sample)
    else:
        platform, amounts = GeneFactors.learn(model, sample, platforms == "different")
    model = model.scaled(platform.factors)
    for _ in range(2):
        amounts = model.fit(sample, amounts)[0]
        model = model.with_dispersion(amounts, sample)
    parts = batches(np.arange(len(data)), len(model.signatures), BATCH)
    fits = [model.fit(data.of_mixtures(rows)) for rows in parts]
    amounts, converged = map(np.concatenate, zip(*fits, strict=True))
    return Fit(model, platform, amounts, converged & platform.converged)


def plain_fit(model: Model, data: Measured, platforms: str, sequenced: bool) -> Fit:
    """Only `different` platforms get factors. `sequenced` mixtures take the cells' total."""
    platform = GeneFactors.none(model)
    if platforms == "different":
        platform = GeneFactors.learn(model, data.of_mixtures(learning_rows(data)), different=True)[
            0
        ]
    model = model.scaled(platform.factors)
    amounts = np.empty((len(data), model.signatures.shape[1]))
    for rows in batches(np.arange(len(data)), model.signatures.size, BATCH):
        batch = data.of_mixtures(rows)
        scale = model.start(batch).sum(axis=1, keepdims=True) if sequenced else 1.0
        amounts[rows] = scale * simplex_least_squares(model.signatures, batch.values / scale)
    return Fit(model, platform, amounts, np.full(len(data), platform.converged))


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

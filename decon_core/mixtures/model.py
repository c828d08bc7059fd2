"""How a mixture's genes scatter around the sum of its cell types, and the fit that follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.mixtures.nonnegative import nonnegative
from decon_core.mixtures.reference import Reference
from decon_core.numerics.linalg import RowProducts

MARKERS_PER_TYPE = 100
GENE_ERROR = 0.3  # coefficient of variation of one gene in one mixture
_BACKGROUND = 0.02  # share of a gene's highest level that may show where it is off
_CELLS = 20  # in a mixture, as far as weighing the genes is concerned
_PRIOR_CELLS = 3  # worth of the typical gene's variation in each gene's own
_ITERATIONS = 100
_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Measured:
    """Linear `values` (mixtures × genes, NaN for gaps) and the worth of one read in each."""

    values: Floats
    grain: Floats

    @classmethod
    def of(cls, values: Floats, units: str) -> "Measured":
        """For cpm and tpm the least value above 0 stands for one read.

        So it does in other units where a mixture shows a detection limit, by lacking some gene.
        """
        if units == "counts":
            return cls(values, np.ones(len(values)))
        detected = values > 0
        least = values.min(axis=1, where=detected, initial=np.inf)
        limited = ((values == 0) & detected.any(axis=0)).any(axis=1) | (units in ("cpm", "tpm"))
        return cls(values, np.where(limited & np.isfinite(least), least, 0))

    def __len__(self) -> int:
        return len(self.values)

    def of_mixtures(self, mixtures: Ints | slice) -> "Measured":
        return Measured(self.values[mixtures], self.grain[mixtures])

    def of_genes(self, genes: Ints) -> "Measured":
        return Measured(self.values[:, genes], self.grain)

    @cached_property
    def present(self) -> Floats:
        return ~np.isnan(self.values)

    @cached_property
    def filled(self) -> Floats:
        return np.where(self.present, self.values, 0)


@dataclass(frozen=True, eq=False)
class Model:
    """`mixture ≈ signatures @ amounts`, over genes that some type expresses."""

    reference: Reference
    cell_variance: Floats

    @classmethod
    def of(cls, reference: Reference) -> "Model":
        mean, sizes = reference.mean, reference.sizes
        seen = (mean > 0) & (sizes > 1)
        typical = np.median(reference.variance[seen] / mean[seen] ** 2) if seen.any() else 0
        pooled = (sizes - 1) * reference.variance + _PRIOR_CELLS * typical * mean**2
        return cls(reference, pooled / (sizes - 1 + _PRIOR_CELLS))

    @property
    def signatures(self) -> Floats:
        return self.reference.mean

    def of_genes(self, genes: Ints) -> "Model":
        return Model(self.reference.of_genes(genes), self.cell_variance[genes])

    def scaled(self, factors: Floats) -> "Model":
        """With each gene multiplied by its factor."""
        factors = factors[:, None]
        return Model(self.reference.scaled(factors), self.cell_variance * factors**2)

    def markers(self) -> Ints:
        """The genes that most surely belong to one type alone; every gene of a small panel."""
        genes, types = self.signatures.shape
        if genes <= MARKERS_PER_TYPE * types or types == 1:
            return np.arange(genes)
        margin = 2 * np.sqrt(self.cell_variance / self.reference.sizes)
        upper = self.signatures + margin
        second, first = np.sort(upper, axis=1)[:, -2:, None].transpose(1, 0, 2)
        rivals = np.where(upper == first, second, first)
        specificity = (self.signatures - margin) / (rivals + _BACKGROUND * self.signatures)
        return np.unique(np.argsort(-specificity, axis=0, kind="stable")[:MARKERS_PER_TYPE])

    def expected(self, amounts: Floats) -> Floats:
        return amounts @ self.signatures.T

    def variance(self, amounts: Floats, grain: Floats, factors: Floats | float = 1.0) -> Floats:
        """Of each measurement: reads, gene error, background, and the few cells on either side."""
        expected, total = self.expected(amounts), amounts.sum(axis=1, keepdims=True)
        cells = amounts * (amounts / self.reference.sizes + total / _CELLS)
        variance = cells @ self.cell_variance.T + (GENE_ERROR * expected) ** 2
        variance += total**2 * self._background
        return factors * (factors * variance + expected * grain[:, None])

    def weights(self, amounts: Floats, data: Measured, factors: Floats | float = 1.0) -> Floats:
        variance = self.variance(amounts, data.grain, factors)
        return np.divide(data.present, variance, out=np.zeros_like(variance), where=variance > 0)

    def start(self, data: Measured) -> Floats:
        """Equal amounts that give each mixture its total."""
        level = data.filled.sum(axis=1) / np.maximum(
            data.present @ self.signatures.sum(axis=1), 1e-300
        )
        return np.tile(level[:, None], self.signatures.shape[1])

    def improve(self, amounts: Floats, data: Measured, factors: Floats | float = 1.0) -> Floats:
        """One damped step of reweighted least squares."""
        weights = self.weights(amounts, data, factors) * factors
        targets = (weights * data.filled) @ self.signatures
        return 0.3 * amounts + 0.7 * nonnegative(self.products.gram(weights * factors), targets)

    def fit(self, data: Measured, start: Floats | None = None) -> Floats:
        """The amount of each type in each mixture, by quasi-likelihood."""
        amounts = self.start(data) if start is None else start.copy()
        active = np.arange(len(data))
        for _ in range(_ITERATIONS):
            before = amounts[active]
            amounts[active] = after = self.improve(before, data.of_mixtures(active))
            active = active[np.abs(after - before).max(axis=1) > _TOLERANCE * after.sum(axis=1)]
            if not len(active):
                break
        amounts[amounts < _TOLERANCE * amounts.sum(axis=1, keepdims=True)] = 0
        return amounts

    @cached_property
    def products(self) -> RowProducts:
        return RowProducts(self.signatures.T)

    @cached_property
    def _background(self) -> Floats:
        return (_BACKGROUND * self.signatures.max(axis=1)) ** 2

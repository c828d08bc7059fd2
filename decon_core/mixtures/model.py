"""How a mixture's genes scatter around the sum of its cell types, and the fit that follows.

With signatures S (genes × types) and amounts `a ≥ 0`, a gene has the mean `μ = S a`. Its variance
is the sum of counting noise, `(0.3 μ)²`, background, and the variation between cells and donors,
times the gene's dispersion. The fit is by quasi-likelihood: iteratively reweighted non-negative
least squares, in which a residual of z > 6 standard deviations has its weight cut by `(6 / z)²`.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.mixtures.reference import Reference
from decon_core.numerics.linalg import RowProducts
from decon_core.numerics.nonnegative import nonnegative

GENE_ERROR = 0.3  # coefficient of variation of one gene in one mixture
BACKGROUND = 0.02  # share of a gene's highest level that may show where it is off
_OUTLIER_Z = 6.0  # a lower limit would trim the bursts of genes in mixtures of a few cells
_CELLS = 20  # in a mixture, as far as weighing the genes is concerned
_PRIOR_CELLS = 3  # worth of the typical gene's variation in each gene's own
_PRIOR_MIXTURES = 10  # worth of the typical gene's dispersion in each gene's own
_LEAST_DISPERSION = 1e-2
_RIDGE = 1e-9  # shares an amount evenly between identical types
_ITERATIONS = 200
_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Measured:
    """Linear `values` (mixtures × genes, NaN for gaps) and the worth of one read in each."""

    values: Floats
    read_size: Floats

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
        return Measured(self.values[mixtures], self.read_size[mixtures])

    def of_genes(self, genes: Ints) -> "Measured":
        return Measured(self.values[:, genes], self.read_size)

    @cached_property
    def present(self) -> Floats:
        return ~np.isnan(self.values)

    @cached_property
    def filled(self) -> Floats:
        return self.values if self.present.all() else np.where(self.present, self.values, 0)


@dataclass(frozen=True, eq=False)
class Model:
    """`mixture ≈ signatures @ amounts`, over genes that some type expresses."""

    reference: Reference
    cell_variance: Floats
    dispersion: Floats

    @classmethod
    def of(cls, reference: Reference) -> "Model":
        mean, sizes = reference.mean, reference.sizes
        seen = (mean > 0) & (sizes > 1)
        typical = np.median(reference.variance[seen] / mean[seen] ** 2) if seen.any() else 0
        pooled = (sizes - 1) * reference.variance + _PRIOR_CELLS * typical * mean**2
        return cls(reference, pooled / (sizes - 1 + _PRIOR_CELLS), np.ones(len(mean)))

    @property
    def signatures(self) -> Floats:
        return self.reference.mean

    @cached_property
    def mean_variance(self) -> Floats:
        """Of each signature, as an estimate of that type in another donor."""
        return self.cell_variance / self.reference.sizes + self.reference.donor_variance

    def of_genes(self, genes: Ints) -> "Model":
        parts = self.reference.of_genes(genes), self.cell_variance[genes], self.dispersion[genes]
        return Model(*parts)

    def scaled(self, factors: Floats) -> "Model":
        """With each gene multiplied by its factor."""
        factors = factors[:, None]
        variance = self.cell_variance * factors**2
        return replace(self, reference=self.reference.scaled(factors), cell_variance=variance)

    def with_dispersion(self, amounts: Floats, data: Measured) -> "Model":
        """Weighing each gene by how closely it follows the fit in these mixtures."""
        squares = self.weights(amounts, data) * (data.filled - self.expected(amounts)) ** 2
        sums, counts = squares.sum(axis=0) * self.dispersion, data.present.sum(axis=0)
        typical = max(np.median(sums[counts > 0] / counts[counts > 0]), _LEAST_DISPERSION)
        shrunk = (sums + _PRIOR_MIXTURES * typical) / (counts + _PRIOR_MIXTURES)
        return replace(self, dispersion=shrunk / typical)

    def expected(self, amounts: Floats) -> Floats:
        return amounts @ self.signatures.T

    def variance(self, amounts: Floats, read_size: Floats, factors: Floats | float = 1.0) -> Floats:
        expected, total = self.expected(amounts), amounts.sum(axis=1, keepdims=True)
        variance = amounts**2 @ self.mean_variance.T + (GENE_ERROR * expected) ** 2
        variance += (amounts * total / _CELLS) @ self.cell_variance.T + total**2 * self._background
        return self.dispersion * factors * (factors * variance + expected * read_size[:, None])

    def precisions(self, amounts: Floats, data: Measured, factors: Floats | float = 1.0) -> Floats:
        variance = self.variance(amounts, data.read_size, factors)
        return np.divide(data.present, variance, out=np.zeros_like(variance), where=variance > 0)

    def trust(self, amounts: Floats, data: Measured, factors: Floats | float = 1.0) -> Floats:
        """The share of its weight that each measurement keeps: 1, unless it is an outlier."""
        return self._trust(self.precisions(amounts, data, factors), amounts, data, factors)

    def weights(self, amounts: Floats, data: Measured, factors: Floats | float = 1.0) -> Floats:
        precisions = self.precisions(amounts, data, factors)
        return precisions * self._trust(precisions, amounts, data, factors)

    def outliers(self, amounts: Floats, data: Measured) -> Bools:
        """The measurements that are twice past the limit, for a gene of ordinary dispersion."""
        squares = (data.values - self.expected(amounts)) ** 2
        variance = self.variance(amounts, data.read_size) / self.dispersion
        return squares > (2 * _OUTLIER_Z) ** 2 * (variance + data.read_size[:, None] ** 2)

    def _trust(
        self, precisions: Floats, amounts: Floats, data: Measured, factors: Floats | float
    ) -> Floats:
        squares = precisions * (data.filled - self.expected(amounts) * factors) ** 2
        squares /= 1 + precisions * data.read_size[:, None] ** 2  # a stray read is no outlier
        return 1 / np.maximum(squares / _OUTLIER_Z**2, 1)

    def start(self, data: Measured) -> Floats:
        """Equal amounts that give each mixture its total."""
        level = data.filled.sum(axis=1) / np.maximum(
            data.present @ self.signatures.sum(axis=1), 1e-300
        )
        return np.tile(level[:, None], self.signatures.shape[1])

    def improve(self, amounts: Floats, data: Measured, factors: Floats | float = 1.0) -> Floats:
        """The next amounts of reweighted least squares, before damping."""
        weights = self.weights(amounts, data, factors) * factors
        grams = self.products.gram(weights * factors)
        grams *= 1 + _RIDGE * np.eye(amounts.shape[1])
        return nonnegative(grams, (weights * data.filled) @ self.signatures)

    def fit(self, data: Measured, start: Floats | None = None) -> tuple[Floats, Bools]:
        """The amount of each type in each mixture, and whether it converged."""
        amounts = self.start(data) if start is None else start.copy()
        active, last = np.arange(len(data)), np.zeros_like(amounts)
        pace = np.full((len(data), 1), 0.7)
        for _ in range(_ITERATIONS):
            step = self.improve(amounts[active], data.of_mixtures(active)) - amounts[active]
            overshot = np.einsum("mk,mk->m", step, last[active])[:, None] < 0
            pace[active] = np.minimum(pace[active] * np.where(overshot, 0.5, 1.2), 0.7)
            amounts[active] += pace[active] * step
            last[active] = step
            active = active[np.abs(step).max(axis=1) > _TOLERANCE * amounts[active].sum(axis=1)]
            if not len(active):
                break
        amounts[amounts < _TOLERANCE * amounts.sum(axis=1, keepdims=True)] = 0
        return amounts, ~np.isin(np.arange(len(data)), active)

    @cached_property
    def products(self) -> RowProducts:
        return RowProducts(self.signatures.T)

    @cached_property
    def _background(self) -> Floats:
        return (BACKGROUND * self.signatures.max(axis=1)) ** 2

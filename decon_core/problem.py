"""One validated deconvolution problem: the design, and what was measured through it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.numerics.linalg import RowProducts

# Directions weaker than this, relative to the strongest, are rounding in a redundant design.
_RANK_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Noise:
    """How measured totals scatter about their expected values.

    Attributes
    ----------
    dispersion
        Samples × samples covariance of relative errors: the squared coefficient of variation on
        the diagonal, plus a shared term for each pair of samples in one batch.
    read_size
        The total that one read stands for in each sample; 0 where there is no counting noise.
    replicate
        A label for each sample, equal among replicates.
    """

    dispersion: Floats
    read_size: Floats
    replicate: Ints

    @classmethod
    def independent(cls, variation: float, samples: int) -> "Noise":
        """One coefficient of variation, with no counts, batches or replicates."""
        return cls(variation**2 * np.eye(samples), np.zeros(samples), np.arange(samples))

    def subset(self, samples: Ints) -> "Noise":
        return Noise(
            self.dispersion[np.ix_(samples, samples)],
            self.read_size[samples],
            self.replicate[samples],
        )

    def pooled(self, totals: Floats) -> Floats:
        """Each total replaced by the mean of its replicates: a first guess of its expectation."""
        together = self.replicate[:, None] == self.replicate
        return totals @ (together / together.sum(axis=0))

    @cached_property
    def is_independent(self) -> bool:
        return not np.triu(self.dispersion, 1).any()

    def variance(self, expected: Floats, scale: Floats) -> Floats:
        """Genes × samples, for genes whose totals were divided by `scale`."""
        read_size = self.read_size / scale[:, None]
        # The extra read keeps a count of zero from being taken as exact.
        return self.dispersion.diagonal() * expected**2 + read_size * (expected + read_size)

    def covariance(self, expected: Floats, scale: Floats) -> Floats:
        """The same as genes × samples × samples."""
        covariance = self.dispersion * expected[:, :, None] * expected[:, None, :]
        np.einsum("gii->gi", covariance)[...] = self.variance(expected, scale)
        return covariance


@dataclass(frozen=True, eq=False)
class Basis:
    """The design on orthonormal rows: `matrix = loadings @ rows`, with no redundancy left."""

    rows: Floats  # rank × cells
    loadings: Floats  # samples × rank
    coordinates: Floats  # rank × samples, the pseudoinverse of `loadings`

    @cached_property
    def coordinate_products(self) -> RowProducts:
        return RowProducts(self.coordinates)


@dataclass(frozen=True, eq=False)
class Design:
    """How expression becomes measurements: `totals ≈ matrix @ x`, exactly if `noise` is None.

    `matrix` is samples × cells, with purity and cell weights already applied. Replicates are
    separate rows.
    """

    matrix: Floats
    anatomy: Anatomy
    noise: Noise | None = None

    def subset(self, samples: Ints, cells: Ints) -> "Design":
        return Design(
            self.matrix[np.ix_(samples, cells)],
            self.anatomy.subset(cells),
            self.noise and self.noise.subset(samples),
        )

    @cached_property
    def sizes(self) -> Floats:
        """The number of cells in each sample."""
        return self.matrix.sum(axis=1)

    @cached_property
    def basis(self) -> Basis:
        left, strength, rows = np.linalg.svd(self.matrix, full_matrices=False)
        kept = strength > _RANK_TOLERANCE * strength[0]
        left, strength = left[:, kept], strength[kept]
        return Basis(np.ascontiguousarray(rows[kept]), left * strength, (left / strength).T)


@dataclass(frozen=True, eq=False)
class TypeProfiles:
    """A single-cell reference, pooled by cell type and placed on a problem's genes and cells.

    Attributes
    ----------
    reads
        Genes × types, NaN where the reference lacks a gene. Units other than counts are scaled
        to the reads that they are worth.
    depth
        Each type's reads over all genes.
    type_of_cell
        For each cell, its type's position, or -1.
    """

    types: tuple[str, ...]
    reads: Floats
    depth: Floats
    type_of_cell: Ints


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that one condition's results depend on, but for the method's settings.

    Attributes
    ----------
    totals
        Genes × samples; NaN is a missing measurement.
    per_unit
        For each sample, the total that one unit of the result stands for: 1 for `totals`, and
        the sample's weighted number of cells for averages such as CPM.
    units
        The units of the result: `totals`, `cpm` or `tpm`.
    atlas
        Cells × reporters, imaged intensity with every gap filled.
    filled
        For each cell, the share of its gates' reporters that were filled in from an ancestor.
    membership
        Samples × cells: the gates before weights and purity, if that is not the design's matrix.
    noise_basis
        Where the design's noise comes from: `given`, `replicates` or `assumed`.
    abundance_known
        False where the samples are averages, and nothing says how much each cell gives to them.
    composition_error
        If the design was estimated from a reference, samples × cells: the standard error of each
        cell's share of a sample.
    uncounted
        The genes that are left out of the library size, such as spike-ins.
    """

    design: Design
    samples: tuple[str, ...]
    genes: tuple[str, ...]
    totals: Floats
    per_unit: Floats
    units: str = "totals"
    atlas: Floats | None = None
    filled: Floats | None = None
    membership: Floats | None = None
    noise_basis: str = "given"
    abundance_known: bool = True
    reference: TypeProfiles | None = None
    composition_error: Floats | None = None
    uncounted: Bools | None = None

    @property
    def seen(self) -> Bools:
        """Which cells are in some sample."""
        return np.asarray(self.design.matrix.any(axis=0))

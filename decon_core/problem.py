"""One validated deconvolution problem: the design, and what was measured through it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decon_core.anatomy import Anatomy
from decon_core.arrays import Bools, Floats, Ints
from decon_core.noise import Noise

# Directions weaker than this, relative to the strongest, are rounding in a redundant design.
_RANK_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Basis:
    """The design on orthonormal rows: `matrix = loadings @ rows`, with no redundancy left."""

    rows: Floats  # rank × cells
    loadings: Floats  # samples × rank
    coordinates: Floats  # rank × samples, the pseudoinverse of `loadings`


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

    @property
    def seen(self) -> Bools:
        """Which cells are in some sample."""
        return np.asarray(self.design.matrix.any(axis=0))

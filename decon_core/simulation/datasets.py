"""Named sets of genes whose expression is known."""

from dataclasses import dataclass, replace

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.errors import InputError
from decon_core.lineage.anatomy import Anatomy
from decon_core.numerics.correlated import correlation_factors
from decon_core.simulation.embryo import numbered
from decon_core.simulation.patterns import (
    FEWEST_CELLS,
    Levels,
    one_lineage,
    symmetric_pairs,
)
from decon_core.simulation.streams import stream

LINEAGE_PATTERNS = {"one-lineage": one_lineage, "symmetric-pair": symmetric_pairs}
CORRELATED_GENES = 200  # as in the paper


@dataclass(frozen=True, eq=False)
class Genes:
    """Genes × cells: the true levels, and which of them count as on."""

    names: tuple[str, ...]
    truth: Floats
    on: Bools

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, chosen: Ints) -> "Genes":
        names = tuple(self.names[gene] for gene in chosen)
        return replace(self, names=names, truth=self.truth[chosen], on=self.on[chosen])


def imaged(names: tuple[str, ...], intensities: Floats, threshold: Floats | float) -> Genes:
    """Imaging subtracts a background, which can leave negative values: they are cut to 0."""
    return Genes(names, np.maximum(intensities, 0), intensities > threshold)


def correlated(atlas: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Genes × cells: normal with mean 0 and the atlas's shrunken cell correlation, cut at 0."""
    factors = correlation_factors(atlas)
    own = np.sqrt(1 - np.vecdot(factors, factors))
    shared = rng.standard_normal((count, atlas.shape[1])) @ factors.T
    return np.maximum(shared + own * rng.standard_normal((count, len(atlas))), 0)


def correlation_based(atlas: Floats, seed: int) -> Genes:
    truth = correlated(atlas, CORRELATED_GENES, stream(seed, "correlated"))
    return Genes(numbered("gene", len(truth)), truth, truth > 0)


def lineage_based(kind: str, anatomy: Anatomy, levels: Levels, seed: int) -> Genes:
    names, on = LINEAGE_PATTERNS[kind](anatomy)
    if not names:
        raise InputError(
            f"The cells have no {kind} pattern of at least {FEWEST_CELLS} cells. Give a --lineage "
            "that has some, or choose other patterns."
        )
    return Genes(names, levels.draw(on, stream(seed, kind)), on)

"""The synthetic data sets of Burdick and Murray 2013."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy

FEWEST_CELLS = 5  # in a lineage that makes a pattern


@dataclass(frozen=True)
class Levels:
    """Expression in cells that are off and on.

    As in the authors' scripts, off is N(1, 1) and on is N(11, 2), cut at 0. With a `gamma` shape
    and scale, off is Gamma(1, 1) and on is that gamma distribution, as in the paper's Figure S2.
    """

    gamma: tuple[float, float] | None = None

    def draw(self, on: Bools, rng: np.random.Generator) -> Floats:
        if self.gamma:
            shape, scale = self.gamma
            return rng.gamma(np.where(on, shape, 1.0), np.where(on, scale, 1.0))
        return np.maximum(rng.normal(np.where(on, 11.0, 1.0), np.where(on, np.sqrt(2), 1.0)), 0)


def large_lineages(anatomy: Anatomy) -> Ints:
    return np.flatnonzero(anatomy.lineage_stop - anatomy.lineage_start >= FEWEST_CELLS)


def members(anatomy: Anatomy, lineages: Ints) -> Bools:
    """Lineages × cells."""
    cells = np.arange(len(anatomy))
    start, stop = anatomy.lineage_start[lineages, None], anatomy.lineage_stop[lineages, None]
    return (start <= cells) & (cells < stop)


def one_lineage(anatomy: Anatomy) -> tuple[tuple[str, ...], Bools]:
    """The name of every large lineage, and which cells are on in its pattern."""
    lineages = large_lineages(anatomy)
    return tuple(anatomy.lineages[lineage] for lineage in lineages), members(anatomy, lineages)


def symmetric_pairs(anatomy: Anatomy) -> tuple[tuple[str, ...], Bools]:
    """The same for every left-right pair of large lineages."""
    large = large_lineages(anatomy)
    partner = anatomy.tree.partner[large] if anatomy.tree else large
    paired = (partner > large) & np.isin(partner, large)
    left, right = large[paired], partner[paired]
    names = anatomy.lineages
    labels = tuple(f"{names[one]}+{names[other]}" for one, other in zip(left, right, strict=True))
    return labels, members(anatomy, left) | members(anatomy, right)

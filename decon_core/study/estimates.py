"""Estimates beside their truth, for judging intervals by `z = (truth − mean) / sd`."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Arrays, Floats
from decon_core.lineage.anatomy import Anatomy
from decon_core.numerics.scores import Z_LIMIT, z_scores

LARGE_LINEAGE = 50  # cells


@dataclass(frozen=True, eq=False)
class Estimates:
    """Genes × cells, or genes × lineages."""

    truth: Floats
    mean: Floats
    sd: Floats

    @property
    def z(self) -> Floats:
        return z_scores(self.truth, self.mean, self.sd**2).clip(-Z_LIMIT, Z_LIMIT)


def by_group_size(anatomy: Anatomy, cells: Estimates, kept: Arrays) -> dict[str, Estimates]:
    """The cells, then small and large lineages, whose means and variances are in `kept`."""
    sizes = anatomy.group_sizes[: len(anatomy.lineages)]
    truth = anatomy.group_means(cells.truth)[:, : len(sizes)]
    groups = {"1 cell": cells}
    for label, chosen in (
        (f"2 to {LARGE_LINEAGE - 1} cells", (sizes > 1) & (sizes < LARGE_LINEAGE)),
        (f"{LARGE_LINEAGE} cells or more", sizes >= LARGE_LINEAGE),
    ):
        if chosen.any():
            sd = np.sqrt(kept["lineage_variance"][:, chosen])
            groups[label] = Estimates(truth[:, chosen], kept["lineage_mean"][:, chosen], sd)
    return groups

"""Step 1 as a whole: from single cells to a type for each."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Ints
from decon_core.errors import InputError
from decon_core.mixtures.cells import log_profiles, resemble_another, standardised, totals
from decon_core.mixtures.reference import Cells

UNLABELLED, EMPTY, OUTLIER = -1, -2, -3


@dataclass(frozen=True, eq=False)
class CellTypes:
    """Each cell's type from 0 up, or else the negative code of why it was left out.

    `spared` are labelled types that kept their cells although the filter would have left none.
    `separation` is that of the closest two clusters, if there was clustering.
    """

    labels: Ints
    min_correlation: float
    spared: tuple[int, ...] = ()
    separation: float | None = None


def find_types(
    cells: Cells,
    *,
    sequenced: bool,
    given: Ints | None = None,
    types: int | None = None,
    min_correlation: float | None = None,
    seed: int = 0,
) -> CellTypes:
    """Drop the outliers, then cluster the rest unless their labels are `given`.

    A stated `min_correlation` applies to linear values, as in Lindsay et al., unless the cells
    are sequenced. Otherwise, and for clustering, cells are compared on the log scale.
    """
    labels = np.zeros(cells.shape[0], int) if given is None else given.copy()
    depths = totals(cells)
    labels[(labels >= 0) & (depths == 0)] = EMPTY
    rows = np.flatnonzero(labels >= 0)
    if len(rows) < 2:
        raise InputError("fewer than two cells have any expression. Check the values and units.")
    profiles = log_profiles(cells, rows, depths if sequenced else None)
    if sequenced:  # shallow cells have flatter profiles, which must not make them a type
        units = standardised(profiles)
    else:
        units = standardised(profiles.copy() if min_correlation is None else np.expm1(profiles))
    kept, threshold = resemble_another(units, min_correlation)
    del units

    if given is not None:
        spared = np.setdiff1d(labels[rows], labels[rows[kept]])
        labels[rows[~kept & ~np.isin(labels[rows], spared)]] = OUTLIER
        return CellTypes(labels, threshold, tuple(spared.tolist()))

    from decon_core.mixtures.clustering import cluster  # scikit-learn is slow to import

    if kept.sum() < (types or 2):
        raise InputError(
            f"only {kept.sum()} of {len(rows)} cells correlate with another by {threshold:.2f}, "
            f"too few for {types or 2} types. Lower --min-correlation, or give --labels."
        )
    clusters = cluster(profiles, np.flatnonzero(kept), types, seed)
    if clusters.labels.max() + 1 < (types or 2):
        raise InputError(f"too few of the cells differ to make {types or 2} types. Check the file.")
    labels[rows[~kept]], labels[rows[kept]] = OUTLIER, clusters.labels
    return CellTypes(labels, threshold, separation=clusters.separation)

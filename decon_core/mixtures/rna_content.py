"""How much RNA a cell of each type holds, which turns shares of RNA into shares of cells."""

import numpy as np
from scipy import sparse

from decon_core.arrays import Floats, Ints
from decon_core.mixtures.reference import Cells, Reference

ASSUMED_ERROR = 0.14  # relative, of a content that only counts would show

_MOST_MOLECULES = 500_000  # counted in one cell; larger totals are reads
_TRANSCRIPTOME = 5000  # genes


def totals_are_depths(totals: Floats, genes: int) -> bool:
    """Whether these counts are of pure samples or deep libraries, which say nothing of content."""
    return bool(genes >= _TRANSCRIPTOME and np.median(totals) > _MOST_MOLECULES)


def at_one_depth(cells: Cells, totals: Floats) -> Cells:
    factors = np.median(totals) / np.where(totals > 0, totals, 1)
    return (
        sparse.diags_array(factors) @ cells if sparse.issparse(cells) else cells * factors[:, None]
    )


def housekeeping_content(housekeeping_ct: Floats, labels: Ints) -> Floats:
    """Each type's mean of `2^−Ct`, from its cells' mean housekeeping Ct."""
    typed = labels >= 0
    return np.bincount(labels[typed], np.exp2(-housekeeping_ct[typed])) / np.bincount(labels[typed])


def with_content(reference: Reference, content: Floats, *, totalled: bool) -> Reference:
    """Signatures in proportion to `content`. dCt is not `totalled`: it is per housekeeping RNA."""
    factors = content / np.nansum(reference.mean, axis=0) if totalled else content
    return reference.scaled(factors / factors.mean())

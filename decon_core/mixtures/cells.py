"""Step 1, first half: the cells' log profiles, and the cells that resemble no other."""

import numpy as np
from scipy import sparse

from decon_core.arrays import Bools, Floats, Ints
from decon_core.mixtures.reference import Cells, batches, blocks, dense, spaced

LINDSAY_CORRELATION = 0.95
# Cutting one cloud of cells in two leaves its halves 2.7 to 4 standard deviations apart.
DISTINCT = 5.0
_PROFILE_GENES = 2000
_SAMPLE = 500  # cells that settle a typical value
_TILE = 2048


def totals(cells: Cells) -> Floats:
    parts = (block for _, block in blocks(cells, np.arange(cells.shape[0])))
    return np.concatenate(
        [part.sum(axis=1) if sparse.issparse(part) else np.nansum(part, axis=1) for part in parts]
    )


def log_profiles(cells: Cells, rows: Ints, depths: Floats | None) -> Floats:
    """`log(1 + value / floor)` of the most variable genes, in single precision.

    Sequenced cells come with their `depths`: they are brought to the median depth, and the floor
    is one read. Otherwise it is near the least level detected. A gap takes its gene's mean.
    """
    detected = [_detected(cells, row) for row in spaced(rows, _SAMPLE)]
    if depths is None:
        factors = np.full(len(rows), 1 / np.quantile(np.concatenate(detected), 0.01))
    else:
        factors = np.median(depths[rows]) / depths[rows]
        factors /= np.median([values.min() for values in detected])

    genes = np.arange(cells.shape[1])
    if len(genes) > _PROFILE_GENES:
        sums, squares = np.zeros((2, len(genes)))
        for place, block in blocks(cells, rows):
            logs = _logged(block, factors[place])
            logs = logs if sparse.issparse(logs) else np.nan_to_num(logs, copy=False)
            sums += logs.sum(axis=0)
            squares += (logs * logs).sum(axis=0)
        genes = np.sort(np.argsort(sums**2 / len(rows) - squares)[:_PROFILE_GENES])
    profiles = np.empty((len(rows), len(genes)), np.float32)
    for place, block in blocks(cells, rows, genes):
        profiles[place] = dense(_logged(block, factors[place]))
    for gene in np.flatnonzero(np.isnan(profiles.sum(axis=0))):
        gaps = np.isnan(profiles[:, gene])
        profiles[gaps, gene] = 0 if gaps.all() else profiles[~gaps, gene].mean()
    return profiles


def _detected(cells: Cells, row: int) -> Floats:
    is_sparse = sparse.issparse(cells)
    values = cells.data[cells.indptr[row] : cells.indptr[row + 1]] if is_sparse else cells[row]
    return values[values > 0]


def _logged(block: Cells, factors: Floats) -> Cells:
    if sparse.issparse(block):
        block.data = np.log1p(block.data * np.repeat(factors, np.diff(block.indptr)))
        return block
    block *= factors[:, None]
    return np.log1p(block, out=block)


def standardised(profiles: Floats) -> Floats:
    """Rows centred and of length 1, in place, so that their products are correlations."""
    profiles -= profiles.mean(axis=1, keepdims=True)
    profiles /= np.maximum(np.sqrt(np.einsum("cg,cg->c", profiles, profiles)), 1e-30)[:, None]
    return profiles


def resemble_another(units: Floats, threshold: float | None) -> tuple[Bools, float]:
    """Which standardised cells correlate with another by at least `threshold`, and its value.

    With none given it is half the typical cell's best correlation, which depth and protocol set.
    A cell stops looking at its first match, so only outliers are compared with every other.
    """
    everyone = np.arange(len(units))
    if threshold is None:
        threshold = float(np.median(_best(units, spaced(everyone, _SAMPLE), np.inf))) / 2
    tiles = batches(everyone, 1, _TILE)
    best = np.concatenate([_best(units, tile, threshold) for tile in tiles])
    return best >= threshold, threshold


def _best(units: Floats, rows: Ints, enough: float) -> Floats:
    """Each row's best correlation with another, or else the first that is enough."""
    best, looking = np.full(len(rows), -1.0), np.arange(len(rows))
    start, width = rows[0], 64  # neighbours in a file are the likeliest matches
    while len(looking) and start < rows[0] + len(units):
        first = start % len(units)
        others = units[first : first + width]
        correlations = units[rows[looking]] @ others.T
        own = np.flatnonzero((rows[looking] >= first) & (rows[looking] < first + len(others)))
        correlations[own, rows[looking[own]] - first] = -1
        best[looking] = np.maximum(best[looking], correlations.max(axis=1))
        looking = looking[best[looking] < enough]
        start, width = start + len(others), min(4 * width, _TILE)
    return best

"""Inverses of stacks of symmetric matrices, by Goodnight's sweep operator.

Sweeping pivot k takes `M_ik M_kj / M_kk` from every other entry, and all the sweeps leave `−M⁻¹`.
Eight pivots are swept in their own rows first, so that the rest is read once for all eight.
"""

import numpy as np

from decon_core.arrays import Floats
from decon_core.numerics.accelerate import kernel
from decon_core.numerics.lanes import LANES, filled, load, store
from decon_core.numerics.tiles import TILE_ROWS, aligned, subtract_products


def invert(matrices: Floats) -> tuple[Floats, Floats]:
    """Inverses and log determinants, from the lower triangles; NaN where not positive definite."""
    count, size = matrices.shape[:2]
    inverses, pivots = np.empty((count, size, size)), np.empty((count, size))
    scratch = aligned(size + 3 * TILE_ROWS, size + -size % LANES, float)
    scratch.fill(0)
    parts = np.split(scratch, size + TILE_ROWS * np.arange(3))
    _sweep(np.ascontiguousarray(matrices, float), inverses, pivots, *parts)
    pivots[~(pivots > 0)] = np.nan
    log_determinants = np.log(pivots).sum(axis=1)
    inverses[np.isnan(log_determinants)] = np.nan
    return inverses, log_determinants


@kernel
def _sweep(
    matrices: Floats,
    inverses: Floats,
    pivots: Floats,
    work: Floats,
    panel: Floats,
    rows: Floats,
    scaled: Floats,
) -> None:
    """`panel` is the pivots' rows. `rows` keeps each as its turn came, `scaled` over its pivot."""
    size, width = work.shape
    for index in range(len(matrices)):
        for i in range(size):
            for j in range(i + 1):
                work[i, j] = matrices[index, i, j]
        for first in range(0, size, TILE_ROWS):
            count = min(TILE_ROWS, size - first)
            for k in range(count):
                for j in range(size):
                    panel[k, j] = work[max(first + k, j), min(first + k, j)]
            for k in range(count):
                pivot = pivots[index, first + k] = panel[k, first + k]
                for at in range(k * width, (k + 1) * width, LANES):
                    store(rows, at, load(panel, at))
                    store(scaled, at, load(panel, at) * (1 / pivot))
                for m in range(count):
                    factor = rows[k, first + m]
                    for lane in range(0, width, LANES):
                        at, divided = m * width + lane, load(scaled, k * width + lane)
                        store(panel, at, divided if m == k else load(panel, at) - factor * divided)
                    panel[m, first + k] = -1 / pivot if m == k else scaled[k, first + m]
            for at in range(count * width, TILE_ROWS * width, LANES):
                store(rows, at, filled(0.0))
                store(scaled, at, filled(0.0))
            subtract_products(work, rows, scaled, np.int64(0))
            for k in range(count):
                for j in range(size):
                    work[max(first + k, j), min(first + k, j)] = panel[k, j]
        for i in range(size):
            for j in range(i + 1):
                inverses[index, i, j] = inverses[index, j, i] = -work[i, j]

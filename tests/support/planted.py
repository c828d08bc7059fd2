"""Problems on the worm's lineage with known patterns, made without any file."""

from functools import cache

import numpy as np

from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.names import cells_named
from decon_core.lineage.sulston import sulston_tree
from decon_core.problem import Design, Noise, Problem

WORM = Anatomy.of(sulston_tree().names, sulston_tree())
FOUNDERS = ("ABal", "ABar", "ABpl", "ABpr", "MS", "E", "C", "D")


def lineage(*names):
    return cells_named(WORM, names)


@cache
def gates(count=30, seed=0):
    """`all`, then gates that each hold a few random lineages."""
    rng, depth = np.random.default_rng(seed), WORM.tree.depth
    names = np.array(WORM.lineages)[(depth >= 3) & (depth <= 4)]
    rows = [lineage("P0"), *(lineage(*rng.choice(names, 3)) for _ in range(count))]
    return np.array(rows, dtype=float)


def measured(truth, matrix, rng, variation=0.2, replicates=1):
    """The problem of genes × cells, summed through the gates with log-normal noise."""
    replicate = np.repeat(np.arange(len(matrix)), replicates)
    matrix, count = matrix[replicate], len(replicate)
    totals = truth @ matrix.T * rng.lognormal(0, variation, (len(truth), count))
    noise = Noise(variation**2 * np.eye(count), np.zeros(count), replicate)
    samples, genes = (tuple(map(str, range(size))) for size in (count, len(truth)))
    return Problem(Design(matrix, WORM, noise), samples, genes, totals, np.ones(count))

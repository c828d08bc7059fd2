"""A single-cell reference for a simulated experiment: shallow, and from another platform.

A type's reads are Poisson, about its true levels times log-normal factors by gene and by entry.
"""

import heapq

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.simulation.embryo import Embryo

_PLATFORM = 0.5  # sd of each gene's log factor
_DEPARTURE = 0.2  # sd of a gene's log level in each type
_DEPTH_SCATTER = 0.5  # sd of the types' log depths


def sublineage_types(anatomy: Anatomy, count: int, seed: int) -> Ints:
    """Each cell's type: the largest sublineage is split until there are `count`.

    The ancestors at which it splits have no type (-1). With no tree, a hidden one serves.
    """
    if count >= len(anatomy):
        return np.arange(len(anatomy))
    embryo = Embryo(anatomy, seed)
    tree, of_node = embryo.tree, np.full(len(embryo.tree), -1)
    tops = [(-len(tree), 0)]
    while len(tops) < count and tops[0][0] < -1:
        for daughter in np.flatnonzero(tree.parent == heapq.heappop(tops)[1]).tolist():
            heapq.heappush(tops, (daughter - int(tree.stop[daughter]), daughter))
    for number, top in enumerate(sorted(top for _, top in tops)):
        of_node[top : tree.stop[top]] = number
    return of_node[embryo.node]


def reference_counts(levels: Floats, depth: float, rng: np.random.Generator) -> Ints:
    """Genes × types: about `depth` reads of each type, whose true `levels` are given."""
    seen = levels * rng.lognormal(0, _PLATFORM, (len(levels), 1))
    seen *= rng.lognormal(0, _DEPARTURE, levels.shape)
    depths = depth * rng.lognormal(0, _DEPTH_SCATTER, levels.shape[1])
    return rng.poisson(seen * depths / np.maximum(seen.sum(axis=0), 1e-300))

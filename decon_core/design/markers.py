"""What a single-cell reference offers to a design: marker genes to gate on, and likely genes."""

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.measurement.composition import shrunken_profiles
from decon_core.problem import TypeProfiles
from decon_core.simulation.streams import stream

MOST_MARKERS = 300
_LEAST_LEVEL = 50.0  # per million, where a marker is on: a weaker one makes a dim reporter
_LEAST_FOLD = 5.0  # between the types in which it is on and the others
_LEAST_READS = 20
_BACKGROUND = 0.02  # of a gene's highest level: anything lower is off
_GENES = 6000
_TYPE_SCATTER, _CELL_SCATTER = 0.3, 0.2  # sds of log levels about the reference's


def marker_genes(reference: TypeProfiles) -> tuple[Ints, Floats]:
    """Genes that are clearly on in some types and off in the others, and markers × types levels.

    A level of 1 is the threshold, which Otsu's method finds on the log scale. Of genes that mark
    the same types the clearest is kept, and narrow and broad markers are taken in turn.
    """
    genes = _well_read(reference)
    levels = shrunken_profiles(reference.reads[genes], reference.depth)[0]
    floor = _BACKGROUND * levels.max(axis=1, keepdims=True)
    logs = np.sort(np.log(levels + floor), axis=1)
    types, rows = logs.shape[1], np.arange(len(genes))
    below = np.arange(1, types)
    off = logs.cumsum(axis=1)[:, :-1] / below
    on = (logs.sum(axis=1, keepdims=True) - off * below) / (types - below)
    between = below * (types - below) / types**2 * (on - off) ** 2
    cut = between.argmax(axis=1)
    on, off, clarity = (
        on[rows, cut],
        off[rows, cut],
        between[rows, cut] / (logs.var(axis=1) + 1e-12),
    )
    relative = (levels + floor) / np.exp((on + off) / 2)[:, None]
    clear = np.flatnonzero((on - off >= np.log(_LEAST_FOLD)) & (on >= np.log(_LEAST_LEVEL)))
    clear = clear[np.argsort(-(clarity * (on - off))[clear].round(9), kind="stable")]
    clear = clear[np.sort(np.unique(relative[clear] > 1, axis=0, return_index=True)[1])]
    breadth = np.log2(types - 1 - cut[clear]).astype(int)
    rank = np.array([np.count_nonzero(breadth[:at] == own) for at, own in enumerate(breadth)])
    chosen = clear[np.argsort(rank, kind="stable")[:MOST_MARKERS]]
    return genes[chosen], relative[chosen]


def likely_genes_of(reference: TypeProfiles, hosts: Ints, seed: int) -> Floats:
    """Genes × cells, each of average level 1: the reference's, as an experiment might find them.

    `hosts` are the cells' types; a cell with none (-1) is like the average type.
    """
    rng, genes = stream(seed, "reference genes"), _well_read(reference)
    drawn = rng.permutation(np.resize(rng.permutation(genes), _GENES))
    levels = shrunken_profiles(reference.reads[drawn], reference.depth)[0]
    levels *= rng.lognormal(0, _TYPE_SCATTER, levels.shape)
    levels = np.column_stack([levels, levels.mean(axis=1)]).astype(np.float32)[:, hosts]
    levels *= np.exp(_CELL_SCATTER * rng.standard_normal(levels.shape, np.float32))
    return np.ascontiguousarray(levels / levels.mean(axis=1, keepdims=True))


def _well_read(reference: TypeProfiles) -> Ints:
    return np.flatnonzero(reference.reads.sum(axis=1) >= _LEAST_READS)

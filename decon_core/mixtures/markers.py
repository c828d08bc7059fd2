"""The genes from which proportions are read.

With every type brought to one total, a gene's score for a type is the fold change
`(level − 2 se + c) / (rival + 2 se + c)`. The rival level is midway between the highest other type
and the mean of the others, so similar types keep both the genes that part them and those that they
share. The pseudocount c is twice the average gene's level: a weak gene's fold change is mostly
background, stray RNA and chance, and does not carry over to another platform.

A few genes that all types express join the markers. They show each mixture's total, and so how
much of one type replaces another. The top tenth are passed over, since they saturate arrays and
differ most between protocols.
"""

import numpy as np

from decon_core.arrays import Ints
from decon_core.mixtures.model import BACKGROUND, Model

MARKERS_PER_TYPE = 60
_ANCHORS = 20
_FEWEST = 5  # for a type, even if none is surely its own
_PSEUDOCOUNT = 2.0
_FEWEST_TO_HALVE = 6


def choose_markers(model: Model) -> Ints:
    """Each type's best genes and the anchors, or every gene of a small panel."""
    genes, types = model.signatures.shape
    if genes <= MARKERS_PER_TYPE * types or types == 1:
        return np.arange(genes)
    totals = np.maximum(model.signatures.sum(axis=0), 1e-300)
    levels, margin = model.signatures / totals, 2 * np.sqrt(model.mean_variance) / totals
    upper = levels + margin
    second, first = np.sort(upper, axis=1)[:, -2:, None].transpose(1, 0, 2)
    highest = np.where(upper == first, second, first)
    average = (upper.sum(axis=1, keepdims=True) - upper) / (types - 1)
    pseudocount = _PSEUDOCOUNT / genes
    rivals = (highest + average) / 2 + BACKGROUND * levels
    scores = (levels - margin + pseudocount) / (rivals + pseudocount)
    best = np.argsort(-scores, axis=0, kind="stable")[:MARKERS_PER_TYPE]
    kept = np.take_along_axis(scores, best, axis=0) > 1
    kept[:_FEWEST] = True
    others = np.setdiff1d(np.arange(genes), best[kept])
    others = others[np.argsort(-levels[others].min(axis=1), kind="stable")]
    return np.union1d(best[kept], others[len(others) // 10 :][:_ANCHORS])


def weak_and_strong(model: Model) -> tuple[Ints, Ints]:
    """Each type's markers, halved by their level. A type with too few has them in both halves.

    Background, saturation and a protocol's bias depend on the level, so these halves disagree
    where random ones would not.
    """
    owners, level = model.signatures.argmax(axis=1), model.signatures.max(axis=1)
    side = np.zeros(len(level))
    for owner in np.flatnonzero(np.bincount(owners) >= _FEWEST_TO_HALVE):
        genes = np.flatnonzero(owners == owner)
        side[genes] = 1
        side[genes[np.argsort(level[genes], kind="stable")[: len(genes) // 2]]] = -1
    return np.flatnonzero(side <= 0), np.flatnonzero(side >= 0)

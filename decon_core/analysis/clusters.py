"""Clusters of genes whose measured profiles have one shape, whatever their strength.

A cluster is a direction μ, and its genes are `a μ` plus noise. Flat genes are one more cluster,
with a = 0. Ward's method first makes too many. Two are then merged if their split does not earn
its cost in the integrated classification likelihood, or if they shade into each other.
"""

from collections.abc import Iterator

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csc_array

from decon_core.analysis.enrichment import benjamini_hochberg
from decon_core.analysis.profiles import Profiles
from decon_core.arrays import Floats, Ints
from decon_core.numerics.blocks import by_blocks

_SEEDING_GENES, _FIRST_CLUSTERS, _GENES_EACH = 3000, 80, 3
_VARYING_FDR = 0.05
_SAME, _RELATED = 0.98, 0.8  # correlations of two centres: always merged; merged if with no gap
_GAP = 3.4  # standard deviations between two means. Cutting one normal in half gives 2.7
_GAP_GENES = 20  # on either side, for a gap to be judged
_GATE_COST = 2.7  # in chi-square, of each number in a centre; AIC would charge 2 and BIC about 4
_STEPS = 4


def cluster_genes(profiles: Profiles, count: int | None = None) -> Ints:
    """Labels from 1, the largest cluster first, and 0 for flat genes. `count` fixes the number."""
    varies = benjamini_hochberg(profiles.flat_p_values) <= _VARYING_FDR
    is_whole = profiles.degrees == profiles.degrees.max()
    if (varies & is_whole).sum() > varies.sum() / 2:  # gaps would pass for shapes
        varies &= is_whole
    labels, points = varies.astype(int), profiles.departures[varies]
    if len(points) < 2:
        return labels
    seeds = _unit(points[:: -(-len(points) // _SEEDING_GENES)])
    first = max(min(_FIRST_CLUSTERS, len(seeds) // _GENES_EACH), 2 * (count or 1))
    centres = _centres(seeds, fcluster(linkage(seeds, "ward"), first, "maxclust"))
    labels[varies] = 1 + _merged(points, _settled(points, centres), count)
    for _ in range(_STEPS):
        labels = _likeliest(profiles, labels)
    sizes = np.bincount(labels)[1:]  # any that have emptied come last, and so leave no gap
    return np.append(0, 1 + np.argsort(np.argsort(-sizes, kind="stable")))[labels]


def _unit(points: Floats) -> Floats:
    return points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-300)


def _centres(points: Floats, labels: Ints) -> Floats:
    """Of each label that occurs."""
    everyone = np.arange(len(labels) + 1)
    members = csc_array((np.ones(len(labels)), _renumbered(labels), everyone))
    return _unit(members @ points)


def _renumbered(labels: Ints) -> Ints:
    """From 0, with no gaps."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def _nearest(points: Floats, centres: Floats) -> Ints:
    return by_blocks(lambda genes: [(points[genes] @ centres.T).argmax(axis=1)], len(points))[0]


def _along(points: Floats, centres: Floats, labels: Ints) -> Floats:
    """How far each point reaches along its own centre."""
    return by_blocks(lambda at: [np.vecdot(points[at], centres[labels[at]])], len(points))[0]


def _settled(points: Floats, centres: Floats) -> Ints:
    """Steps of spherical k-means."""
    for _ in range(_STEPS):
        labels = _nearest(points, centres)
        centres = _centres(points, labels)
    return _renumbered(labels)


def _merged(points: Floats, labels: Ints, count: int | None) -> Ints:
    """Merge a pair at a time, until none is left to merge or `count` clusters remain."""
    while (clusters := labels.max() + 1) > (count or 1):
        pair = next(_mergeable(points, labels, forced=count is not None), None)
        if pair is None:
            break
        labels = _renumbered(np.where(labels == pair[1], pair[0], labels))
        if clusters % 4 == 0:
            labels = _settled(points, _centres(points, labels))
    return labels


def _mergeable(points: Floats, labels: Ints, forced: bool) -> Iterator[Ints]:
    """Pairs of clusters, the clearest case first."""
    centres, sizes, gates = _centres(points, labels), np.bincount(labels), points.shape[1]
    along = _along(points, centres, labels) ** 2
    left = np.einsum("gi,gi->g", points, points) - along
    pairs = np.array(np.triu_indices(len(sizes), 1))
    strength, size = np.bincount(labels, along)[pairs], sizes[pairs]
    both, alike = size.sum(axis=0), (centres @ centres.T)[tuple(pairs)]
    scatter = np.bincount(labels, left)[pairs].sum(axis=0) / (both * max(gates - 2, 1))
    gain = 2 * (1 - alike) * strength.prod(axis=0) / strength.sum(axis=0) / np.maximum(scatter, 1)
    cost = _GATE_COST * gates + 2 * (size * np.log(both / size)).sum(axis=0)
    by_gain = np.argsort(gain / cost, kind="stable")
    yield from pairs.T[by_gain[(gain < cost)[by_gain]]]
    for at in np.argsort(-alike, kind="stable")[: (alike > _RELATED).sum()]:
        if alike[at] > _SAME or _shade(*(points[labels == label] for label in pairs[:, at])):
            yield pairs[:, at]
    if forced:
        yield pairs[:, by_gain[0]]


def _shade(one: Floats, other: Floats) -> bool:
    """Whether two clusters have no gap between them, along the line through their centres."""
    if min(len(one), len(other)) < _GAP_GENES:
        return False
    one, other = _unit(one), _unit(other)
    line = one.mean(axis=0) - other.mean(axis=0)
    return bool(line @ line < _GAP * ((one @ line).std() + (other @ line).std()) / 2)


def _likeliest(profiles: Profiles, labels: Ints) -> Ints:
    """One step of classification EM, in which genes can also join or leave the flat ones."""
    clustered, departures = labels > 0, profiles.departures
    if not clustered.any():
        return labels
    own, points = _renumbered(labels[clustered]), departures[clustered]
    centres, sizes = _centres(points, own), np.bincount(own)
    strength = _along(points, centres, own)
    mean = np.bincount(own, strength) / sizes
    variance = np.maximum(np.bincount(own, strength**2) / sizes - mean**2, 1)
    flat = np.log((~clustered).sum() + 1)

    def likeliest(genes: slice) -> list[Ints]:
        along = departures[genes] @ centres.T
        # Against noise alone, and with tails as heavy as Student's t, since strengths vary widely.
        score = along**2 / 2 - 2.5 * np.log1p((along - mean) ** 2 / variance / 4)
        score = np.where(along > 0, score + np.log(sizes / np.sqrt(variance)), -np.inf)
        return [np.where(score.max(axis=1) > flat, 1 + score.argmax(axis=1), 0)]

    return np.where(profiles.squares > 0, by_blocks(likeliest, len(labels))[0], 0)

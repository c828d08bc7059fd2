"""Clusters of genes whose measured profiles have one shape, whatever their strength.

A cluster is a direction μ. Its genes are `a μ` plus noise, with a normal among them. Flat genes
are one more cluster, with a = 0. Too many clusters are made at first, by Ward's method, and those
with no gap between them are merged.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from decon_core.analysis.profiles import Profiles
from decon_core.arrays import Floats, Ints

_SEEDING_GENES, _FIRST_CLUSTERS, _FEWEST_GENES = 3000, 60, 3
_SAME, _RELATED = 0.96, 0.7  # correlations of two centres: always merged; merged if there is no gap
_GAP = 3.4  # sds between two means. Cutting one normal in half gives 2.7
_STEPS = 4


def cluster_genes(profiles: Profiles, count: int | None = None) -> Ints:
    """Labels from 1, the largest cluster first, and 0 for flat genes. `count` fixes the number."""
    varies, labels = profiles.varies, np.zeros(len(profiles.departures), dtype=int)
    if varies.sum() < 2:
        return labels + varies
    directions = profiles.departures[varies] / np.sqrt(profiles.squares[varies])[:, None]
    seeds = directions[:: -(-len(directions) // _SEEDING_GENES)]
    first = max(min(_FIRST_CLUSTERS, len(seeds) // _FEWEST_GENES), 2 * (count or 1))
    centres = _centres(seeds, fcluster(linkage(seeds, "ward"), first, "maxclust"))
    labels[varies] = 1 + _merged(directions, _settled(directions, centres), count)
    if labels.any():
        for _ in range(_STEPS):
            labels = _likeliest(profiles, labels)
    sizes = np.bincount(labels)[1:]
    return np.append(0, 1 + np.argsort(np.argsort(-sizes, kind="stable")))[labels]


def _members(labels: Ints) -> Floats:
    return (np.unique(labels)[:, None] == labels).astype(float)


def _centres(points: Floats, labels: Ints) -> Floats:
    sums = _members(labels) @ points
    return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-300)


def _settled(directions: Floats, centres: Floats) -> Ints:
    """Steps of spherical k-means."""
    for _ in range(_STEPS):
        labels = (directions @ centres.T).argmax(axis=1)
        centres = _centres(directions, labels)
    return np.unique(labels, return_inverse=True)[1]


def _merged(directions: Floats, labels: Ints, count: int | None) -> Ints:
    """Merge the most alike pair that may be merged, until none is left or `count` remain."""
    while len(sizes := np.bincount(labels)) > (count or 1):
        sums = _members(labels) @ directions
        products = sums @ sums.T
        # Leaving out each gene's product with itself frees the correlation of the centres' noise.
        own = np.sqrt(
            np.maximum(np.diag(products) - sizes, 1e-9) * sizes / np.maximum(sizes - 1, 1)
        )
        own = np.where(sizes > 1, own, np.median(own / sizes))
        alike = np.triu(products / np.outer(own, own) + 2, 1) - 2
        order = np.argsort(-alike, axis=None, kind="stable")[: max((alike > _RELATED).sum(), 1)]
        pairs = list(zip(*np.unravel_index(order, alike.shape), strict=True))
        mergeable = (
            (one, other)
            for one, other in pairs
            if alike[one, other] > _SAME
            or (alike[one, other] > _RELATED and not _has_gap(directions, labels, one, other))
        )
        pair = next(mergeable, None)
        if pair is None and sizes.min() < _FEWEST_GENES < sizes.max():
            stray = sizes.argmin()
            pair = (np.maximum(alike, alike.T)[stray].argmax(), stray)
        if pair is None and count is None:
            break
        one, other = pair or pairs[0]
        labels = np.unique(np.where(labels == other, one, labels), return_inverse=True)[1]
        if len(sizes) % 8 == 0:
            labels = _settled(directions, _centres(directions, labels))
    return labels


def _has_gap(directions: Floats, labels: Ints, one: int, other: int) -> bool:
    """Along the line between the centres, with each gene left out of its own centre."""
    sides = [directions[labels == label] for label in (one, other)]
    if min(map(len, sides)) < _FEWEST_GENES:
        return False
    line = sides[0].mean(axis=0) - sides[1].mean(axis=0)
    places = []
    for side, sign in zip(sides, (1, -1), strict=True):
        offsets = side - side.mean(axis=0)
        places.append(side @ line - sign * (offsets**2).sum(axis=1) / (len(side) - 1))
    return bool(places[0].mean() - places[1].mean() > _GAP * np.mean([p.std() for p in places]))


def _likeliest(profiles: Profiles, labels: Ints) -> Ints:
    """One step of classification EM, in which genes can also join or leave the flat ones."""
    clustered, departures = labels > 0, profiles.departures
    if not clustered.any():
        return labels
    members = _members(labels[clustered])
    along = departures @ _centres(departures[clustered], labels[clustered]).T
    sizes, own = members.sum(axis=1), members * along[clustered].T
    mean = own.sum(axis=1) / sizes
    variance = np.maximum((own**2).sum(axis=1) / sizes - mean**2, 1)
    # Against noise alone, and with tails as heavy as Student's t, since strengths vary widely.
    score = along**2 / 2 - 2.5 * np.log1p((along - mean) ** 2 / variance / 4)
    score = np.where(along > 0, score + np.log(sizes / np.sqrt(variance)), -np.inf)
    flat = np.full(len(labels), np.log((~clustered).sum() + 1))
    likeliest = np.column_stack([flat, score]).argmax(axis=1)
    return np.where(profiles.squares > 0, likeliest, 0)

"""Step 1, second half: k-means on the cells' principal components, with k given or chosen."""

import warnings
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score

from decon_core.arrays import Floats, Ints
from decon_core.mixtures.cells import DISTINCT

_MOST_TYPES = 20
_FRUITLESS = 4  # values of k tried beyond the last good one
_COMPONENTS = 30
_SAMPLE = 4000
_ROUNDING = 1e-4  # of a profile's length: well above the error of single precision


@dataclass(frozen=True, eq=False)
class Clusters:
    """`labels` count from the largest cluster. `separation` is that of the closest two."""

    labels: Ints
    separation: float


def cluster(profiles: Floats, rows: Ints, types: int | None, seed: int) -> Clusters:
    """Cluster some rows. Left open, k is the largest whose clusters are all distinct.

    Where no k gives distinct clusters, it is the one with the best silhouette.
    """
    sample = np.sort(np.random.default_rng(seed).permutation(len(rows))[:_SAMPLE])
    size = min(_COMPONENTS, len(sample), profiles.shape[1])
    with np.errstate(invalid="ignore"):  # identical cells have no variance to share out
        axes = PCA(size, random_state=seed).fit(profiles[rows[sample]]).components_
    points = (profiles @ axes.T)[rows].astype(float)
    rounding = _ROUNDING * float(np.linalg.norm(profiles[rows[sample]], axis=1).max())
    types = types or _chosen_count(points[sample], seed, rounding)
    labels = _k_means(points, types, seed, rounding)
    return Clusters(labels, _separation(points, labels))


def _k_means(points: Floats, types: int, seed: int, rounding: float) -> Ints:
    """Clusters whose centres differ by no more than `rounding` are one."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = KMeans(types, n_init=10, random_state=seed).fit(points)
    first_alike = (cdist(fitted.cluster_centers_, fitted.cluster_centers_) <= rounding).argmax(
        axis=1
    )
    labels = np.unique(first_alike[fitted.labels_], return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _chosen_count(points: Floats, seed: int, rounding: float) -> int:
    tried, distinct = {}, 0
    for types in range(2, min(_MOST_TYPES, len(points) // 2) + 1):
        if types > max(distinct, 4) + _FRUITLESS:
            break
        labels = _k_means(points, types, seed, rounding)
        if labels.max() + 1 < types:  # there are no more different cells
            break
        tried[types] = labels
        if _separation(points, labels) >= DISTINCT:
            distinct = types
    return distinct or max(tried, key=lambda k: silhouette_score(points, tried[k]), default=2)


def _separation(points: Floats, labels: Ints) -> float:
    """The least distance between two clusters, in standard deviations along the line joining them.

    Each cell is left out of its own centre, or small clusters would always seem far apart.
    """
    members = [points[labels == label] for label in range(labels.max() + 1)]
    if min(map(len, members)) < 2:
        return 0.0
    least = np.inf
    for pair in combinations(members, 2):
        margins = []
        for own, other in (pair, pair[::-1]):
            centres, rival = (own.sum(axis=0) - own) / (len(own) - 1), other.mean(axis=0)
            lines = centres - rival
            lengths = np.maximum(np.linalg.norm(lines, axis=1), 1e-300)
            margins.append(np.einsum("cd,cd->c", own - (centres + rival) / 2, lines) / lengths)
        variance = sum(side.var() * len(side) for side in margins) / (sum(map(len, pair)) - 2)
        least = min(least, sum(side.mean() for side in margins) / max(np.sqrt(variance), 1e-9))
    return float(least)

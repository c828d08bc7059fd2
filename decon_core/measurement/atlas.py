"""From imaged intensities to the chance that a cell is sorted as on.

At intensity I and threshold T, that probability is `logistic(8 (I / T − 1))`.
"""

import numpy as np

from decon_core.arrays import Bools, Floats
from decon_core.lineage.tree import Tree

THRESHOLD = 2000.0
_BRIGHTEST_DOUBLINGS = 5
_STEEPNESS = 8.0  # logistic(0.004 (I − 2000)) at the default threshold


def on_off(intensity: Floats, threshold: Floats | float = THRESHOLD) -> Floats:
    """The logistic call. It scales with the threshold, so an unlit cell is always off."""
    exponent = _STEEPNESS * (1 - np.maximum(intensity / threshold, -50))
    return np.asarray(1 / (1 + np.exp(exponent)))


def intensity_of_calls(on: Floats, traced: Bools, tree: Tree) -> Floats:
    """Intensities that stand in for calls (nodes × reporters: 0, ½ for borderline, or 1).

    Off is 0 and borderline is the threshold. Fluorescent protein builds up, so a cell that is on
    has twice the threshold, doubled for each traced ancestor in which it was already lit.
    """
    lit_for = np.where(on > 0, traced, 0)
    for depth in range(1, tree.depth.max() + 1):
        nodes = np.flatnonzero(tree.depth == depth)
        lit_for[nodes] += lit_for[tree.parent[nodes]] * (on[nodes] > 0)
    return THRESHOLD * np.where(on == 1, 2.0 ** lit_for.clip(1, _BRIGHTEST_DOUBLINGS), 2 * on)


def fill_from_ancestors(intensity: Floats, tree: Tree | None) -> Floats:
    """Give each NaN of nodes × reporters its nearest traced ancestor's value, or else 0."""
    filled = intensity.copy()
    if tree is not None:
        for depth in range(1, tree.depth.max() + 1):
            nodes = np.flatnonzero(tree.depth == depth)
            own = filled[nodes]
            filled[nodes] = np.where(np.isnan(own), filled[tree.parent[nodes]], own)
    return np.nan_to_num(filled, copy=False)

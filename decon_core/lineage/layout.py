"""Where each cell lies in a drawing of the lineage: divisions across, time down."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.tree import Tree

_WORM_FOUNDERS = ("AB", "MS", "E", "C", "D", "P4")
_FEWEST_FOUNDERS = 4
_TAIL = 0.1  # of the tree's height, by which terminal cells outlast the last birth


@dataclass(frozen=True, eq=False)
class TreeLayout:
    """Each node is a line at `x` from `top` to `bottom`. Terminal cells are at 0, 1, 2 and so on.

    `left` and `right` are the outermost daughters' `x`, and `leaves` counts terminal descendants.
    """

    x: Floats
    top: Floats
    bottom: Floats
    left: Floats
    right: Floats
    leaves: Ints

    @classmethod
    def of(cls, tree: Tree, by_time: bool) -> "TreeLayout":
        terminal = tree.is_terminal
        x = np.cumsum(terminal, dtype=float) - terminal
        left, right = np.where(terminal, x, np.inf), np.where(terminal, x, -np.inf)
        for node in range(len(tree) - 1, -1, -1):
            x[node] = (left[node] + right[node]) / 2
            if (parent := tree.parent[node]) >= 0:
                left[parent] = min(left[parent], x[node])
                right[parent] = max(right[parent], x[node])
        top = tree.birth if by_time else tree.depth.astype(float)
        tail = (_TAIL * np.ptp(top) or 1.0) if by_time else 1.0
        ending = np.where(tree.dies, top + 0.7 * tail, top.max() + tail)
        bottom = np.where(terminal, ending, tree.division if by_time else top + 1)
        return cls(x, top, bottom, left, right, tree.subtree_sums(terminal))


def is_timed(tree: Tree) -> bool:
    return bool(np.isfinite([*tree.birth, *tree.division[~tree.is_terminal]]).all())


def founders(tree: Tree) -> Ints:
    """The worm's founder cells, or else the first generation that has a few lineages."""
    worm = [tree.position[name] for name in _WORM_FOUNDERS if name in tree.position]
    if len(worm) > 1:
        return np.array(worm)
    for depth in range(tree.depth.max() + 1):
        generation = (tree.depth == depth) | (tree.is_terminal & (tree.depth < depth))
        if generation.sum() >= _FEWEST_FOUNDERS:
            break
    return np.flatnonzero(generation)


def founder_names(tree: Tree) -> list[str]:
    """The founder that each node descends from; blank for the founders' ancestors."""
    names = [""] * len(tree)
    for node in founders(tree):
        names[node : tree.stop[node]] = [tree.names[node]] * (tree.stop[node] - node)
    return names


def landmarks(tree: Tree) -> Bools:
    """The founders and their ancestors, which every drawing names."""
    marked = np.array(founder_names(tree)) == ""
    marked[founders(tree)] = True
    return marked

"""A rooted tree of cells, with what is known of each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.errors import InputError, listed


def range_sums(values: np.ndarray, start: Ints, stop: Ints) -> np.ndarray:
    """Sums over ranges of the last axis, which in preorder are subtrees.

    It needs no compiler, but loses small sums beside large ones: estimates use `sums.sum_up`.
    """
    running = np.cumulative_sum(values, axis=-1, include_initial=True)
    return running[..., stop] - running[..., start]


@dataclass(frozen=True)
class Node:
    """One cell as a table lists it. Empty text and NaN mean none or unknown."""

    name: str
    parent: str = ""
    tissue: str = ""
    partner: str = ""
    terminal_name: str = ""
    dies: bool = False
    birth: float = nan
    division: float = nan


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in depth-first order, so that every sublineage is one run of positions.

    `parent` and `partner` (the left-right homologue) are positions, or -1. Times are minutes.
    """

    names: tuple[str, ...]
    parent: Ints
    tissue: tuple[str, ...]
    partner: Ints
    terminal_name: tuple[str, ...]
    dies: Bools
    birth: Floats
    division: Floats

    @classmethod
    def from_nodes(cls, nodes: Sequence[Node]) -> "Tree":
        """Order and check nodes given in any order. Sisters keep their order."""
        ordered = _depth_first(nodes)
        position = {node.name: index for index, node in enumerate(ordered)}
        partner = np.full(len(ordered), -1)
        for index, node in enumerate(ordered):
            if node.partner and node.partner not in position:
                raise InputError(
                    f"{node.name!r} has the left-right partner {node.partner!r}, which is not a "
                    "cell. Add that cell or leave the partner blank."
                )
            if node.partner:
                partner[index], partner[position[node.partner]] = position[node.partner], index
        return cls(
            names=tuple(position),
            parent=np.array([position.get(node.parent, -1) for node in ordered]),
            tissue=tuple(node.tissue for node in ordered),
            partner=partner,
            terminal_name=tuple(node.terminal_name for node in ordered),
            dies=np.array([node.dies for node in ordered]),
            birth=np.array([node.birth for node in ordered], dtype=float),
            division=np.array([node.division for node in ordered], dtype=float),
        )

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def stop(self) -> Ints:
        """Node `i` and its descendants are the positions `i:stop[i]`."""
        stop = np.arange(1, len(self) + 1)
        for node in range(len(self) - 1, 0, -1):
            stop[self.parent[node]] = max(stop[self.parent[node]], stop[node])
        return stop

    @cached_property
    def depth(self) -> Ints:
        depth = np.zeros(len(self), dtype=int)
        for node in range(1, len(self)):
            depth[node] = depth[self.parent[node]] + 1
        return depth

    @cached_property
    def is_terminal(self) -> Bools:
        return self.stop == np.arange(1, len(self) + 1)

    def subtree_sums(self, values: np.ndarray) -> np.ndarray:
        """(..., nodes): each node's value plus those of its descendants."""
        return range_sums(values, np.arange(len(self)), self.stop)

    def spanning(self, nodes: Ints) -> "Tree":
        """The smallest subtree that joins the given positions."""
        below = self.subtree_sums(np.isin(np.arange(len(self)), nodes))
        root = np.flatnonzero(below == below[0])[-1]
        kept = root + np.flatnonzero(below[root:] > 0)
        moved = np.full(len(self) + 1, -1)  # the spare last entry maps -1 to itself
        moved[kept] = np.arange(len(kept))
        return Tree(
            names=tuple(self.names[node] for node in kept),
            parent=moved[self.parent[kept]],
            tissue=tuple(self.tissue[node] for node in kept),
            partner=moved[self.partner[kept]],
            terminal_name=tuple(self.terminal_name[node] for node in kept),
            dies=self.dies[kept],
            birth=self.birth[kept],
            division=self.division[kept],
        )


def _depth_first(nodes: Sequence[Node]) -> list[Node]:
    counts = Counter(node.name for node in nodes)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"{listed(repeated)} is listed more than once. Name each cell once.")
    children: dict[str, list[Node]] = {}
    for node in nodes:
        if node.parent and node.parent not in counts:
            raise InputError(
                f"{node.name!r} has the parent {node.parent!r}, which is not a cell. Add a row "
                "for it; the root's parent is blank."
            )
        children.setdefault(node.parent, []).append(node)
    waiting = children.get("", [])
    if len(waiting) != 1:
        found = listed(node.name for node in waiting) or "none"
        raise InputError(f"A lineage needs exactly one cell with a blank parent; found {found}.")
    ordered = []
    while waiting:
        ordered.append(waiting.pop())
        waiting.extend(reversed(children.get(ordered[-1].name, [])))
    if len(ordered) < len(nodes):
        cut_off = sorted(counts.keys() - {node.name for node in ordered})
        raise InputError(f"The parents of {listed(cut_off)} form a loop. Correct the parents.")
    return ordered

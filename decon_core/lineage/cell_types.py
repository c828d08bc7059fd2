"""The cells that a single-cell atlas means by the name of a type."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from decon_core.arrays import Ints
from decon_core.lineage import worm_types
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.names import tissue_cells, tissue_spelling
from decon_core.lineage.spelling import Names, positions
from decon_core.lineage.tree import Tree

_EITHER_DAUGHTER = re.compile(r"(AB|MS|[CDE])([aplrdvx]*x[aplrdvx]*)", re.IGNORECASE)
_JOINED = re.compile(r"\s*(?:[/|,;.]|[_ ]and[_ ]|_)\s*")  # R writes a slash as a point
_FEW_FOUNDERS = 0.05  # of their descendants
# From a terminal cell's name to those of its classes: RMDDL is in RMDD, RMD and RMD_DV.
_CLASSES = (
    (r"[LRDV]$", ""),
    (r"[DV][LR]$", ""),
    (r"[LR]$", "_LR"),
    (r"[DV][LR]?$", "_DV"),
    (r"(?<=^D[ABD])\d(/\d)?$", ""),
)


class TypeNames:
    """Finds the nodes of a tree by any of the names that atlases use."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._lineages = Names("cell", tree.names)
        self._fate_names = Names("cell", list(self._fates))

    def by_lineage(self, name: str) -> list[int]:
        """For a cell's own name, `ABpxpa` (x is either daughter), or such names joined by `/`."""
        if name in self._fates and name not in self.tree.position:  # DA, which is not Da
            return []
        if nodes := self._lineages.spelt_alike(name):
            return nodes
        if match := _EITHER_DAUGHTER.fullmatch(name):
            path = match[2].lower().replace("x", "[aplrdv]")
            pattern = re.compile(match[1].upper() + path)
            return [node for node, cell in enumerate(self.tree.names) if pattern.fullmatch(cell)]
        parts = _JOINED.split(name)
        return _union([self.by_lineage(part) for part in parts]) if len(parts) > 1 else []

    def by_fate(self, name: str) -> list[int]:
        """For a terminal cell (`ASEL`), its class (`ASE`), a tissue, or several (`ALM_BDU`)."""
        if (known := tissue_spelling(name, worm_types.NAMES)) in worm_types.NAMES:
            return worm_types.nodes_of(known, self.tree)
        if name in self._fates:
            return self._fates[name]
        if found := self._fate_names.spelt_alike(name) or self._fate_names.altered_by_r(name):
            return self._fates[self._fate_names.lists[0][found[0]]]
        if (tissue := self._tissues.get(tissue_spelling(name, self._tissues))) is not None:
            return tissue
        parts = _JOINED.split(name)
        return _union([self.by_fate(part) for part in parts]) if len(parts) > 1 else []

    @cached_property
    def _fates(self) -> dict[str, list[int]]:
        own, classes = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
        for node, name in enumerate(self.tree.terminal_name):
            own[name].append(node)
            for kind in {re.sub(pattern, ending, name) for pattern, ending in _CLASSES}:
                classes[kind].append(node)
        return {name: nodes for name, nodes in (classes | own).items() if name}

    @cached_property
    def _tissues(self) -> dict[str, list[int]]:
        tissues = tissue_cells(Anatomy(self.tree.names, self.tree))
        return {name: np.flatnonzero(cells).tolist() for name, cells in tissues.items()}


def _union(parts: list[list[int]]) -> list[int]:
    return sorted({node for part in parts for node in part}) if all(parts) else []


def name_of_cell(names: Sequence[str], cells: Sequence[str], tree: Tree | None) -> Ints:
    """For each cell, the position of the name that means it, or -1. The narrowest name wins.

    Names of ancestors stand for their whole sublineages if that is evidently meant: where they are
    a few cells that found most of the tree, as AB, MS, E and C do.
    """
    if tree is None:
        return positions(cells, names)
    finder = TypeNames(tree)
    lineages = [finder.by_lineage(name) for name in names]
    if _are_founders([node for nodes in lineages for node in nodes], tree):
        lineages = [[n for top in tops for n in range(top, tree.stop[top])] for tops in lineages]
    meant = [nodes or finder.by_fate(name) for name, nodes in zip(names, lineages, strict=True)]
    of_node = np.full(len(tree), -1)
    for at in sorted(range(len(names)), key=lambda at: (-len(meant[at]), names[at])):
        of_node[meant[at]] = at
    return of_node[[tree.position[cell] for cell in cells]]


def strangers_among(names: Sequence[str], cells: Sequence[str], tree: Tree | None) -> list[str]:
    """The names that mean no cell."""
    if tree is None:
        return [name for name, at in zip(names, positions(names, cells), strict=True) if at < 0]
    finder = TypeNames(tree)
    return [name for name in names if not (finder.by_lineage(name) or finder.by_fate(name))]


def are_worm_names(names: Sequence[str], worm: Tree) -> bool:
    """Whether most are names in the worm's lineage. Types called A, B, C, D and E are not."""
    finder = TypeNames(worm)
    known = [name for name in names if finder.by_lineage(name)]
    return 2 * len(known) > len(names) and any(len(name) > 1 for name in known)


def _are_founders(named: list[int], tree: Tree) -> bool:
    founded = np.zeros(len(tree), dtype=bool)
    for node in named:
        founded[node : tree.stop[node]] = True
    if tree.is_terminal[named].all() or 2 * founded.sum() <= len(tree):
        return False
    nodes = np.unique(named)
    is_nested = (nodes[1:] < tree.stop[nodes[:-1]]).any()
    return bool(not is_nested or len(nodes) < _FEW_FOUNDERS * founded.sum())

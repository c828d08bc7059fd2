"""Cells, lineages and tissues as people name them, often by more than one name."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from decon_core.arrays import Bools
from decon_core.errors import InputError, listed
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.spelling import Names, folded
from decon_core.lineage.sulston import sulston_tree, worm_tissues


def terminal_names(anatomy: Anatomy) -> list[str]:
    """Each cell's name in the finished organism, or a blank."""
    tree = anatomy.tree
    return [tree.terminal_name[node] if tree else "" for node in anatomy.node]


def lineage_names(anatomy: Anatomy) -> Names:
    if anatomy.tree is None:
        raise InputError("This run has no lineage tree. Name cells, or run with --lineage.")
    return Names("lineage", anatomy.lineages, anatomy.tree.terminal_name)


def tissue_cells(anatomy: Anatomy) -> dict[str, Bools]:
    """The tree's own tissues, and on the worm's cells the other names that biologists use."""
    groups = {name: anatomy.tissue_of == at for at, name in enumerate(anatomy.tissues)}
    own = set(map(folded, groups))
    if groups and set(anatomy.cells) <= sulston_tree().position.keys():
        for name, members in worm_tissues().items():
            cells = np.array([cell in members for cell in anatomy.cells])
            if cells.any() and folded(name) not in own:
                groups[name] = cells
    return groups


def tissue_spelling(name: str, known: Collection[str]) -> str:
    """`Body_wall_muscles` is `body wall muscle`. An unknown name stays as it is."""

    def key(text: str) -> str:
        return re.sub(r"[\s_-]|s$", "", folded(text.strip()))

    return name if name in known else next((k for k in known if key(k) == key(name)), name)


def _tissue_named(anatomy: Anatomy, name: str) -> Bools:
    groups = tissue_cells(anatomy)
    cure = f"It has {listed(anatomy.tissues, 40)}." if groups else "Its lineage names no tissues."
    found = Names("tissue", list(groups)).every(tissue_spelling(name, groups), cure)
    return list(groups.values())[found[0]]


def cells_named(
    anatomy: Anatomy,
    lineages: Sequence[str] = (),
    tissues: Sequence[str] = (),
    cells: Sequence[str] = (),
) -> Bools:
    """The cells in any of these. A terminal name such as hyp7 means every cell that bears it."""
    chosen = np.zeros(len(anatomy), dtype=bool)
    for name in lineages:
        for node in lineage_names(anatomy).every(name):
            chosen[anatomy.lineage_start[node] : anatomy.lineage_stop[node]] = True
    for name in tissues:
        chosen |= _tissue_named(anatomy, name)
    for name in cells:
        chosen[Names("cell", anatomy.cells, terminal_names(anatomy)).every(name)] = True
    return chosen

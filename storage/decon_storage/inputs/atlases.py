"""The atlas: imaged reporter intensities, placed on the lineage and filled in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pandas import DataFrame

from decon_core.arrays import Bools, Floats, Ints
from decon_core.errors import listed
from decon_core.lineage.tree import Tree
from decon_core.measurement.atlas import fill_from_ancestors, on_off
from decon_storage import limits
from decon_storage.inputs.lineages import lineage_for
from decon_storage.inputs.matrices import Matrix, matrix_of, read_named_numbers
from decon_storage.inputs.names import positions, repeated
from decon_storage.inputs.sources import Source, source_of
from decon_storage.inputs.tables import read_table

_TRANSPOSED = "it looks transposed. Give a row for each cell and a column for each reporter."


@dataclass(frozen=True, eq=False)
class Atlas:
    """Cells × reporters with no gaps; `traced` marks the values that were imaged.

    With a tree, the cells are in its order: all that descend from the imaged cells' last common
    ancestor, or the terminal ones among them if no other kind was imaged.
    `notes` report the names that were left out.
    """

    source: Source
    cells: tuple[str, ...]
    reporters: tuple[str, ...]
    intensity: Floats
    traced: Bools
    tree: Tree | None
    notes: list[str]

    def thresholds(self, usual: float, own: Source | None) -> Floats:
        """Each reporter's threshold, from a table of those that differ from the usual one."""
        thresholds = np.full(len(self.reporters), usual)
        if own is not None:
            given = read_named_numbers(own, "threshold")
            given.refuse(given.values == 0, "is no threshold. Give an intensity above 0.")
            found = positions(given.rows, self.reporters)
            given.refuse(
                found[:, None] < 0, "is for a reporter that the atlas lacks. Check the name."
            )
            thresholds[found] = given.values[:, 0]
        return thresholds

    def unlit(self, thresholds: Floats) -> list[str]:
        """The reporters that are off in every cell."""
        brightest = on_off(self.intensity.max(axis=0), thresholds)
        return [name for name, on in zip(self.reporters, brightest, strict=True) if on < 0.01]


def read_atlas(
    source: Source | str | DataFrame, lineage: Source | str | DataFrame | None = None
) -> Atlas:
    """An atlas on the given lineage, on the built-in one if its cells are a worm's, or on none."""
    imaged = read_intensities(source_of(source))
    tree = lineage_for(imaged.rows, lineage)
    if tree is None and lineage is None and lineage_for(imaged.columns, None):
        raise imaged.source.error(_TRANSPOSED)
    return atlas_of(imaged, tree)


def read_intensities(source: Source) -> Matrix:
    """Columns of text alone, such as the cells' fates, are not reporters."""
    table = read_table(source, limit=limits.TREE_NODES).led_by("cell")
    limits.REPORTERS.check(len(table.header) - 1, f"{source.label}, unless it is transposed,")
    return matrix_of(table, [at for at in range(1, len(table.header)) if not table.is_text(at)])


def atlas_of(imaged: Matrix, tree: Tree | None, cells: Sequence[str] | None = None) -> Atlas:
    """Fill an atlas over the whole tree, then keep `cells` if they are given."""
    source = imaged.source
    names = tree.names if tree else tuple(cells or imaged.rows)
    found = positions(imaged.rows, names)
    known = found >= 0
    if (positions(imaged.columns, names) >= 0).sum() > known.sum():
        raise source.error(_TRANSPOSED)
    if not known.any():
        raise source.error(
            f"none of its cells ({listed(imaged.rows, 3)}) is among {listed(names, 3)}. Use the "
            "same names as the lineage and the sort matrix."
        )
    if twice := repeated([names[node] for node in found[known]]):
        raise source.error(f"{listed(twice)} is there in two spellings. Keep one row.")
    limits.CELLS.check(known.sum(), source.label)
    limits.REPORTERS.check(len(imaged.columns), source.label)
    notes = []
    if not known.all():
        strangers = listed(np.array(imaged.rows)[~known], 10)
        where = "lineage" if tree else "sort matrix"
        notes.append(f"{source.label}: not in the {where}, and left out: {strangers}.")
    order = np.argsort(imaged.columns)
    intensity = np.full((len(names), len(order)), np.nan)
    intensity[found[known]] = imaged.values[np.ix_(known, order)]
    if cells is None and tree is not None:
        cells = _sorted_cells(tree, found[known])
        limits.CELLS.check(len(cells), source.label)
    cells = tuple(cells or names)
    kept = positions(cells, names)
    reporters = tuple(imaged.columns[column] for column in order)
    filled = fill_from_ancestors(intensity, tree)[kept]
    return Atlas(source, cells, reporters, filled, ~np.isnan(intensity[kept]), tree, notes)


def _sorted_cells(tree: Tree, imaged: Ints) -> list[str]:
    root = tree.position[tree.spanning(imaged).names[0]]
    nodes = np.arange(root, tree.stop[root])
    if tree.is_terminal[imaged].all():
        nodes = nodes[tree.is_terminal[nodes]]
    return [tree.names[node] for node in nodes]

"""A sort matrix from a table, placed on its lineage."""

from dataclasses import dataclass

import numpy as np
from pandas import DataFrame

from decon_core.arrays import Floats
from decon_core.errors import listed, suggestion
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.tree import Tree
from decon_storage import limits
from decon_storage.inputs.lineages import lineage_for
from decon_storage.inputs.matrices import matrix_of
from decon_storage.inputs.names import positions, repeated
from decon_storage.inputs.sources import Source, source_of
from decon_storage.inputs.tables import read_table

TRANSPOSED = "it looks transposed. Give a row for each fraction and a column for each cell."
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class SortMatrix:
    """Fractions × cells, in the anatomy's order. `tree` is the whole lineage, not yet cut down."""

    source: Source
    fractions: tuple[str, ...]
    anatomy: Anatomy
    membership: Floats
    tree: Tree | None


def read_sort_matrix(
    source: Source | str | DataFrame, lineage: Source | str | DataFrame | None = None
) -> SortMatrix:
    source = source_of(source)
    table = read_table(source, limit=limits.CELLS).led_by("fraction", "sample")
    table.check_whole()
    limits.CELLS.check(len(table.header) - 1, source.label)
    tree = lineage_for(table.header[1:], lineage)
    by_rows = tree or (lineage_for(table.text(0), None) if lineage is None else None)
    if by_rows and _count(table.text(0), by_rows) > _count(list(table.header[1:]), by_rows):
        raise source.error(TRANSPOSED)
    limits.SAMPLES.check(len(table), f"{source.label}, unless it is transposed,")
    given = matrix_of(table)
    given.refuse(
        np.isnan(given.values), "is not a number. Write 0 for a cell outside the fraction."
    )
    given.refuse(
        np.abs(given.values - 0.5) > 0.5 + _ROUNDING,
        "is outside [0, 1]. Give the share of the cell that is sorted into the fraction.",
    )
    cells = given.columns if tree is None else _in_tree(source, given.columns, tree)
    anatomy = Anatomy.of(cells, tree)
    membership = given.values[:, positions(anatomy.cells, cells)].clip(0, 1)
    return SortMatrix(source, given.rows, anatomy, np.ascontiguousarray(membership), tree)


def _count(names: list[str], tree: Tree) -> int:
    return int((positions(names, tree.names) >= 0).sum())


def _in_tree(source: Source, cells: tuple[str, ...], tree: Tree) -> tuple[str, ...]:
    """The cells as the tree spells them."""
    found = positions(cells, tree.names)
    if strangers := [cell for cell, node in zip(cells, found, strict=True) if node < 0]:
        raise source.error(
            f"the header names {listed(strangers)}, not in the lineage. Correct the names, or "
            "give --lineage with your own tree, or --lineage none."
            + suggestion(strangers[0], tree.names)
        )
    spelt = tuple(tree.names[node] for node in found)
    if twice := repeated(spelt):
        raise source.error(f"{listed(twice)} is there in two spellings. Keep one column.")
    return spelt

"""The table that gives each single cell its type."""

import re
from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Ints
from decon_core.errors import listed
from decon_core.mixtures.cell_types import UNLABELLED
from decon_storage.inputs.mixtures.panels import Panel, one_spelling
from decon_storage.inputs.names import folded, heading_key, positions
from decon_storage.inputs.numbers import MISSING
from decon_storage.inputs.tables import Table

_TYPE_HEADINGS = ("type", "cell type", "label", "cluster", "annotation", "cell line", "tissue")
MOST_TYPES = 100


@dataclass(frozen=True, eq=False)
class Labels:
    """`of_cell` is each cell's position among `types`. `column` is where they were read."""

    types: tuple[str, ...]
    of_cell: Ints
    column: str


def cell_column(table: Table, cells: Panel) -> tuple[Table, int]:
    """The column that names most cells, and the table with its first row back if that is one."""
    names = [*cells.samples, *(() if cells.settled else cells.genes)]
    known = set(map(folded, names))
    found = [len(known & set(map(folded, table.text(c)))) for c in range(len(table.header))]
    column = int(np.argmax(found))
    if not found[column]:
        raise table.source.error(
            f"it names none of the cells of {cells.source.label}, such as {listed(names, 3)}. "
            "Give a cell and its type on each row."
        )
    return table.headless() if folded(table.header[column]) in known else table, column


def read_labels(table: Table, naming: int, cells: Panel, heading: str | None) -> Labels:
    """Types that differ only in letter case are one. A blank type leaves its cell out."""
    column = _type_column(table, naming, heading)
    given: dict[str, str] = {}
    pairs = zip(table.text(naming), one_spelling(table.text(column)), strict=True)
    for row, (cell, kind) in enumerate(pairs):
        if kind not in MISSING and given.setdefault(cell, kind) != kind:
            raise table.error_at(row, naming, f"was {given[cell]!r} above. Keep one row.")
    rows, kinds = positions(cells.samples, list(given)), list(given.values())
    types = sorted({kinds[row] for row in rows if row >= 0}, key=_natural_order)
    if not 2 <= len(types) <= MOST_TYPES:
        raise table.source.error(
            f"column {table.header[column] or column + 1!r} gives the cells {len(types)} types "
            f"({listed(types)}), and 2 to {MOST_TYPES} are needed. Check --label-column."
        )
    of_cell = [types.index(kinds[row]) if row >= 0 else UNLABELLED for row in rows]
    return Labels(tuple(types), np.array(of_cell), table.header[column])


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), folded(name))


def _type_column(table: Table, naming: int, heading: str | None) -> int:
    if heading:
        return table.require(heading)
    others = [column for column in range(len(table.header)) if column != naming]
    keys = {heading_key(name) + ending for name in _TYPE_HEADINGS for ending in ("", "s")}
    likely = [column for column in others if heading_key(table.header[column]) in keys] or others
    if not likely:
        raise table.source.error("there is one column. Give a cell and its type on each row.")
    if len(likely) > 1:
        raise table.source.error(
            f"the types could be in any of {listed((table.header[c] for c in likely), 30)}. "
            "Name the column with --label-column."
        )
    return likely[0]

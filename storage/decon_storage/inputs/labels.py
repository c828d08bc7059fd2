"""Each cell's type and donor: from a table, from the cells' own file, or from their names."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from decon_core.arrays import Ints
from decon_core.errors import InputError, listed, suggestion
from decon_core.lineage.spelling import loosest
from decon_core.mixtures.cell_types import UNLABELLED
from decon_storage.inputs.names import folded, heading_key, one_spelling, positions
from decon_storage.inputs.numbers import MISSING
from decon_storage.inputs.panels import Panel
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import Table, frame_table, read_table

MOST_TYPES = 100
_TYPE_HEADINGS = ("type", "cell type", "label", "cluster", "annotation", "cell line", "tissue")
_TYPE_KEYS = {heading_key(name) + ending for name in _TYPE_HEADINGS for ending in ("", "s")}
_BARCODE = re.compile(r"[ACGT]{8}")
_TOO_FEW_TO_CLUSTER = 5


@dataclass(frozen=True, eq=False)
class Labels:
    """`of_cell` is each cell's position among `types`. `column` is where they were read.

    `donors` numbers each cell's donor from 0; cells of no known donor share one number.
    """

    types: tuple[str, ...]
    of_cell: Ints
    column: str
    donors: Ints | None = None


@dataclass(frozen=True, eq=False)
class LabelTable:
    """A table about cells, with the column that names them."""

    table: Table
    naming: int

    @classmethod
    def find(cls, cells: Panel, labels: Source | None, heading: str | None) -> "LabelTable | None":
        """The table `labels`, or else the cells' own annotations if `heading` names one."""
        if labels is not None:
            return cls._of(read_table(labels), cells)
        if not heading:
            return None
        headings = list(map(str, cells.observations.keys()))
        if not headings:
            raise InputError("--label-column names a column of --labels. Give that table too.")
        if positions([heading], headings)[0] < 0:
            raise cells.source.error(
                f"its cells have no column {heading!r}.{suggestion(heading, headings)} They have "
                f"{listed(headings, 30)}."
            )
        frame = pd.DataFrame(cells.observations).astype(object).set_axis(list(cells.samples))
        return cls(frame_table(cells.source, frame), 0)

    @classmethod
    def _of(cls, table: Table, cells: Panel) -> "LabelTable":
        """By the column that names most cells, with the first row put back if that is one."""
        names = [*cells.samples, *(() if cells.settled else cells.genes)]
        known = set(map(loosest, names))
        columns = range(len(table.header))
        found = [len(known.intersection(map(loosest, set(table.text(c))))) for c in columns]
        column = int(np.argmax(found))
        if not found[column]:
            raise table.source.error(
                f"it names none of the cells of {cells.source.label}, such as {listed(names, 3)}. "
                "Give a cell and its type on each row."
            )
        lacks_header = table.header[column] and loosest(table.header[column]) in known
        return cls(table.headless() if lacks_header else table, column)

    def settle(self, cells: Panel) -> Panel:
        return cells.settled_by(self.table.text(self.naming), "samples")

    def labels(
        self, cells: Panel, heading: str | None, donor: str | None = None, most: int = MOST_TYPES
    ) -> Labels:
        """Types that differ only in letter case are one. A blank type leaves its cell out."""
        table = self.table
        donors = self._column(donor) if donor else None
        column = self._column(heading) if heading else self._type_column(donors)
        name = table.header[column]
        found = _labels(self._of_cells(cells, column), name, table.source, most)
        if donors is None:
            return found
        return replace(found, donors=pd.factorize(np.array(self._of_cells(cells, donors)))[0])

    def _column(self, heading: str) -> int:
        header = self.table.header
        return header.index(heading) if heading in header else self.table.require(heading)

    def _of_cells(self, cells: Panel, column: int) -> list[str]:
        table, given = self.table, dict[str, str]()
        pairs = zip(table.text(self.naming), one_spelling(table.words(column)), strict=True)
        for row, (cell, value) in enumerate(pairs):
            if value not in MISSING and given.setdefault(cell, value) != value:
                raise table.error_at(row, self.naming, f"was {given[cell]!r} above. Keep one row.")
        values = [*given.values(), ""]
        return [values[row] for row in positions(cells.samples, list(given))]

    def _type_column(self, donors: int | None) -> int:
        header, source = self.table.header, self.table.source
        others = [column for column in range(len(header)) if column not in (self.naming, donors)]
        likely = [column for column in others if names_types(header[column])] or others
        if not likely:
            raise source.error("there is one column. Give a cell and its type on each row.")
        if len(likely) > 1:
            raise source.error(
                f"the types could be in any of {listed((header[c] for c in likely), 30)}. "
                "Name the column with --label-column."
            )
        return likely[0]


def names_types(heading: str) -> bool:
    return heading_key(heading) in _TYPE_KEYS


def labelled_by_name(cells: Panel, most: int = MOST_TYPES) -> tuple[Panel, Labels]:
    """For samples that are named after their types. Those of one type get numbers."""
    kinds = one_spelling(_without_copy_numbers(cells.samples))
    counts, seen, names = Counter(kinds), Counter[str](), []
    for kind in kinds:
        seen[kind] += 1
        names.append(kind if counts[kind] == 1 else f"{kind} #{seen[kind]}")
    labels = _labels(kinds, "", cells.source, most, in_order=True)
    return replace(cells, samples=tuple(names)), labels


def are_named_as_types(names: tuple[str, ...]) -> bool:
    """Whether a table's samples bear names such as Tcell and Mono, not serial names or barcodes."""
    kinds = set(_without_copy_numbers(names))
    if not 2 <= len(kinds) <= MOST_TYPES or are_barcodes(names):
        return False
    if 2 * len(kinds) <= len(names) or len(kinds) <= _TOO_FEW_TO_CLUSTER:
        return True
    if all(re.search(r"\d", kind) for kind in kinds):
        return False
    return 3 * len({re.sub(r"\d+$", "", kind) for kind in kinds}) >= 2 * len(kinds)


def are_barcodes(names: tuple[str, ...]) -> bool:
    return all(map(_BARCODE.search, names[:20]))


def _without_copy_numbers(names: tuple[str, ...]) -> list[str]:
    """R and pandas read a repeated heading as Tcell, Tcell.1, Tcell.2 and so on."""
    known = set(names)
    stems = (re.sub(r"\.[1-9]\d*$", "", name) for name in names)
    pairs = zip(stems, names, strict=True)
    return [stem if {stem, f"{stem}.1"} <= known else name for stem, name in pairs]


def _labels(
    kinds: list[str], column: str, source: Source, most: int, in_order: bool = False
) -> Labels:
    types = list(filter(None, dict.fromkeys(kinds)))
    types = types if in_order else sorted(types, key=_natural_order)
    if not 2 <= len(types) <= most:
        where, cure = "its names give", "Give a column for each type, or single cells with labels."
        if not in_order:
            where, cure = f"column {column or 2!r} gives the cells", "Check --label-column."
        count = "only one type" if len(types) == 1 else f"{len(types):,} types"
        raise source.error(
            f"{where} {count} ({listed(types)}), and 2 to {most:,} are needed. {cure}"
        )
    position = {kind: at for at, kind in enumerate(types)}
    return Labels(tuple(types), np.array([position.get(k, UNLABELLED) for k in kinds]), column)


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), folded(name))

"""Tables of numbers with named rows and columns, and tables that pair names with values."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from pandas import DataFrame

from decon_core.arrays import Bools, Floats
from decon_core.errors import listed
from decon_storage import limits
from decon_storage.inputs.names import repeated
from decon_storage.inputs.numbers import MISSING, is_number
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import Table, read_table


@dataclass(frozen=True, eq=False)
class Matrix:
    """Finite numbers, or NaN where one is missing. Names are unique.

    `aliases` has, by heading, any other columns that name the rows.
    """

    source: Source
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    values: Floats
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def frame(self) -> DataFrame:
        return DataFrame(self.values, list(self.rows), list(self.columns))

    def refuse(self, wrong: Bools, fault: str) -> None:
        """Raise for the first value marked in `wrong`, naming its row and column."""
        if wrong.any():
            row, column = np.unravel_index(wrong.argmax(), wrong.shape)
            value = self.values[row, column]
            raise self.source.error(
                f"in row {self.rows[row]!r}, column {self.columns[column]!r}, "
                f"{'the blank' if np.isnan(value) else f'{value:.10g}'} {fault}"
            )


def read_matrix(source: Source | str | DataFrame) -> Matrix:
    """A table whose first column names the rows, and whose other columns are numbers."""
    return matrix_of(read_table(source))


def matrix_of(table: Table, columns: list[int] | None = None) -> Matrix:
    """The numbers in some of a table's columns: by default, all after the first."""
    columns = list(range(1, len(table.header))) if columns is None else columns
    if not columns or not len(table):
        raise table.source.error(
            "there are no values. It needs a header, names in the first column, and numbers "
            "beside them, separated by tabs, commas or semicolons."
        )
    names = tuple(table.header[column] for column in columns)
    if "" in names:
        raise table.source.error(f"column {columns[names.index('')] + 1} has no name. Name it.")
    if twice := repeated(names):
        raise table.source.error(
            f"duplicate names in the header: {listed(twice)}. Give each column a name of its own."
        )
    rows, values = tuple(table.names()), table.numbers(columns)
    table.refuse(np.isinf(values), columns, "is not a finite number. Correct it.")
    return Matrix(table.source, rows, names, values)


def read_named_numbers(source: Source, *headings: str) -> Matrix:
    """Names with one number each: under one of `headings`, or in the second of two columns."""
    table = read_table(source, headings)
    table = table.led_by("cell", "reporter")
    column = table.require(*headings) if len(table.header) != 2 else 1
    if is_number(table.header[column]):
        table = table.headless()
    values = table.numbers([column])
    table.refuse(
        ~(np.isfinite(values) & (values >= 0)), [column], "should be 0 or more. Correct it."
    )
    return Matrix(source, tuple(table.names()), headings[:1], values)


def read_pairs(source: Source, keys: tuple[str, ...], values: tuple[str, ...]) -> dict[str, str]:
    """A mapping between two columns: those with known headings, or else the first two."""
    table = read_table(source, keys + values)
    limits.ROWS.check(len(table), source.label)
    if len(table.header) < 2:
        raise source.error(f"there is one column. Give two: {keys[0]} and {values[0]}.")
    key, value = table.find(*keys), table.find(*values)
    if key is None and value is None:
        table = table.headless()  # if it was a header after all, it maps a name that nothing has
    key = int(value == 0) if key is None else key
    value = int(key == 0) if value is None or value == key else value
    pairs: dict[str, str] = {}
    for row, (left, right) in enumerate(zip(table.words(key), table.words(value), strict=True)):
        if right not in MISSING and pairs.setdefault(left, right) != right:
            raise table.error_at(row, key, f"was paired with {pairs[left]!r} above. Keep one row.")
    return pairs

"""The one table reader: a header, and columns that can be had as text or as numbers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from decon_core.arrays import Bools, Floats, Ints
from decon_core.errors import InputError, listed, suggestion
from decon_storage import limits
from decon_storage.inputs.bulk import Block, trimmed
from decon_storage.inputs.headers import (
    counts_rows,
    extent,
    header_position,
    is_comment,
    lacks_corner,
)
from decon_storage.inputs.names import heading_key, repeated
from decon_storage.inputs.numbers import (
    FAILED_FORMULA,
    MISSING,
    NumberError,
    ambiguity,
    doubtful_point,
    is_number,
    parse_numbers,
)
from decon_storage.inputs.rows import Row, Rows, as_field, read_rows
from decon_storage.inputs.sources import Given, Source, is_anndata, source_of

_HEAD_ROWS = 60
_BLOCK_FIELDS = 2**16


@dataclass(frozen=True, eq=False)
class Table(ABC):
    """Rows under a header. `lines` are the rows' numbers as an editor shows them."""

    source: Source
    header: tuple[str, ...]
    lines: Ints

    def __len__(self) -> int:
        return len(self.lines)

    @abstractmethod
    def text(self, column: int) -> list[str]:
        """A column, with no space around its values."""

    @abstractmethod
    def _blocks(self, columns: Sequence[int]) -> Iterator[pa.Array]:
        """The columns' text, row after row."""

    def numbers(self, columns: Sequence[int]) -> Floats:
        """Rows × columns; NaN where a value is missing."""
        try:
            values = parse_numbers(lambda: self._blocks(columns), len(self) * len(columns))
        except NumberError as error:
            row, column = divmod(error.position, len(columns))
            raise self.error_at(row, columns[column], error.fault) from None
        return values.reshape(len(self), len(columns))

    def error_at(self, row: int, column: int, fault: str) -> InputError:
        """An error that quotes one value and its place, and goes on with `fault`."""
        name = f" ({self.text(0)[row]!r:.60})" if column else ""
        place = f"row {self.lines[row]}{name}, column {self.header[column] or column + 1!r}"
        if FAILED_FORMULA.fullmatch(value := self.text(column)[row]):
            place += self._cell(row, column)
            fault = "is a formula that failed. Repair it, or clear the cell if it has no value."
        return self.source.error(f"in {place}, {value!r:.60} {fault}")

    def _cell(self, row: int, column: int) -> str:
        """A place as a spreadsheet names it."""
        return ""

    def words(self, column: int) -> list[str]:
        """A column of names or labels, in which no formula may have failed."""
        values = self.text(column)
        whole = "".join(values)
        for row, value in enumerate(values if "#" in whole or "Err:" in whole else ()):
            if FAILED_FORMULA.fullmatch(value):
                raise self.error_at(row, column, "")
        return values

    def refuse(self, wrong: np.ndarray, columns: Sequence[int], fault: str) -> None:
        """Raise for the first value marked in `wrong`, which is rows × columns."""
        if wrong.any():
            row, column = divmod(int(wrong.argmax()), len(columns))
            raise self.error_at(row, columns[column], fault)

    def find(self, *headings: str) -> int | None:
        """The column under the first of these headings that the table has, however spelt."""
        keys = [heading_key(heading) for heading in self.header]
        for key in map(heading_key, headings):
            if keys.count(key) > 1:
                raise self.source.error(f"two columns are headed {key!r}. Remove one.")
            if key in keys:
                return keys.index(key)
        return None

    def require(self, *headings: str) -> int:
        column = self.find(*headings)
        if column is None:
            raise self.source.error(
                f"there is no column {headings[0]!r} among {listed(self.header)}. Add it."
                + suggestion(headings[0], self.header)
            )
        return column

    def optional_text(self, *headings: str) -> list[str]:
        """A column that may be absent, with missing values made empty."""
        column = self.find(*headings)
        values = [""] * len(self) if column is None else self.words(column)
        return ["" if value in MISSING else value for value in values]

    def optional_numbers(self, *headings: str) -> Floats:
        column = self.find(*headings)
        return np.full(len(self), np.nan) if column is None else self.numbers([column])[:, 0]

    def names(self, column: int = 0) -> list[str]:
        """A column that names each row once."""
        names = self.words(column)
        if "" in names:
            raise self.error_at(names.index(""), column, "is not a name. Name or remove the row.")
        if len(set(names)) < len(names):
            twice = repeated(names)
            first = names.index(twice[0])
            rows = f"{self.lines[first]} and {self.lines[names.index(twice[0], first + 1)]}"
            raise self.source.error(
                f"duplicate names: {listed(twice)} (first in rows {rows}). Give each row a name "
                "of its own, or merge the rows."
            )
        return names

    def is_text(self, column: int) -> bool:
        """Whether a column holds words, and no number."""
        has_words = False
        for block in self._blocks([column]):
            values = set(block.unique().to_pylist()).difference(MISSING)
            if any(map(is_number, values)):
                return False
            has_words |= not all(map(FAILED_FORMULA.fullmatch, values))
        return has_words

    def led_by(self, *headings: str) -> "Table":
        """The table with its column of names first, if one of `headings` stands further right."""
        first = (text.as_py() for block in self._blocks([0]) for text in block)
        numeric = all(text in MISSING or is_number(text) for text in first)
        column = self.find(*headings) if numeric else None
        if not column:
            return self
        order = [column, *range(column), *range(column + 1, len(self.header))]
        return replace(self._reordered(order), header=tuple(self.header[at] for at in order))

    @abstractmethod
    def _reordered(self, columns: list[int]) -> "Table": ...

    def headless(self) -> "Table":
        """The table with its header as its first row, for files that have no header."""
        return self

    def check_whole(self, rows: Bools | slice = slice(None)) -> None:
        """Refuse if any of these rows ends early, as in a file that was cut short."""


@dataclass(frozen=True, eq=False)
class _FileTable(Table):
    blocks: list[pa.Array]  # whole rows, flattened: a fraction of the size of Python's strings
    kept: Ints  # the fields of a row that are columns
    width: int
    header_row: Row
    short_lines: list[int]
    separator: str
    margin: int

    def numbers(self, columns: Sequence[int]) -> Floats:
        # Semicolons come from locales that write a thousand as 1.000.
        if self.separator == ";" and (at := doubtful_point(self._blocks(columns))) is not None:
            row, column = divmod(at, len(columns))
            raise self.error_at(row, columns[column], ambiguity("point"))
        return super().numbers(columns)

    def _cell(self, row: int, column: int) -> str:
        from xlsxwriter.utility import xl_col_to_name

        return f" (cell {xl_col_to_name(self.margin + int(self.kept[column]))}{self.lines[row]})"

    def text(self, column: int) -> list[str]:
        return list(chain.from_iterable(block.to_pylist() for block in self._blocks([column])))

    def _blocks(self, columns: Sequence[int]) -> Iterator[pa.Array]:
        fields = self.kept[list(columns)]
        for block in self.blocks:
            yield block.take((np.arange(0, len(block), self.width)[:, None] + fields).ravel())

    def _reordered(self, columns: list[int]) -> Table:
        return replace(self, kept=self.kept[columns])

    def headless(self) -> Table:
        line, fields = self.header_row
        return replace(
            self,
            header=("",) * len(self.header),
            lines=np.insert(self.lines, 0, line),
            blocks=[trimmed(fields), *self.blocks],
        )

    def check_whole(self, rows: Bools | slice = slice(None)) -> None:
        if self.short_lines and len(short := np.intersect1d(self.short_lines, self.lines[rows])):
            raise self.source.error(
                f"row {short[0]} has fewer values than the header has names. If the file "
                "was cut short, copy it again; write NA for a missing value."
            )


@dataclass(frozen=True, eq=False)
class _FrameTable(Table):
    frame: pd.DataFrame

    def text(self, column: int) -> list[str]:
        values = self.frame.iloc[:, column]
        pairs = zip(values.tolist(), values.isna().tolist(), strict=True)
        return ["" if missing else as_field(value).strip() for value, missing in pairs]

    def _blocks(self, columns: Sequence[int]) -> Iterator[pa.Array]:
        rows = zip(*map(self.text, columns), strict=True)
        yield pa.array(list(chain.from_iterable(rows)), pa.string())

    def _reordered(self, columns: list[int]) -> Table:
        return replace(self, frame=self.frame.iloc[:, columns])

    def is_text(self, column: int) -> bool:
        return self.frame.iloc[:, column].dtype.kind not in "biuf" and super().is_text(column)

    def numbers(self, columns: Sequence[int]) -> Floats:
        chosen = self.frame.iloc[:, list(columns)]
        if all(dtype.kind in "biuf" for dtype in set(chosen.dtypes)):
            return np.array(chosen.to_numpy(float, na_value=np.nan), order="C")
        return super().numbers(columns)


def read_table(
    source: Source | Given,
    headings: Collection[str] = (),
    data: bytes | None = None,
    limit: limits.Limit = limits.ROWS,
) -> Table:
    """Read CSV, TSV or xlsx, gzipped or not, or wrap a DataFrame with its index as a column.

    Titles, comments, blank rows and blank columns are passed over. `headings`, if any are known,
    help to find the header. Pass `data` if the file has been read already.
    """
    source = source_of(source)
    if not isinstance(source.given, str):
        limit.check(len(source.given), source.label)
        frame = source.given.to_df() if is_anndata(source.given) else source.given
        return frame_table(source, frame)
    table = table_among(source, read_rows(source, data, limit), headings)
    limit.check(len(table), source.label)
    return table


def table_among(source: Source, rows: Rows, headings: Collection[str] = ()) -> Table:
    """The table in some rows, of which the first may be titles."""
    head = rows.peek(_HEAD_ROWS)
    if not head:
        raise source.error("the file is empty. Check that it was saved or copied in full.")
    start = header_position([fields for _, fields in head], set(map(heading_key, headings)))
    line, header = head[start]
    header = header[: extent(header)]
    header[0] = header[0].strip().removeprefix("#")
    if lacks_corner(header, [fields for _, fields in head[start + 1 :]]):
        header.insert(0, "")
    for _ in range(start + 1):
        next(rows)
    return table_from(source, (line, header), rows)


def frame_table(source: Source, frame: pd.DataFrame) -> Table:
    if frame.empty:
        raise source.error("there are no values. Give a table with rows and columns.")
    if frame.columns.nlevels > 1 or frame.index.nlevels > 1:
        raise source.error("its labels have several levels. Keep one level of names.")
    counted = frame.index.name is None and frame.index.dtype.kind in "iu"
    if not counted or frame.dtypes.iloc[0].kind in "biuf":
        name = "" if frame.index.name in (None, *frame.columns) else frame.index.name
        labels = pd.DataFrame({name: frame.index})
        frame = pd.concat([labels, frame.reset_index(drop=True)], axis=1)
    header = tuple(as_field(name).strip() for name in frame.columns)
    return _FrameTable(source, header, np.arange(1, len(frame) + 1), frame)


def table_from(
    source: Source, header_row: Row, rows: Rows, is_inside: Callable[[Row], bool] = lambda _: True
) -> Table:
    """The table of these rows, under a header that is known, up to one that is not inside it."""
    header = [name.strip() for name in header_row[1][: extent(header_row[1])]]
    width, header_row = len(header), (header_row[0], header)
    limits.COLUMNS.check(width, source.label)
    lines: list[int] = []
    blocks, short = [], []
    waiting: list[str] = []
    for piece in rows.in_bulk(width):
        if waiting and (isinstance(piece, Block) or len(waiting) >= _BLOCK_FIELDS):
            blocks.append(trimmed(waiting))
            waiting = []
        if not waiting:
            limits.VALUES.check(len(lines) * width, source.label)
        if isinstance(piece, Block):
            lines += piece.lines
            blocks.append(piece.fields)
            continue
        if not is_inside(piece):
            break
        line, fields = piece
        if is_comment(fields):
            continue
        if len(fields) != width:
            if extent(fields) > width:
                raise source.error(
                    f"row {line} has {extent(fields)} values under {width} headings. Name every "
                    "column; if commas mark both decimals and columns, save it with tabs."
                )
            if len(fields) < width:
                short.append(line)
            fields = fields[:width] + [""] * (width - len(fields))
        lines.append(line)
        waiting += fields
    blocks.append(trimmed(waiting))
    table = _FileTable(
        source, tuple(header), np.array(lines, dtype=int), blocks, np.arange(width), width,
        header_row, short, rows.separator, rows.margin,
    )  # fmt: skip
    kept = [column for column, name in enumerate(header) if name or _has_content(table, column)]
    return replace(table, header=tuple(header[column] for column in kept), kept=np.array(kept))


def _has_content(table: Table, column: int) -> bool:
    """An unnamed column is dropped if it is blank, or only counts rows that the next one names."""
    values = table.text(column)
    if column + 2 < len(table.header) and counts_rows(values):
        return all(map(is_number, filter(None, table.text(column + 1))))
    return any(values)

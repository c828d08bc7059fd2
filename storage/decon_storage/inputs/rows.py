"""The rows of a text file or workbook, before any is taken for a header."""

import csv
import io
import re
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import islice
from typing import Any, TextIO
from unicodedata import normalize

from decon_core.errors import InputError
from decon_storage import limits
from decon_storage.inputs.bulk import Block, split_lines
from decon_storage.inputs.sources import Source

Row = tuple[int, list[str]]  # its line number, and its fields

_WORKBOOK = b"PK\x03\x04"
_SEPARATORS = "\t;,|"  # ties go to the first, since commas also mark decimals
_SAMPLED_LINES = 60
_BATCH = 2**17  # characters
_SPARE_LINES = 100_000  # blank lines and comments, beyond a limit on rows
_CELL_REFERENCE = re.compile(rb"""\sr=["']([A-Za-z]+)(\d+)""")


@dataclass(frozen=True, eq=False)
class Rows(Iterator[Row]):
    """Every row that is not blank. A workbook has no `separator`, but may have a `margin`.

    That is the number of blank columns to the left, which its rows leave out.
    """

    separator: str
    rest: Iterator[Row]
    margin: int = 0
    ahead: deque[Row] = field(default_factory=deque)

    def __next__(self) -> Row:
        return self.ahead.popleft() if self.ahead else next(filter(_is_filled, self.rest))

    def peek(self, count: int) -> list[Row]:
        """The next rows, which stay to be read."""
        rows = list(islice(self, count))
        self.ahead.extendleft(reversed(rows))
        return rows

    def in_bulk(self, width: int) -> Iterator[Row | Block]:
        """The remaining rows, with runs of ordinary ones of this width as blocks."""
        while self.ahead:
            yield self.ahead.popleft()
        yield from self.rest.in_bulk(width) if isinstance(self.rest, _TextRows) else self


def _is_filled(row: Row) -> bool:
    return any(map(str.strip, row[1]))


@dataclass(eq=False)
class _Lines(Iterator[str]):
    """Apart from the rows that read them, since a cycle would keep the file's bytes in memory."""

    source: Source
    text: TextIO
    number: int  # of the last one that was split
    waiting: deque[str]  # taken from the text, and not yet split

    def __next__(self) -> str:
        if not (line := self.waiting.popleft() if self.waiting else _next_line(self.text)):
            raise StopIteration
        self.number += 1
        return _checked(self.source, line)


class _TextRows(Iterator[Row]):
    def __init__(self, lines: _Lines, separator: str) -> None:
        self.lines, self.separator = lines, separator
        csv.field_size_limit(limits.LINE_BYTES.most)  # featureCounts lists every exon in one field
        self.reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)

    def __next__(self) -> Row:
        try:
            fields = next(self.reader)
        except csv.Error as error:
            fault = f"this is not a table ({error}). Look for an unclosed quote."
            raise self.lines.source.error(fault) from None
        return self.lines.number, fields

    def in_bulk(self, width: int) -> Iterator[Row | Block]:
        lines = self.lines
        yield from self._waiting_rows()
        while batch := lines.text.read(_BATCH) + _next_line(lines.text):
            fields = None
            if width and len(batch) <= limits.LINE_BYTES.most:
                fields = split_lines(normalize("NFC", batch), self.separator, width)
            if fields is None:
                lines.waiting += io.StringIO(batch)
                yield from self._waiting_rows()
            else:
                first, lines.number = lines.number + 1, lines.number + len(fields) // width
                yield Block(range(first, lines.number + 1), fields)

    def _waiting_rows(self) -> Iterator[Row]:
        while self.lines.waiting:
            if _is_filled(row := next(self)):
                yield row


def read_rows(
    source: Source,
    data: bytes | None = None,
    limit: limits.Limit = limits.ROWS,
    start: Callable[[str], bool] | None = None,
) -> Rows:
    """Pass `data` if the file has been read already. Rows begin at a line that passes `start`."""
    data = source.read() if data is None else data
    if data.startswith(_WORKBOOK):
        return _sheet_rows(source, data, start)
    height = data.count(b"\n") or data.count(b"\r")
    limit.check(height - _SPARE_LINES, source.label)
    skipped = (_first(start, _lines(source, source.text(data))) or 0) if start else 0
    text = source.text(data)
    head = list(islice(_lines(source, text), skipped, skipped + _SAMPLED_LINES))
    separator = _separator(head)
    widths = (line.count(separator) for line in head if not line.startswith("#"))
    limits.COLUMNS.check(width := max(widths, default=0), source.label)
    limits.VALUES.check(width * height, source.label)
    return Rows(separator, _TextRows(_Lines(source, text, skipped, deque(head)), separator))


def _first(passes: Callable[[str], bool], lines: Iterable[str]) -> int | None:
    return next((at for at, line in enumerate(lines) if passes(line)), None)


def _lines(source: Source, text: TextIO) -> Iterator[str]:
    return (_checked(source, line) for line in iter(partial(_next_line, text), ""))


def _next_line(text: TextIO) -> str:
    return text.readline(limits.LINE_BYTES.most + 1)


def _checked(source: Source, line: str) -> str:
    limits.LINE_BYTES.check(len(line), source.label)
    if "\0" in line:
        raise source.error("this is not a text table. Save it as CSV (UTF-8), TSV or xlsx.")
    return normalize("NFC", line)


def _separator(lines: list[str]) -> str:
    """The mark that splits most lines, and most evenly. Spaces are the last resort."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]

    def score(mark: str) -> int:
        widths = Counter(line.count(mark) for line in unquoted if mark in line)
        return widths.total() + max(widths.values(), default=0)

    best = max(_SEPARATORS, key=score)
    return best if 2 * score(best) >= min(len(lines), score(" ")) else " "


def _sheet_rows(source: Source, data: bytes, start: Callable[[str], bool] | None) -> Rows:
    """The first visible sheet with a row that passes `start`, or else with any table."""
    from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

    try:
        _check_workbook(source, data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = (
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        )
        sheet, skipped = None, 0
        for each in (each for each in sheets if each.width > 1):
            sheet = sheet or each
            lines = ("\t".join(map(as_field, cells)) for cells in each.iter_rows())
            if (found := _first(start, lines) if start else 0) is not None:
                sheet, skipped = each, found
                break
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and calamine each have several kinds
        raise source.error(f"this is not a whole xlsx workbook ({error}). Save it again.") from None
    rows: Iterable[list[Any]] = sheet.iter_rows(preserve_errors=True) if sheet else ()
    fields = ([c.value if isinstance(c, CellError) else as_field(c) for c in row] for row in rows)
    margin = sheet.start[1] if sheet and sheet.start else 0
    return Rows("", islice(enumerate(fields, start=1), skipped, None), margin)


def as_field(cell: object) -> str:
    """A spreadsheet's cell as a text file would hold it."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else normalize("NFC", str(cell))


def _check_workbook(source: Source, data: bytes) -> None:
    """A sheet is loaded as a full rectangle, so two cells far apart can exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.XLSX_BYTES.check(sum(part.file_size for part in archive.infolist()), source.label)
        archive.getinfo("xl/workbook.xml")
        for name in archive.namelist():
            height = width = 0
            carried = b""
            with archive.open(name) as part:
                for piece in iter(partial(part.read, 2**20), b""):
                    found = _CELL_REFERENCE.findall(carried + piece)
                    carried = piece[-32:]
                    height = max([height, *map(int, {row for _, row in found})])
                    width = max([width, *map(_column_number, {column for column, _ in found})])
                    limits.XLSX_CELLS.check(height * width, source.label)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("@"), letters.upper(), 0)

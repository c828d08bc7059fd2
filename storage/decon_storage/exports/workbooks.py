"""Excel workbooks, streamed a row at a time."""

from collections.abc import Iterable, Iterator, Mapping
from math import isfinite
from pathlib import Path

from pandas import DataFrame, concat
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from decon_core.errors import InputError
from decon_storage.exports.selection import Selection

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384
_LABEL_WIDTH = 16


def check_fits(path: Path, rows: int, columns: int, cure: str) -> None:
    """XlsxWriter silently drops what lies past Excel's limits."""
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS:
        raise InputError(
            f"{path.name} would have {rows:,} rows and {columns:,} columns, and Excel holds "
            f"{_MOST_ROWS:,} and {_MOST_COLUMNS:,}. {cure}"
        )


def write_workbook(path: Path, selection: Selection) -> None:
    """Sheets of means and of variances, genes down; then the annotation and the origin."""
    genes = selection.gene_table.reset_index()
    rows, columns = len(genes) + 1, len(selection.positions) + genes.shape[1]
    check_fits(path, rows, columns, "Choose genes or cells, or write .parquet.")

    def parts(moment: str) -> Iterator[DataFrame]:
        for block, values in selection.blocks(moment):
            labels = genes.iloc[block]
            numbers = DataFrame(values, labels.index, selection.annotation.index)
            yield concat([labels, numbers], axis=1)

    sheets = {
        "mean": parts("mean"),
        "variance": parts("variance"),
        f"{selection.level}s": [selection.annotation.reset_index()],
        "about": [DataFrame([selection.about])],
    }
    write_sheets(path, sheets)


def write_sheets(path: Path, sheets: Mapping[str, Iterable[DataFrame]]) -> None:
    """Each sheet from its parts in order. Text is typed as text, so that none is a formula."""
    options = {"constant_memory": True, "use_zip64": True, "tmpdir": path.parent}
    book = Workbook(path, options)
    bold = book.add_format({"bold": True})
    for name, parts in sheets.items():
        sheet, row = book.add_worksheet(name), 0
        sheet.freeze_panes(1, 1)
        sheet.set_column(0, 1, _LABEL_WIDTH)
        for part in parts:
            if row == 0:
                for column, heading in enumerate(part.columns):
                    sheet.write_string(0, column, heading, bold)
            for values in part.itertuples(index=False, name=None):
                row += 1
                _write_row(sheet, row, values)
    book.close()


def _write_row(sheet: Worksheet, row: int, values: Iterable[str | float]) -> None:
    for column, value in enumerate(values):
        if isinstance(value, str):
            sheet.write_string(row, column, value)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isfinite(value):
            sheet.write_number(row, column, value)
        elif value == value:  # Excel has no infinity, and NaN is left blank
            sheet.write_string(row, column, str(value))

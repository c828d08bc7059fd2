"""A series matrix from GEO: a table among lines that start with an exclamation mark."""

from itertools import takewhile

from decon_storage.inputs.formats.base import DataFile, Offer, table_offer
from decon_storage.inputs.rows import Row, read_rows
from decon_storage.inputs.tables import table_from

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_LOOK_AHEAD = 2**12


def read(file: DataFile) -> Offer | None:
    source, data = file.source, file.data
    if data is None or b"!Series_" not in data[:_LOOK_AHEAD].replace(b"\0", b""):
        return None
    rows = read_rows(source, data, file.row_limit, start=lambda line: "!Sample_" in line[:12])
    above = list(takewhile(lambda row: not _has(row, _BEGIN), rows))
    titles = next((row[1] for row in above if _has(row, "!Sample_title")), [])
    ended = False

    def is_in_table(row: Row) -> bool:
        nonlocal ended
        ended = _has(row, _END)
        return not ended

    if (header := next(takewhile(is_in_table, rows), None)) is None:
        raise source.error("this series matrix has no table. Download it again.")
    table = table_from(source, header, rows, is_in_table)
    if not ended:
        raise source.error(f"it was cut short, before {_END}. Download it again.")
    if not len(table):
        raise source.error(
            "this series matrix has no values, as is usual for RNA-seq. Take the counts from the "
            "series' supplementary files."
        )
    titles = [title.strip() for title in titles if title.strip()]
    names = {at: (name, *titles[at : at + 1]) for at, name in enumerate(table.header) if at}
    return table_offer(table, names)


def _has(row: Row, label: str) -> bool:
    return any(field.strip() == label for field in row[1][:2])

"""The two exports of Fluidigm's Biomark software: Table Results and Heatmap Results."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from decon_core.mixtures.ct import BIOMARK_UNDETECTED
from decon_storage.inputs.mixtures.wells import WellList, failed_calls, table_of
from decon_storage.inputs.names import heading_key
from decon_storage.inputs.numbers import is_number
from decon_storage.inputs.rows import Row
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import Table

_MARKS = {"chipruninfo", "exporttype", "chamber", "qualityresults"}
_CHAMBER = re.compile(r"S(\d+)-A(\d+)", re.IGNORECASE)


def is_biomark(head: Sequence[Row]) -> bool:
    return any(heading_key(field) in _MARKS for _, fields in head for field in fields[:2])


def read_biomark(source: Source, rows: Sequence[Row]) -> WellList:
    """Wells in the order of their inlets, so that both layouts of a chip read alike."""
    rows = [(line, [field.strip() for field in fields]) for line, fields in rows]
    margin = min(next(at for at, field in enumerate(fields) if field) for _, fields in rows)
    rows = [(line, fields[margin:]) for line, fields in rows]
    if any(_CHAMBER.fullmatch(fields[0]) for _, fields in rows):
        return _table_results(source, rows)
    return _heatmap_results(source, rows)


def _table_results(source: Source, rows: list[Row]) -> WellList:
    """A row for each chamber, under a header in which the sample's Name precedes the assay's."""
    chambers = [(found, row) for row in rows if (found := _CHAMBER.fullmatch(row[1][0]))]
    header = rows[rows.index(chambers[0][1]) - 1][1]
    keys = [heading_key(heading) for heading in header]
    names = [column for column, key in enumerate(keys) if key == "name"]
    if len(names) < 2 or "value" not in keys or "call" not in keys:
        raise source.error(
            "this Biomark table lacks its header of ID, Name, Name, Value and Call. Export it "
            "again as Table Results."
        )
    chambers.sort(key=lambda chamber: (int(chamber[0][1]), int(chamber[0][2])))
    inlets = [int(found[1]) for found, _ in chambers]
    if len(set(Counter(inlets).values())) > 1:
        raise _cut_short(source)
    table = _checked(source, header, [row for _, row in chambers], keys.index("call") + 1)
    return WellList(
        _sample_names(inlets, table.text(names[0])),
        table.text(names[1]),
        table.numbers([keys.index("value")])[:, 0],
        failed_calls(table, [keys.index("call")])[:, 0],
    )


def _heatmap_results(source: Source, rows: list[Row]) -> WellList:
    """Blocks of inlets by assays: Ct, the quality calls, and Ct with failed wells set to 999.

    The third block, where there is one, has the calls that Table Results gives.
    """
    blocks: list[list[Row]] = []
    header: list[str] = []
    for line, fields in rows:
        if not fields[0].isdecimal():
            header = header if blocks else fields
        elif not blocks or int(fields[0]) <= int(blocks[-1][-1][1][0]):
            blocks.append([(line, fields)])
        else:
            blocks[-1].append((line, fields))
    columns = [column for column, name in enumerate(header) if name and column > 1]
    if not blocks or not columns:
        raise source.error(
            "this Biomark file has no Ct values. Export it as Table Results or Heatmap Results."
        )
    first, *others = (_checked(source, header, block, columns[-1] + 1) for block in blocks[:3])
    if any(other.text(0) != first.text(0) for other in others):
        raise _cut_short(source)
    ct = first.numbers(columns)
    failed = np.zeros(ct.shape, bool)
    for block in others:
        if is_number(block.text(columns[0])[0]):
            failed = block.numbers(columns) == BIOMARK_UNDETECTED
        else:
            failed = failed_calls(block, columns)
    samples = _sample_names([int(inlet) for inlet in first.text(0)], first.text(1))
    return WellList.of_matrix(samples, [header[column] for column in columns], ct, failed)


def _checked(source: Source, header: list[str], rows: list[Row], needed: int) -> Table:
    width = max(column for column, name in enumerate(header) if name) + 1
    for line, fields in rows:
        if any(fields[width:]):
            raise source.error(
                f"row {line} has more values than there are headings, because a comma is both the "
                "separator and the decimal mark (as in 14,99), with no quotes to tell them apart. "
                "Export it again with a decimal point, or with semicolons between the columns."
            )
        if len(fields) < needed:
            raise _cut_short(source)
    padded = ([*fields, *[""] * width][:width] for _, fields in rows)
    return table_of(source, header[:width], [line for line, _ in rows], padded)


def _cut_short(source: Source) -> Exception:
    return source.error("some of the chip's wells are missing. Copy or export the file again.")


def _sample_names(inlets: list[int], names: list[str]) -> list[str]:
    """Each inlet holds a sample of its own, so a name that several share gains the inlet's."""
    uses = Counter(dict(zip(inlets, names, strict=True)).values())
    return [
        name if name and uses[name] == 1 else f"{name} S{inlet:02d}".strip()
        for inlet, name in zip(inlets, names, strict=True)
    ]

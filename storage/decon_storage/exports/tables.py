"""Tables as Parquet, CSV, TSV or xlsx."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pandas import DataFrame, Series

from decon_core.errors import InputError
from decon_storage.exports.outputs import OutputFile
from decon_storage.exports.spreadsheets import as_text

if TYPE_CHECKING:
    from decon_storage.exports.selection import Selection

TABLE_FORMATS = ("parquet", "csv", "csv.gz", "tsv", "tsv.gz", "xlsx")
_ROWS_AT_ONCE = 250_000  # labels take far more room once they are spelt out


def write_table(table: DataFrame, out: OutputFile) -> None:
    """One table that fits in memory, without its index."""
    with out.staged() as path:
        if out.kind == "xlsx":
            from decon_storage.exports.workbooks import check_fits, write_sheets

            check_fits(path, len(table) + 1, table.shape[1], "Write .tsv or .csv instead.")
            write_sheets(path, {"table": [table]})
        else:
            write_parts(path, out.kind, [pa.Table.from_pandas(table, preserve_index=False)])


def write_parts(
    path: Path, kind: str, parts: Iterable[pa.Table], about: Mapping[str, object] | None = None
) -> None:
    """Tables with the same columns, one after another, as Parquet, CSV or TSV."""
    from pyarrow import csv, parquet

    parts = iter(parts) if kind == "parquet" else map(_for_spreadsheets, parts)
    first = next(parts)
    schema = first.schema.with_metadata({key: str(value) for key, value in (about or {}).items()})
    with pa.output_stream(path, compression="gzip" if kind.endswith(".gz") else None) as stream:
        if kind == "parquet":
            labels = [field.name for field in schema if not pa.types.is_floating(field.type)]
            writer = parquet.ParquetWriter(stream, schema, use_dictionary=labels)
        else:
            options = csv.WriteOptions(delimiter="\t" if kind.startswith("tsv") else ",")
            writer = csv.CSVWriter(stream, schema, write_options=options)
        with writer:
            for part in chain([first], parts):
                writer.write_table(part)


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    """With no name or label that a spreadsheet would run as a formula."""

    def safe(column: pa.Array) -> pa.Array:
        if pa.types.is_dictionary(column.type):
            return safe(column.dictionary).take(column.indices)
        is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
        return pa.array(map(as_text, column.to_pylist()), pa.string()) if is_text else column

    columns = [safe(column.combine_chunks()) for column in table.columns]
    return pa.table(columns, names=list(map(as_text, table.column_names)))


def long_parts(selection: "Selection") -> Iterator[pa.Table]:
    """A row for each gene and position."""
    width = len(selection.positions)
    naming = ["mixture", "type"] if selection.level == "profile" else [selection.level]
    places = selection.annotation.reset_index().filter([*naming, "terminal_name"])
    marks = selection.annotation.filter(["group", "description", "resolved"])
    for (rows, mean), (_, variance) in zip(
        *map(selection.blocks, ("mean", "variance")), strict=True
    ):
        genes = selection.gene_table.iloc[rows].reset_index()
        gene, place = np.divmod(np.arange(mean.size, dtype=np.int32), width)
        columns = {name: _repeated(genes[name], gene) for name in ("gene", "gene_name")}
        columns |= {name: _repeated(places[name], place) for name in places}
        columns |= {"mean": _numbers(mean.ravel()), "variance": _numbers(variance.ravel())}
        columns["status"] = _repeated(genes["status"], gene)
        columns |= {
            name: _numbers(genes[name].to_numpy()[gene]) for name in selection.result.departures
        }
        table = pa.table(columns | {name: _repeated(marks[name], place) for name in marks})
        for start in range(0, len(table), _ROWS_AT_ONCE):
            yield table.slice(start, _ROWS_AT_ONCE)


def wide_parts(selection: "Selection") -> Iterator[pa.Table]:
    """A row of means for each gene."""
    labels = ["gene", "gene_name"]
    if clash := set(labels).intersection(selection.annotation.index):
        raise InputError(f"A {selection.level} is named {clash.pop()!r}. Leave out --wide.")
    for rows, mean in selection.blocks("mean"):
        genes = selection.gene_table.iloc[rows].reset_index()
        columns = [*(pa.array(genes[name]) for name in labels), *map(_numbers, mean.T)]
        yield pa.table(columns, names=[*labels, *selection.annotation.index])


def _repeated(labels: Series, indices: np.ndarray) -> pa.Array:
    values = pa.array(labels.tolist())
    return (values.dictionary_encode() if pa.types.is_string(values.type) else values).take(indices)


def _numbers(values: np.ndarray) -> pa.Array:
    return pa.array(values, from_pandas=True)  # NaN becomes a blank

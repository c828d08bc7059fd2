"""The files of a simulated experiment, and labelled matrices as tables."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pandas import DataFrame

from decon_core.arrays import Floats
from decon_storage.exports.outputs import OutputFile, Outputs
from decon_storage.exports.tables import write_parts

MATRIX_FORMATS = ("tsv", "tsv.gz", "csv", "csv.gz")
CONFIG, TRUTH = "decon.toml", "truth.parquet"
TABLES = {name: f"{name}.tsv" for name in ("fractions", "sort_matrix", "samples", "atlas")}
REFERENCE = {name: f"{name}.tsv" for name in ("reference", "reference_cells")}
_FILES = TABLES | REFERENCE


def write_matrix(
    out: OutputFile, corner: str, rows: Sequence[str], columns: Sequence[str], values: Floats
) -> None:
    with out.staged() as path:
        write_parts(path, out.kind, [_labelled(corner, rows, columns, values)])


@dataclass(frozen=True)
class SimulationFiles:
    """Writes into `scratch`, from where the files move to `location` together."""

    location: str
    scratch: Path

    def write_config(self, config: Mapping[str, object]) -> None:
        lines = [
            f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in config.items()
        ]
        text = "\n".join(["# Written by decon simulate.", *lines, ""])
        (self.scratch / CONFIG).write_text(text, encoding="utf-8")

    def write_matrix(
        self, name: str, corner: str, rows: Sequence[str], columns: Sequence[str], values: Floats
    ) -> None:
        write_parts(self.scratch / _FILES[name], "tsv", [_labelled(corner, rows, columns, values)])

    def write_sheet(self, sheet: DataFrame, name: str = "samples") -> None:
        table = pa.Table.from_pandas(sheet, preserve_index=False)
        write_parts(self.scratch / _FILES[name], "tsv", [table])

    def write_truth(
        self, cells: Sequence[str], blocks: Iterable[tuple[Sequence[str], Floats]]
    ) -> None:
        parts = (_labelled("gene", genes, cells, truth.astype("f4")) for genes, truth in blocks)
        write_parts(self.scratch / TRUTH, "parquet", parts)


@contextmanager
def simulation_files(outputs: Outputs, out: str, reference: bool) -> Iterator[SimulationFiles]:
    tables = _FILES if reference else TABLES
    folder = outputs.folder(out, "simulate", [CONFIG, TRUTH, *tables.values()])
    with folder.staged() as scratch:
        yield SimulationFiles(folder.store.location, scratch)


def _labelled(corner: str, rows: Sequence[str], columns: Sequence[str], values: Floats) -> pa.Table:
    return pa.table([list(rows), *np.ascontiguousarray(values.T)], names=[corner, *columns])

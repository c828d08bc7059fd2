"""The files of a simulated experiment, and labelled matrices as tables."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa
from pandas import DataFrame

from decon_core.arrays import Floats
from decon_core.errors import InputError, listed
from decon_storage.exports.outputs import format_of, staged
from decon_storage.exports.tables import write_parts, write_table
from decon_storage.files import shown
from decon_storage.store.folder import Store

MATRIX_FORMATS = ("tsv", "tsv.gz", "csv", "csv.gz")
CONFIG, TRUTH = "decon.toml", "truth.parquet"
TABLES = {name: f"{name}.tsv" for name in ("fractions", "sort_matrix", "samples", "atlas")}
_SIGNATURE = "# Written by decon simulate."


def check_matrix_target(out: str, inputs: Iterable[str | None]) -> None:
    """Refuse a name that no table can have, or that would replace one of the command's inputs."""
    format_of(out, MATRIX_FORMATS)
    target, *others = (os.path.realpath(os.path.expanduser(p)) for p in (out, *inputs) if p)
    if target in others:
        raise InputError(f"{shown(out)} is one of the inputs. Choose another --out.")


def write_matrix(
    out: str | os.PathLike[str],
    corner: str,
    rows: Sequence[str],
    columns: Sequence[str],
    values: Floats,
) -> None:
    kind = format_of(out, MATRIX_FORMATS)
    with staged(out) as path:
        write_parts(path, kind, [_labelled(corner, rows, columns, values)])


class SimulationFolder:
    """Replaces an earlier simulation, and never a lab's own files of the same names."""

    def __init__(self, location: str) -> None:
        self.store = store = Store(location)
        present = [name for name in (CONFIG, TRUTH, *TABLES.values()) if store.exists(name)]
        if present and not (
            CONFIG in present and store.read(CONFIG).startswith(_SIGNATURE.encode())
        ):
            raise InputError(
                f"{store.location} already holds {listed(present)}, which no simulation wrote. "
                "Choose another --out."
            )

    def begin(self, config: Mapping[str, object]) -> None:
        """Write decon.toml, which claims the folder, and clear what an earlier simulation left."""
        lines = [
            f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in config.items()
        ]
        with staged(self.store.url(CONFIG)) as path:
            path.write_text("\n".join([_SIGNATURE, *lines, ""]), encoding="utf-8")
        for name in (TRUTH, *TABLES.values()):
            self.store.delete(name)

    def write_matrix(
        self, name: str, corner: str, rows: Sequence[str], columns: Sequence[str], values: Floats
    ) -> None:
        write_matrix(self.store.url(TABLES[name]), corner, rows, columns, values)

    def write_sheet(self, sheet: DataFrame) -> None:
        write_table(sheet, self.store.url(TABLES["samples"]))

    def write_truth(
        self, cells: Sequence[str], blocks: Iterable[tuple[Sequence[str], Floats]]
    ) -> None:
        parts = (_labelled("gene", genes, cells, truth.astype("f4")) for genes, truth in blocks)
        with staged(self.store.url(TRUTH)) as path:
            write_parts(path, "parquet", parts)


def _labelled(corner: str, rows: Sequence[str], columns: Sequence[str], values: Floats) -> pa.Table:
    return pa.table([list(rows), *np.ascontiguousarray(values.T)], names=[corner, *columns])

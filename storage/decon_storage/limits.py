"""The largest inputs that are taken."""

from dataclasses import dataclass

from decon_core.errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    what: str
    cure: str

    def check(self, found: int, label: str) -> None:
        if found > self.most:
            raise InputError(f"{label} is past the limit of {self.most:,} {self.what}. {self.cure}")


_SMALLER = "Leave out what you do not need."

GENES = Limit(500_000, "genes", "Sum transcripts to genes, or leave out unexpressed genes.")
SAMPLES = Limit(1_000, "samples", "Run each condition on its own.")
MEASUREMENTS = Limit(50_000_000, "genes times samples", _SMALLER)
CELLS = Limit(20_000, "cells", "Merge cells that no fraction tells apart.")
TREE_NODES = Limit(2 * CELLS.most, "nodes in a lineage", "Give the sublineage that you sorted.")
TREE_DEPTH = Limit(1_000, "generations in a lineage", "Merge cells that have one daughter.")
REFERENCE_TYPES = Limit(2_000, "cell types", "Merge similar types, or label single cells.")
REPORTERS = Limit(2_000, "reporters", _SMALLER)

FILE_BYTES = Limit(2**30, "bytes, after decompression", "Split it, or save it as h5ad.")
XLSX_BYTES = Limit(2**28, "bytes in a workbook, after decompression", "Save it as CSV.")
XLSX_CELLS = Limit(10_000_000, "cells in a sheet's used range", "Clear stray cells, or use CSV.")
H5AD_BYTES = Limit(2**32, "bytes in an h5ad file, after decompression", _SMALLER)
MTX_BYTES = Limit(2**31, "bytes in an mtx file, after decompression", "Give the h5 file.")
NEWICK_BYTES = Limit(2**24, "bytes in a Newick file", "Give the sublineage that you sorted.")
LINE_BYTES = Limit(2**23, "bytes in one line", "Check that it is a table.")
ROWS = Limit(2_000_000, "rows in a table", _SMALLER)
COLUMNS = Limit(200_000, "columns in a table", _SMALLER)
VALUES = Limit(150_000_000, "values in a table", "Split it, or save it as a sparse h5ad.")

"""Cell Ranger's counts: an h5 file, or matrix.mtx with its features and barcodes beside it."""

import io
import re
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
from scipy import sparse

from decon_core.errors import InputError
from decon_core.lineage.spelling import is_database_id
from decon_storage import limits
from decon_storage.files import exists
from decon_storage.inputs.formats.base import DataFile, Offer
from decon_storage.inputs.formats.hdf5 import array_offer, check_size, opened
from decon_storage.inputs.headers import counts_rows
from decon_storage.inputs.rows import read_rows
from decon_storage.inputs.sources import Source

IN_FOLDER = (
    "matrix.mtx",
    "filtered_feature_bc_matrix/matrix.mtx",
    "filtered_feature_bc_matrix.h5",
    "outs/filtered_feature_bc_matrix/matrix.mtx",
    "outs/filtered_feature_bc_matrix.h5",
)
_GENES = re.compile(r"gene[\W_]?expression", re.IGNORECASE)
_HEADER_BYTES = 2**22

# Cells × features, the barcodes, and each feature's id, name and kind.
Contents = tuple[Any, list[str], list[str], list[str], list[str]]


def read(file: DataFile) -> Offer | None:
    if file.source.has_suffix(".mtx"):
        values, barcodes, ids, names, kinds = _from_folder(file.source)
    elif file.source.has_suffix(".h5", ".hdf5"):
        values, barcodes, ids, names, kinds = _from_h5(file.source)
    else:
        return None
    genes = [at for at, kind in enumerate(kinds) if _GENES.fullmatch(kind)]
    if 0 < len(genes) < len(kinds):  # antibody and guide counts are not RNA
        values, ids, names = values[:, genes], [ids[g] for g in genes], [names[g] for g in genes]
    return array_offer(file, values, barcodes, ids, {"gene_name": names})


def _from_h5(source: Source) -> Contents:
    with opened(source) as root:
        groups = [
            group for group in root.values() if hasattr(group, "keys") and "barcodes" in group
        ]
        if len(groups) != 1:
            raise source.error(
                "this is not a Cell Ranger matrix of one genome. If it is an AnnData, end its "
                "name in .h5ad; of kallisto's files, give abundance.tsv."
            )
        (group,) = groups
        check_size(source, group)
        features, cells = map(int, group["shape"][:])
        limits.ROWS.check(max(features, cells), source.label)
        parts = tuple(group[name][:] for name in ("data", "indices", "indptr"))
        values = sparse.csr_array(parts, (cells, features))
        values.check_format()

        def text(name: str) -> list[str]:
            return [item.decode() for item in group[name][:]] if name in group else []

        if "features" in group:
            ids, names, kinds = (text(f"features/{n}") for n in ("id", "name", "feature_type"))
            return values, text("barcodes"), ids, names, kinds
        return values, text("barcodes"), text("genes"), text("gene_names"), []


def _from_folder(source: Source) -> Contents:
    values = _matrix(source)
    barcodes = [fields[0] for fields in _beside(source, "barcodes")]
    features = _beside(source, "features", "genes")
    columns, rows = values.shape
    if values.shape != (len(barcodes), len(features)):
        if values.shape != (len(features), len(barcodes)):
            raise source.error(
                f"it has {rows:,} rows and {columns:,} columns, but the files beside it list "
                f"{len(features):,} features and {len(barcodes):,} barcodes. Copy all three again."
            )
        values = sparse.csr_array(values.T)
    return values, barcodes, *_feature_columns(features)


def _matrix(source: Source) -> sparse.csr_array:
    """Transposed, which is cells × features if Cell Ranger wrote it."""
    from scipy.io import mminfo, mmread

    content = source.stream(limits.MTX_BYTES)
    try:
        rows, columns, entries, *_ = mminfo(io.BytesIO(content.read(_HEADER_BYTES)))
        limits.ROWS.check(max(rows, columns), source.label)
        limits.VALUES.check(entries, source.label)
        content.seek(0)
        values = sparse.coo_array(mmread(content))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise source.error(f"this is not a whole mtx file ({error}). Copy it again.") from None
    content.close()
    if values.dtype.kind == "i" and np.array_equal(narrow := values.data.astype("i4"), values.data):
        values.data = narrow
    return sparse.csr_array(values.T)


def _feature_columns(features: list[list[str]]) -> tuple[list[str], list[str], list[str]]:
    """Ids, names and kinds. The file has no header, so what its columns hold tells their order."""
    columns = [list(column) for column in zip_longest(*features, fillvalue="") if any(column)]
    kinds = next((column for column in columns if any(map(_GENES.fullmatch, column))), [])
    columns = [column for column in columns if column is not kinds]
    columns = [column for column in columns if not counts_rows(column)] or columns
    ids, names, *_ = *columns, [""] * len(features), [""] * len(features)
    if sum(map(is_database_id, names)) > sum(map(is_database_id, ids)):
        ids, names = names, ids
    return ids, names, kinds


def _beside(source: Source, *stems: str) -> list[list[str]]:
    """The rows of a file that differs from the matrix in its stem, as in GSM1_barcodes.tsv.gz."""
    assert isinstance(source.given, str)
    start = source.given[: source.given.lower().rindex(".mtx")].removesuffix("matrix")
    names = (f"{start}{stem}.tsv{ending}" for stem in stems for ending in (".gz", ""))
    if (found := next(filter(exists, names), None)) is None:
        raise source.error(
            f"there is no {stems[0]}.tsv beside it. Keep 10x's three files together."
        )
    rows = read_rows(replace(source, given=found))
    return [[field.strip() for field in fields] for _, fields in rows]

"""Samples × genes in an h5ad file or an AnnData. A sparse matrix stays sparse."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from pandas import DataFrame

from decon_core.arrays import Floats
from decon_storage import limits
from decon_storage.files import missing_extra
from decon_storage.inputs.columns import names_genes
from decon_storage.inputs.formats.base import DataFile, Offer
from decon_storage.inputs.formats.hdf5 import array_offer, check_size, opened
from decon_storage.inputs.rows import as_field
from decon_storage.inputs.sources import Source, is_anndata

_RAW = "raw/X"
_PLACES_OF_COUNTS = (_RAW, "layers/raw_counts", "layers/raw", "layers/count", "layers/umi")
_SAMPLED_VALUES = 100_000


def read(file: DataFile) -> Offer | None:
    source = file.source
    if is_anndata(source.given):
        values, observations, genes = _from_memory(source, file.units)
    elif source.has_suffix(".h5ad"):
        values, observations, genes = _from_file(source, file.units)
    else:
        return None
    aliases = {
        str(name): [as_field(value) for value in column.astype(object).where(column.notna(), "")]
        for name, column in genes.items()
        if column.dtype.kind in "OUT" or names_genes(str(name))
    }
    samples, names = (list(map(str, table.index)) for table in (observations, genes))
    return replace(array_offer(file, values, samples, names, aliases), observations=observations)


def _place(source: Source, units: str, stored: Callable[[str], Any]) -> str:
    """The layer named as the units, or else X, unless what is wanted can only be elsewhere."""
    if stored(f"layers/{units}") is not None:
        return f"layers/{units}"
    if units == "counts":
        for place in ("X", *_PLACES_OF_COUNTS):
            if (values := stored(place)) is not None and _are_counts(values):
                return place
    if units != "log2" and stored(_RAW) is not None and _are_centred(stored("X")):
        return _RAW
    if stored("X") is None:
        raise source.error(f"it has neither X nor a layer {units!r}. Put the values in X.")
    return "X"


def _are_counts(values: Any) -> bool:
    first = _first(values)
    return not ((first < 0) | (first % 1 > 0)).any()


def _are_centred(values: Any) -> bool:
    return values is None or bool((_first(values) < 0).any())


def _first(values: Any) -> Floats:
    """The first of a dense matrix's rows, or of a sparse one's stored values."""
    rows = max(_SAMPLED_VALUES // int(np.prod(values.shape[1:]) or 1), 1)
    return np.asarray(values[:rows], float)


def _from_file(source: Source, units: str) -> tuple[Any, DataFrame, DataFrame]:
    try:
        from anndata.io import read_elem
    except ImportError:
        raise missing_extra("h5ad", f"Reading {source.label}") from None
    with opened(source) as root:

        def stored(place: str) -> Any:
            element = root.get(place)
            element = element["data"] if hasattr(element, "keys") else element
            return element if element is not None and element.shape else None

        place = _place(source, units, stored)
        names = (place, "obs", "raw/var" if place == _RAW else "var")
        if not all(name in root for name in names):
            raise source.error("it lacks obs or var. Write it with AnnData.write_h5ad.")
        parts = [root[name] for name in names]
        check_size(source, *parts)
        shape = parts[0].attrs["shape"] if "shape" in parts[0].attrs else parts[0].shape
        limits.ROWS.check(max(shape), source.label)
        values, observations, genes = map(read_elem, parts)
    if not (isinstance(observations, DataFrame) and isinstance(genes, DataFrame)):
        raise source.error("it is from an early AnnData. Read it and write it again with AnnData.")
    return values, observations, genes


def _from_memory(source: Source, units: str) -> tuple[Any, DataFrame, DataFrame]:
    data: Any = source.given
    data = data.to_memory() if data.isbacked else data
    matrices = {f"layers/{name}": layer for name, layer in data.layers.items()}
    matrices |= {"X": data.X, _RAW: None if data.raw is None else data.raw.X}

    def stored(place: str) -> Any:
        values = matrices.get(place)
        return values.data if hasattr(values, "nnz") else values  # type: ignore[union-attr]

    place = _place(source, units, stored)
    # A copy, since logarithms are undone and spike-ins cleared in place.
    return matrices[place].copy(), data.obs, data.raw.var if place == _RAW else data.var

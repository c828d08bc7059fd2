"""AnnData files, with a sparse matrix kept sparse."""

import hashlib
from dataclasses import dataclass
from typing import Any

import fsspec
from pandas import DataFrame

from decon_storage import limits
from decon_storage.files import missing_extra, reading
from decon_storage.inputs.sources import Source


@dataclass(frozen=True, eq=False)
class H5ad:
    """`values` is observations × genes in the file's own type: an array, or CSR if sparse."""

    observations: tuple[str, ...]
    genes: tuple[str, ...]
    values: Any
    annotations: DataFrame


def read_h5ad(source: Source, layer: str | None = None) -> H5ad:
    """Read `layer` if the file has it, and otherwise X."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        raise missing_extra("h5ad", f"Reading {source.label}") from None
    assert isinstance(source.given, str)
    with reading(source.given), fsspec.open(source.given, use_listings_cache=False) as file:
        limits.H5AD_BYTES.check(file.size or 0, source.label)
        source.hashes[source.label] = hashlib.file_digest(file, "sha256").hexdigest()
        with h5py.File(file) as root:
            matrix = f"layers/{layer}" if layer and f"layers/{layer}" in root else "X"
            if not all(name in root for name in (matrix, "obs", "var")):
                raise source.error("it lacks X, obs or var. Write it with AnnData.write_h5ad.")
            parts = [root[name] for name in (matrix, "obs", "var")]
            limits.H5AD_BYTES.check(sum(map(_unpacked_size, parts)), source.label)
            shape = parts[0].attrs["shape"] if "shape" in parts[0].attrs else parts[0].shape
            limits.ROWS.check(max(shape), source.label)
            values, observations, genes = map(read_elem, parts)
    if values.shape != (len(observations), len(genes)) or values.dtype.kind not in "biuf":
        raise source.error("X is not a table of numbers that fits obs and var. Write it again.")
    return H5ad(
        tuple(map(str, observations.index)),
        tuple(map(str, genes.index)),
        values.tocsr() if hasattr(values, "tocsr") else values,
        observations,
    )


def _unpacked_size(element: Any) -> int:
    return (
        element.nbytes if hasattr(element, "nbytes") else sum(map(_unpacked_size, element.values()))
    )

"""Opening HDF5 files, gzipped or not, and offering matrices that may be sparse."""

import hashlib
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse

from decon_storage import limits
from decon_storage.files import located, missing_extra, reading
from decon_storage.inputs.formats.base import DataFile, Offer
from decon_storage.inputs.genes import gene_matrix
from decon_storage.inputs.matrices import Matrix
from decon_storage.inputs.sources import GZIP, Source


@contextmanager
def opened(source: Source) -> Iterator[Any]:
    """The file's root group."""
    try:
        import h5py
    except ImportError:
        raise missing_extra("h5ad", f"Reading {source.label}") from None
    assert isinstance(source.given, str)
    with reading(source.given):
        filesystem, path = located(source.given)
        with filesystem.open(path) as file:
            limits.H5AD_BYTES.check(file.size or 0, source.label)
            source.hashes[source.label] = hashlib.file_digest(file, "sha256").hexdigest()
            file.seek(0)
            is_packed = file.read(len(GZIP)) == GZIP
            with h5py.File(
                io.BytesIO(source.read(limits.H5AD_BYTES)) if is_packed else file
            ) as root:
                yield root


def check_size(source: Source, *elements: Any) -> None:
    limits.H5AD_BYTES.check(sum(map(_unpacked_size, elements)), source.label)


def _unpacked_size(element: Any) -> int:
    if hasattr(element, "nbytes"):
        return element.nbytes
    return sum(map(_unpacked_size, element.values()))


def array_offer(
    file: DataFile,
    values: Any,
    samples: Sequence[str],
    genes: Sequence[str],
    aliases: Mapping[str, Sequence[str]],
) -> Offer:
    """`values` are samples × genes, dense or sparse, and the caller has no more use for them."""
    source = file.source
    if values.shape != (len(samples), len(genes)) or values.dtype.kind not in "biuf":
        raise source.error(
            f"its values are not a table of numbers for {len(samples):,} samples or cells and "
            f"{len(genes):,} genes. Write it again."
        )
    if not values.shape[0] or not values.shape[1]:
        raise source.error("it has no cells or no genes. Write it again.")
    file.row_limit.check(len(genes), source.label)
    values = sparse.csr_array(values) if sparse.issparse(values) else np.asarray(values)

    def load(chosen: list[int]) -> Matrix:
        part = values if chosen == list(range(len(samples))) else values[chosen]
        if sparse.issparse(part):
            is_finite = all(np.isfinite([part.data.min(initial=0), part.data.max(initial=0)]))
        else:
            is_finite = not np.isinf(part).any()
        if not is_finite:
            raise source.error("some values are not finite numbers. Correct them.")
        return gene_matrix(source, genes, aliases, [samples[at] for at in chosen], part.T)

    return Offer([(name,) for name in samples], load, lambda: list(genes))

"""Some genes of one variable, decoded straight from its chunks in half of Zarr's time."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from decon_core.arrays import Ints
from decon_core.numerics.blocks import thread_count
from decon_storage.store.folder import DamagedError, Document, Store
from decon_storage.store.zarr_group import chunk_key, decode, matches_checksum

_REMOTE_THREADS = 8  # to hide the wait for each chunk


def read_genes(
    store: Store,
    group: str,
    name: str,
    metadata: Document,
    genes: Ints | slice,
    positions: Ints | slice = slice(None),
) -> np.ndarray:
    """`positions` are along the variable's second dimension. Each chunk is decoded once."""
    (count, *shape), dtype = metadata["shape"], metadata["data_type"]
    size = metadata["chunk_grid"]["configuration"]["chunk_shape"][0]
    is_compressed = any(codec["name"] == "blosc" for codec in metadata["codecs"])
    rows = np.arange(*genes.indices(count)) if isinstance(genes, slice) else np.asarray(genes)
    is_whole = isinstance(positions, slice) and positions == slice(None)
    kept = shape if is_whole else [len(np.arange(shape[0])[positions]), *shape[1:]]
    values = np.empty((len(rows), *kept), dtype)
    if not values.size:
        return values
    if rows.min() < 0 or rows.max() >= count:
        raise IndexError(f"{name} has {count} genes.")
    order = np.argsort(rows, kind="stable")
    chunks, within = np.divmod(rows[order], size)

    def fill(bounds: tuple[int, int]) -> None:
        at, wanted = order[slice(*bounds)], within[slice(*bounds)]
        key = chunk_key(group, name, chunks[bounds[0]], values.ndim)
        if not matches_checksum(data := store.read(key)):
            raise DamagedError(store.location, key)
        in_order = np.array_equal(wanted, np.arange(size)) and (np.diff(at) == 1).all()
        if in_order and is_whole:
            decode(data, is_compressed, values[at[0] : at[0] + size])
            return
        decode(data, is_compressed, chunk := np.empty((size, *shape), dtype))
        chunk = chunk if in_order else chunk[wanted]
        values[at] = chunk if is_whole else chunk[:, positions]

    parts = list(pairwise([*np.flatnonzero(np.diff(chunks, prepend=-1)), len(rows)]))
    if len(parts) == 1:
        fill(parts[0])
    else:
        with ThreadPoolExecutor(thread_count() if store.is_local else _REMOTE_THREADS) as pool:
            list(pool.map(fill, parts))
    return values

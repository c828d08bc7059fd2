"""How an estimate's group is encoded in Zarr, and read back with damage made loud."""

import json
import warnings
from typing import Any, Self

import google_crc32c
import numpy as np
import zarr
from numcodecs import Blosc
from zarr.abc.store import ByteRequest
from zarr.abc.store import Store as ZarrStore
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import FsspecStore, LocalStore, MemoryStore, WrapperStore

from decon_core.methods.base import Status
from decon_storage.store.folder import DamagedError, Document, Store
from decon_storage.store.layout import Layout

_MANTISSA_BITS = 52
# Shuffling by bit gathers the bits that rounding has cleared into runs that compress to nothing.
_COMPRESSION: Any = {"cname": "zstd", "clevel": 1, "blocksize": 1 << 22}
_CODECS = (BloscCodec(shuffle="bitshuffle", **_COMPRESSION), Crc32cCodec())
_BLOSC = Blosc(shuffle=Blosc.BITSHUFFLE, **_COMPRESSION)
# Zarr would skip a chunk of fill values, which could then not be told from a lost one.
_EVERY_CHUNK: Any = {"write_empty_chunks": True}


def empty_group(layout: Layout, attributes: Document, chunk_size: int) -> dict[str, bytes]:
    """The files of a group with coordinates and no results, its root's metadata last."""
    files: dict[str, Buffer] = {}
    memory = MemoryStore(files)
    labels = " ".join(name for name in layout.coordinates if name not in layout.sizes)
    group = zarr.create_group(memory, attributes={**attributes, "coordinates": labels})
    for name, (dimension, values) in layout.coordinates.items():
        group.create_array(
            name,
            shape=values.shape,
            chunks=(max(len(values), 1),),
            dtype=str if values.dtype == object else values.dtype,
            dimension_names=(dimension,),
            compressors=_CODECS,
            config=_EVERY_CHUNK,
        )[:] = values
    for name, variable in layout.variables.items():
        shape = [layout.sizes[dimension] for dimension in variable.dimensions]
        group.create_array(
            name,
            shape=(layout.sizes["gene"], *shape),
            chunks=(chunk_size, *(max(size, 1) for size in shape)),
            dtype=variable.dtype,
            fill_value=np.nan if np.dtype(variable.dtype).kind == "f" else int(Status.FAILED),
            dimension_names=("gene", *variable.dimensions),
            attributes=layout.attributes_of(name),
            compressors=_CODECS,
        )
    with warnings.catch_warnings(action="ignore"):  # that v3 has yet to specify consolidation
        zarr.consolidate_metadata(memory)
    order = sorted(files, key=lambda name: name == "zarr.json")
    return {name: files[name].to_bytes() for name in order}


def rounded(values: np.ndarray, bits: int) -> np.ndarray:
    """Doubles with so many bits of mantissa: a relative error of at most 2^−(bits + 1)."""
    if values.dtype != np.float64 or bits == _MANTISSA_BITS:
        return values
    step = 1 << _MANTISSA_BITS - bits
    pattern = values.view(np.uint64) + np.uint64(step // 2)
    pattern &= ~np.uint64(step - 1)
    return pattern.view(np.float64)


def array_metadata(store: Store, group: str) -> dict[str, Document]:
    return json.loads(store.read(f"{group}/zarr.json"))["consolidated_metadata"]["metadata"]


def chunk_shapes(store: Store, group: str) -> dict[str, tuple[int, ...]]:
    arrays = array_metadata(store, group)
    return {name: (*a["chunk_grid"]["configuration"]["chunk_shape"],) for name, a in arrays.items()}


def chunk_key(group: str, name: str, chunk: int, dimensions: int) -> str:
    return "/".join([group, name, "c", str(chunk), *"0" * (dimensions - 1)])


def encoded(values: np.ndarray, genes: int) -> bytes:
    """A chunk of so many genes as `_CODECS` encode it, in half the time that Zarr would take."""
    if len(values) < genes:
        values = np.pad(values, [(0, genes - len(values))] + [(0, 0)] * (values.ndim - 1))
    compressed = _BLOSC.encode(np.ascontiguousarray(values))
    return compressed + _checksum(compressed)


def decode(chunk: bytes, is_compressed: bool, out: np.ndarray) -> None:
    """Into an array of the chunk's shape. Format 1 left some variables uncompressed."""
    if is_compressed:
        _BLOSC.decode(memoryview(chunk)[:-4], out)
    else:
        out[...] = np.frombuffer(chunk, out.dtype, out.size).reshape(out.shape)


class CheckedGroup(WrapperStore[ZarrStore]):
    """A group for reading, in which a lost or altered chunk raises an error that names it."""

    def __init__(self, backend: ZarrStore, location: str, group: str) -> None:
        super().__init__(backend)
        self.location, self.group = location, group

    @classmethod
    def at(cls, store: Store, group: str) -> Self:
        opened = LocalStore if store.is_local else FsspecStore.from_url
        return cls(opened(store.url(group), read_only=True), store.location, group)

    def _with_store(self, store: ZarrStore) -> Self:
        return type(self)(store, self.location, self.group)

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        found = await super().get(key, prototype, byte_range)
        if "/c/" in key and not (found and matches_checksum(found.to_bytes())):
            raise DamagedError(self.location, f"{self.group}/{key}")
        return found


def matches_checksum(chunk: bytes) -> bool:
    return len(chunk) > 4 and _checksum(chunk[:-4]) == chunk[-4:]


def _checksum(data: bytes) -> bytes:
    return google_crc32c.value(data).to_bytes(4, "little")

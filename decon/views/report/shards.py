"""Every gene's values in small compressed parts, which the page fetches on demand.

A value is a 16-bit logarithm, good to 0.3%. `genes.js` undoes the steps of `encoded`.
"""

import base64
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_storage.store.estimate import Estimate

_STEPS_PER_DOUBLING, _CODE_OF_ONE, _UNKNOWN = 128, 2**15, 2**16 - 1
_SHARD_VALUES, _SHARDS_PER_READ = 300_000, 16


@dataclass(frozen=True, eq=False)
class View:
    """One estimate as the page shows it: some positions of some of its variables.

    Variances travel as standard deviations.
    """

    label: str
    estimate: Estimate
    columns: dict[str, Ints]
    details: dict[str, Any]

    @property
    def width(self) -> int:
        return sum(map(len, self.columns.values()))

    @cached_property
    def shard_genes(self) -> int:
        """A power of two, so that reads begin where the store's chunks usually do."""
        return 2 ** int(np.log2(max(_SHARD_VALUES / self.width, 1)))

    def describe(self) -> dict[str, Any]:
        return self.details | {
            "label": self.label,
            "key": self.estimate.key,
            "shardGenes": self.shard_genes,
            "width": self.width,
            "columns": [[name, len(positions)] for name, positions in self.columns.items()],
            "status": "".join(map(str, self.estimate.read("status"))),
        }

    def shards(self) -> Iterator[tuple[str, str]]:
        """Each part's name and text."""
        size = self.shard_genes
        for start in range(0, self.estimate.plan["genes"], size * _SHARDS_PER_READ):
            rows = slice(start, start + size * _SHARDS_PER_READ)
            codes = np.hstack([_codes(self._read(name, rows)) for name in self.columns])
            for first in range(0, len(codes), size):
                name = f"{self.estimate.key}/{(start + first) // size}"
                yield name, encoded(codes[first : first + size])

    def _read(self, name: str, rows: slice) -> Floats:
        values = self.estimate.read(name, rows)[:, self.columns[name]]
        return np.sqrt(values) if name.endswith("variance") else values


def _codes(values: Floats) -> Ints:
    with np.errstate(divide="ignore"):
        codes = np.rint(np.log2(values, dtype=np.float32) * _STEPS_PER_DOUBLING) + _CODE_OF_ONE
    return np.nan_to_num(codes.clip(0, _UNKNOWN - 1), nan=_UNKNOWN).astype(np.uint16)


def encoded(codes: Ints) -> str:
    """Differences between neighbours, all low bytes and then all high ones, deflated."""
    differences = np.diff(codes, prepend=np.uint16(0)).astype("<u2")
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    planes = differences.ravel().view(np.uint8).reshape(-1, 2).T.tobytes()
    return base64.b64encode(packer.compress(planes) + packer.flush()).decode()

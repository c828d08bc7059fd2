"""Every gene's values, small enough to send in the page and quick to read by gene or by column.

A value x of a gene with average level s becomes y = w (log(x / s + FLOOR) − c), for its column's
weight w and centre c. Each block of neighbouring columns is rotated onto its principal components
(transform coding), and the coefficients are rounded to multiples of a step. The error of y is then
close to normal with variance step² / 12, so 99.9% of values are within step × (x + FLOOR × s).
`values.js` undoes all this.
"""

import base64
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.numerics.blocks import in_blocks, in_threads, slices

FLOOR = 0.05
TILE_GENES, TILE_COLUMNS = 1024, 256
_SCALE_PER_SD, _LEAST_SCALE = 1000, 128
_SAMPLE_PARTS, _SAMPLE_GENES = 6, 256
_LEVEL_BYTES = 7


@dataclass(frozen=True, eq=False)
class Columns:
    """Some positions of one variable.

    Columns are laid out in order of `place`, so that those that vary together share a block.
    A `weight` of 4 keeps a column four times as precisely. A `unitless` one is not divided by s.
    """

    positions: Ints
    place: Ints | int = 0
    weight: Floats | float = 1.0
    unitless: bool = False


@dataclass(frozen=True, eq=False)
class Matrix:
    """Genes × columns of non-negative values. The first variable gives a gene's average level.

    `read` gives every variable's chosen positions for up to `genes_at_once` genes. Several threads
    call it at once.
    """

    genes: int
    variables: dict[str, Columns]
    read: Callable[[Ints], list[Floats]]
    genes_at_once: int = TILE_GENES

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self._each_column("place"), kind="stable")

    @cached_property
    def weights(self) -> Floats:
        return self._each_column("weight")[self._order].astype(np.float32)

    def _each_column(self, field: str) -> np.ndarray:
        parts = self.variables.values()
        return np.concatenate([np.broadcast_to(getattr(p, field), len(p.positions)) for p in parts])

    def layout(self) -> dict[str, list[int]]:
        """For each variable, the column of each position, or −1."""
        columns, layout = iter(np.argsort(self._order).tolist()), {}
        for name, variable in self.variables.items():
            found = dict(zip(variable.positions.tolist(), columns, strict=False))
            layout[name] = [found.get(at, -1) for at in range(max(found, default=-1) + 1)]
        return layout

    @cached_property
    def _rows(self) -> list[Ints]:
        ends = np.cumsum([len(variable.positions) for variable in self.variables.values()])
        return np.split(np.argsort(self._order), ends[:-1])

    def logs(self, genes: Ints) -> tuple[Floats, Floats]:
        """Each gene's level s, and columns × genes of log(x / s + FLOOR)."""
        levels = np.empty(len(genes), np.float32)
        values = np.empty((len(self._order), len(genes)), np.float32)
        for block in slices(len(genes), self.genes_at_once):
            parts = self.read(genes[block])
            level = _average(parts[0])
            if (silent := level <= 0).any():  # an undetected gene still has error bars
                level[silent] = _average(np.hstack([part[silent] for part in parts[:2]]))
            level[level <= 0] = 1
            levels[block] = level
            for variable, part, at in zip(self.variables.values(), parts, self._rows, strict=True):
                values[at, block] = part.T if variable.unitless else part.T / level
        np.maximum(values, 0, out=values)
        values += FLOOR
        return levels, np.log(values, out=values)


def _average(values: Floats) -> Floats:
    known = np.isfinite(values)
    return (values.sum(axis=1, where=known) / np.maximum(known.sum(axis=1), 1)).astype(np.float32)


class Packer:
    """Learns a matrix's components from a sample of its genes, and packs it at any step."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        spacing = -(-matrix.genes // (_SAMPLE_PARTS * _SAMPLE_GENES)) * _SAMPLE_GENES
        chosen = np.flatnonzero(np.arange(matrix.genes) % spacing < _SAMPLE_GENES)
        parts = in_threads(matrix.logs, in_blocks(chosen, _SAMPLE_GENES))
        sample = np.hstack([logs for _, logs in parts])
        self.centre = _average(sample).round(2)
        self.bases: list[Ints] = []
        self._inverses: list[Floats] = []
        # Sizes are judged on genes that did not shape the components.
        if matrix.genes > TILE_GENES:
            shaping = np.arange(len(chosen)) % 6 > 0
            blocks = (block for block, _ in self._blocks(sample[:, shaping]))
            self.bases = list(in_threads(_components, blocks))
            self._inverses = list(in_threads(_inverse, self.bases))
            sample = sample[:, ~shaping]
        self._trial = list(self._coefficients(sample))
        self._packed_bases = [packed(basis) for basis in self.bases]

    def _blocks(self, logs: Floats) -> Iterator[tuple[Floats, Bools | None]]:
        """Columns × genes of y, with 0 for an unknown value, and which those are if any."""
        for start in range(0, len(logs), TILE_COLUMNS):
            rows = slice(start, start + TILE_COLUMNS)
            block = logs[rows] - self.centre[rows, None]
            block *= self.matrix.weights[rows, None]
            if (unknown := None if np.isfinite(block).all() else ~np.isfinite(block)) is not None:
                block[unknown] = 0
            yield block, unknown

    def _coefficients(self, logs: Floats) -> Iterator[tuple[Floats, Bools | None]]:
        for at, (block, unknown) in enumerate(self._blocks(logs)):
            yield (self._inverses[at] @ block if self._inverses else block), unknown

    def size(self, step: float) -> float:
        """About how many bytes of the page the matrix would take, erring high."""
        order, tiles = _tiles(self._trial, step)
        each_gene = sum(map(len, tiles)) / len(order) + _LEVEL_BYTES
        return each_gene * self.matrix.genes + sum(map(len, self._packed_bases))

    def description(self, step: float) -> dict[str, Any]:
        """What the page needs to read the matrix."""
        return {
            "step": step,
            "rotated": bool(self.bases),
            "columns": self.matrix.layout(),
            "unitless": [name for name, each in self.matrix.variables.items() if each.unitless],
            "centres": self.centre.astype(float).round(2).tolist(),
            "weights": self.matrix.weights.tolist(),
        }

    def parts(self, step: float) -> Iterator[tuple[str, str]]:
        """Each part's name and text, packed only shortly before it is taken."""

        def strip_of(genes: Ints) -> list[str]:
            level, logs = self.matrix.logs(genes)
            order, tiles = _tiles(list(self._coefficients(logs)), step)
            return [packed(np.stack([level[order].view(np.int32), order])), *tiles]

        yield from ((f"basis-{at}", text) for at, text in enumerate(self._packed_bases))
        strips = in_threads(strip_of, in_blocks(np.arange(self.matrix.genes), TILE_GENES))
        for strip, (genes, *tiles) in enumerate(strips):
            yield f"genes-{strip}", genes
            yield from ((f"{strip}-{at}", tile) for at, tile in enumerate(tiles))


def _components(block: Floats) -> Ints:
    """A row for each principal component: a scale, then its entries times that.

    A strong component is kept more precisely, or its rounding would spill into all the weak ones.
    """
    block = block.astype(float)
    variances, vectors = np.linalg.eigh(block @ block.T / block.shape[1])
    scales = np.rint(np.maximum(_SCALE_PER_SD * np.sqrt(variances.clip(0)), _LEAST_SCALE))
    return np.column_stack([scales, np.rint(vectors * scales).T]).astype(np.int32)[::-1]


def _inverse(basis: Ints) -> Floats:
    return np.linalg.inv(basis[:, 1:].T / basis[:, 0]).astype(np.float32)


def _tiles(blocks: list[tuple[Floats, Bools | None]], step: float) -> tuple[Ints, list[str]]:
    """An order of the genes, and each block packed in it. The simplest come first, so that their
    zeros form runs."""
    order = np.argsort(sum((abs(block[::8]) > step / 2).sum(axis=0) for block, _ in blocks))
    tiles = []
    for block, unknown in blocks:
        steps = block.take(order, axis=1)
        steps *= np.float32(1 / step)
        marks = None if unknown is None else unknown[:, order]
        tiles.append(packed(np.rint(steps, out=steps).astype(np.int32), marks))
    return order, tiles


def packed(integers: Ints, unknown: Bools | None = None) -> str:
    """Five lengths, then five planes of bytes, deflated and in base64.

    The planes are the four bytes of each zigzag-coded integer, lowest first, and the marks of
    unknown values. Each ends with its last row that is not all zero.
    """
    rows = np.atleast_2d(integers).astype(np.int32, copy=False)
    zigzag = ((rows << 1) ^ (rows >> 31)).view(np.uint32)
    highest = zigzag.max(axis=1)
    planes = [
        (zigzag[: len(np.trim_zeros(highest >> shift, "b"))] >> shift).astype(np.uint8).tobytes()
        for shift in (0, 8, 16, 24)
    ]
    planes.append(b"" if unknown is None else unknown.tobytes())
    lengths = np.array([len(plane) for plane in planes], "<u4").tobytes()
    deflate = zlib.compressobj(1, memLevel=7, strategy=zlib.Z_RLE)
    return base64.b64encode(
        deflate.compress(b"".join([lengths, *planes])) + deflate.flush()
    ).decode()

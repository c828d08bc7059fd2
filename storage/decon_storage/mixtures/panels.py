"""Samples by genes, from a table that may lie either way round."""

from dataclasses import dataclass, replace
from itertools import product

from decon_core.errors import InputError, listed
from decon_core.mixtures.reference import Cells
from decon_storage.inputs.matrices import Matrix
from decon_storage.inputs.names import heading_key, positions
from decon_storage.inputs.sources import Source

_GENE_HEADINGS = {"gene", "genes", "geneid", "genename", "symbol", "genesymbol", "assay", "target"}
_CELL_HEADINGS = {"cell", "cells", "cellid", "cellname", "barcode", "mixture", "mixtures"}
_TRANSCRIPTOME = 1000  # so many shared names, and far more than the other way round, are genes


@dataclass(frozen=True, eq=False)
class Panel:
    """`values` are samples × genes, if `settled`; until then the two may be the other way round.

    `corner` is the heading over the samples' names, or over the genes' once `turned`.
    """

    source: Source
    samples: tuple[str, ...]
    genes: tuple[str, ...]
    values: Cells
    settled: bool = True
    corner: str = ""
    turned: bool = False
    warnings: tuple[str, ...] = ()

    @classmethod
    def of_matrix(cls, matrix: Matrix, corner: str) -> "Panel":
        return cls(matrix.source, matrix.rows, matrix.columns, matrix.values, False, corner)

    def readings(self) -> list["Panel"]:
        """Each way in which the table can be read."""
        if self.settled:
            return [self]
        upright = replace(self, settled=True)
        sideways = {"samples": self.genes, "genes": self.samples, "values": self.values.T}
        return [upright, replace(upright, turned=True, **sideways)]

    def with_genes_in(self, place: str | None) -> "Panel":
        return self if self.settled or not place else self.readings()[place == "rows"]

    def settled_by(self, names: list[str], axis: str) -> "Panel":
        """Settled, if more of these `genes` or `samples` are found one way than the other."""
        readings = self.readings()
        found = [(positions(names, getattr(way, axis)) >= 0).sum() for way in readings]
        return self if found[0] == found[-1] else readings[int(found[1] > found[0])]

    @property
    def corner_agrees(self) -> bool:
        return heading_key(self.corner) in (_GENE_HEADINGS if self.turned else _CELL_HEADINGS)

    def warned(self, text: str) -> "Panel":
        return replace(self, warnings=(*self.warnings, f"{self.source.label}: {text}"))


def settled_together(mixtures: Panel, cells: Panel) -> tuple[Panel, Panel]:
    """Both tables the way round in which they share their genes."""
    ways = [
        (int((positions(one.genes, other.genes) >= 0).sum()), one, other)
        for one, other in product(mixtures.readings(), cells.readings())
    ]
    ways = sorted((way for way in ways if way[0]), key=lambda way: -way[0])
    if not ways:
        raise InputError(
            f"{mixtures.source.label} and {cells.source.label} share no gene: the first has "
            f"{_names(mixtures)}, the second {_names(cells)}. Name the genes alike in both."
        )
    if len(ways) > 1 and ways[0][0] < max(_TRANSCRIPTOME, 3 * ways[1][0]):
        ways = [way for way in ways if way[1].corner_agrees or way[2].corner_agrees]
        if len(ways) != 1:
            raise InputError(
                f"{mixtures.source.label} and {cells.source.label} share names along both rows "
                "and columns, so either could be the genes. Say where the first has its genes: "
                "--genes-in rows or --genes-in columns."
            )
    return ways[0][1:]


def settled_alone(cells: Panel) -> Panel:
    ways = [way for way in cells.readings() if cells.settled or way.corner_agrees]
    if not ways:
        raise cells.source.error(
            "its genes could be the rows or the columns. Add --genes-in rows or --genes-in columns."
        )
    return ways[0]


def _names(panel: Panel) -> str:
    return " and ".join(listed(way.genes, 2) for way in panel.readings())

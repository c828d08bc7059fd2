"""Samples by genes, from a table that may lie either way round."""

from dataclasses import dataclass, replace
from itertools import product

from decon_core.errors import InputError, listed
from decon_core.mixtures.reference import Cells
from decon_storage.inputs.genes import without_summaries
from decon_storage.inputs.matrices import matrix_of
from decon_storage.inputs.names import folded, heading_key, positions
from decon_storage.inputs.numbers import MISSING, is_number
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import Table

_GENE_HEADINGS = ("geneid", "gene", "genes", "genename", "symbol", "genesymbol", "assay", "target")
_CELL_HEADINGS = ("cell", "cells", "cellid", "cellname", "barcode", "mixture", "mixtures")
_POSITION_HEADINGS = ("chr", "chromosome", "start", "end", "strand", "length", "genelength")
_END_COLUMNS = 8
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
    def of_table(cls, table: Table) -> "Panel":
        """A table of numbers, less columns of text or of the genes' positions at either end."""
        table = table.led_by(*_GENE_HEADINGS, *_CELL_HEADINGS, "sample", "id")
        columns = list(range(1, len(table.header)))
        ends = sorted({*columns[:_END_COLUMNS], *columns[-_END_COLUMNS:]})
        notes = [column for column in ends if _is_annotation(table, column)]
        matrix = without_summaries(matrix_of(table, [c for c in columns if c not in notes]))
        panel = cls(
            table.source, matrix.rows, matrix.columns, matrix.values, False, table.header[0]
        )
        unused = listed((table.header[column] for column in notes), 2 * _END_COLUMNS)
        return (
            panel.warned(f"the columns {unused} are no measurements, and were left out.")
            if notes
            else panel
        )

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


def one_spelling(names: list[str]) -> list[str]:
    """Names that differ only in letter case, all spelt as the first is."""
    spellings: dict[str, str] = {}
    return [spellings.setdefault(folded(name), name) for name in names]


def _is_annotation(table: Table, column: int) -> bool:
    values = set(table.text(column)).difference(MISSING)
    is_text = bool(values) and not any(map(is_number, values))
    return is_text or heading_key(table.header[column]) in _POSITION_HEADINGS


def _names(panel: Panel) -> str:
    return " and ".join(listed(way.genes, 2) for way in panel.readings())

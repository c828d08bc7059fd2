"""STAR's ReadsPerGene.out.tab, with a column for each strand."""

from dataclasses import replace

from decon_storage.inputs.formats.base import COUNTS, DataFile, Offer, table_offer
from decon_storage.inputs.matrices import Matrix

_STRANDS = ("unstranded", "forward", "reverse")


def read(file: DataFile) -> Offer | None:
    if file.table.header[0] != "N_unmapped" or len(file.table.header) != 4:
        return None
    table = replace(file.table.headless(), header=("gene", *_STRANDS))
    if file.strand:
        return table_offer(table, {1 + _STRANDS.index(file.strand): file.own_names}, COUNTS)

    def ask(_: list[int]) -> Matrix:
        genes = [not name.startswith("N_") for name in table.text(0)]
        sums = table.numbers([1, 2, 3])[genes].sum(axis=0)
        reads = ", ".join(
            f"{name} {total:,.0f}" for name, total in zip(_STRANDS, sums, strict=True)
        )
        raise file.source.error(
            f"STAR counts each strand (reads in genes: {reads}). Choose one with --strand."
        )

    return replace(table_offer(table, {1: file.own_names}), load=ask)

"""Read counts from STAR, featureCounts and HTSeq."""

import re
from dataclasses import replace

from decon_storage.inputs.formats.base import DataFile, Offer, shortenings, table_offer
from decon_storage.inputs.matrices import Matrix
from decon_storage.inputs.names import heading_key
from decon_storage.inputs.numbers import is_number

_STRANDS = ("unstranded", "forward", "reverse")  # STAR's columns
_FEATURE_COLUMNS = {"geneid", "chr", "start", "end", "strand", "length"}
_COUNTS = ("counts",)


def read_star(file: DataFile) -> Offer | None:
    if file.table.header[0] != "N_unmapped" or len(file.table.header) != 4:
        return None
    table = replace(file.table.headless(), header=("gene", *_STRANDS))
    if file.options.strand:
        column = 1 + _STRANDS.index(file.options.strand)
        return table_offer(table, {column: file.own_names}, _COUNTS)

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


def read_featurecounts(file: DataFile) -> Offer | None:
    header = file.table.header
    keys = list(map(heading_key, header))
    if not _FEATURE_COLUMNS.issubset(keys):
        return None
    columns = [column for column, key in enumerate(keys) if key not in _FEATURE_COLUMNS]
    own = file.own_names if len(columns) == 1 else ()
    names = {column: _bam_names(header[column]) + own for column in columns}
    return table_offer(file.table, names, _COUNTS)


def _bam_names(path: str) -> tuple[str, ...]:
    *folders, name = re.split(r"[/\\]", path)
    names = shortenings(name)
    return (*(names if names[0] else (*folders[-1:], *names[1:])), path)


def read_htseq(file: DataFile) -> Offer | None:
    """No header: a gene, perhaps its attributes, and a count."""
    *labels, count = file.table.header
    if not (labels and labels[0] and is_number(count)) or any(map(is_number, labels[1:])):
        return None
    if not set(file.table.header[1:]).isdisjoint(file.wanted) or len(labels) > 3:
        return None
    table = replace(file.table.headless(), header=("gene", *[""] * len(labels[1:]), "count"))
    counted = "__no_feature" in table.text(0)
    return table_offer(table, {len(labels): file.own_names}, _COUNTS if counted else ())

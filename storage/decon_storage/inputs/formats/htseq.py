"""HTSeq's counts, which have no header: a gene, perhaps its attributes, and a count."""

from dataclasses import replace

from decon_storage.inputs.columns import names_genes
from decon_storage.inputs.formats.base import COUNTS, DataFile, Offer, table_offer
from decon_storage.inputs.numbers import is_number

_ATTRIBUTES = ("gene", "gene_name", "attribute")


def read(file: DataFile) -> Offer | None:
    *labels, count = file.table.header
    if not (labels and labels[0] and is_number(count)) or any(map(is_number, labels[1:])):
        return None
    if not set(file.table.header[1:]).isdisjoint(file.wanted) or len(labels) > len(_ATTRIBUTES):
        return None
    if file.data is None or names_genes(labels[0]) or not _are_text(file, len(labels)):
        return None
    table = replace(file.table.headless(), header=(*_ATTRIBUTES[: len(labels)], "count"))
    units = COUNTS if "__no_feature" in table.text(0) else ()
    return table_offer(table, {len(labels): file.own_names}, units, range(1, len(labels)))


def _are_text(file: DataFile, labels: int) -> bool:
    """Numbers under the middle headings make it a plain table whose last sample is numbered."""
    table = file.table
    return all(table.is_text(c) or not any(table.text(c)) for c in range(1, labels))

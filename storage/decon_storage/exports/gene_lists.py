"""Genes as enrichment tools take them: one on each line, or sets in GSEA's GMT format."""

from collections.abc import Iterable, Mapping

from decon_storage.exports.outputs import OutputFile
from decon_storage.exports.spreadsheets import as_text

GENE_LIST, GENE_SETS = "txt", "gmt"


def gene_list(genes: Iterable[str]) -> bytes:
    return "".join(f"{_field(gene)}\n" for gene in genes).encode()


def write_gene_list(genes: Iterable[str], out: OutputFile) -> None:
    with out.staged() as path:
        path.write_bytes(gene_list(genes))


def write_gene_sets(sets: Mapping[str, tuple[str, Iterable[str]]], out: OutputFile) -> None:
    """Each set by name, with its description and its genes."""
    rows = ([name, description, *genes] for name, (description, genes) in sets.items())
    with out.staged() as path:
        path.write_bytes("".join("\t".join(map(_field, row)) + "\n" for row in rows).encode())


def _field(text: str) -> str:
    """Neither format can quote a tab or a line break."""
    return as_text(" ".join(text.split()))

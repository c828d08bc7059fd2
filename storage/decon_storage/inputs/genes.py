"""Rows of expression tables: summaries that are not genes, transcripts, and damaged names."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from decon_core.errors import listed
from decon_storage.inputs.matrices import Matrix, read_pairs
from decon_storage.inputs.sources import Source

_COUNTERS = {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"} | {
    prefix + name
    for prefix in ("__", "")
    for name in ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
}
_TOTALS = {"total", "totals", "sum", "grand total"}
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|Mrz|Mär|Mai|Okt|Dez)"
# The worm's own sep-1 and oct-2 are not dates: a spreadsheet writes Sep-01 or 2-Oct.
_DATE = re.compile(
    rf"(?i:\d\d?[-/. ]+{_MONTH}([-/. ]\d+)?|{_MONTH}[-/. ]0\d)"
    r"|\d{4}-\d\d-\d\d([ T][\d:]+)?|\d\d?[/.]\d\d?[/.]\d{2,4}"
)
_DAY_NUMBER = re.compile(r"(3[6-9]|4\d)\d{3}")  # days since 1900
_VERSIONED = re.compile(r"(ENS[A-Z]*\d+|[NX][MR]_\d+)(\.\d+)?(\|.*)?")


def without_summaries(matrix: Matrix) -> Matrix:
    """Drop the aligners' counts of unassigned reads, and a last row of column sums."""
    kept = np.array([name not in _COUNTERS for name in matrix.rows])
    kept[-1] &= matrix.rows[-1].lower().rstrip(":") not in _TOTALS
    if kept.all():
        return matrix
    if not kept.any():
        raise matrix.source.error("there are no genes. Check that it was copied in full.")
    rows = tuple(name for name, keep in zip(matrix.rows, kept, strict=True) if keep)
    return replace(matrix, rows=rows, values=matrix.values[kept])


def date_notes(source: Source, genes: list[str] | tuple[str, ...]) -> list[str]:
    days = list(filter(_DAY_NUMBER.fullmatch, genes))
    if (days and sum(map(str.isdigit, genes)) > len(days)) or 2 * len(days) > len(genes):
        days = []  # numbers are this table's ids
    dates = [*filter(_DATE.fullmatch, genes), *days]
    if not dates:
        return []
    return [
        f"{source.label}: the gene names {listed(dates)} look like dates made by a spreadsheet, "
        "as from oct-1 or sep-1. Import that column as text, or use gene ids."
    ]


def read_transcript_genes(source: Source) -> dict[str, str]:
    transcripts = (
        "transcript",
        "transcript_id",
        "txname",
        "tx",
        "target_id",
        "transcript_stable_id",
    )
    pairs = read_pairs(source, transcripts, ("gene", "gene_id", "gene_stable_id", "gene_name"))
    return {_unversioned(name): gene for name, gene in pairs.items()} | pairs


def _unversioned(name: str) -> str:
    """Only Ensembl and RefSeq ids have versions; the .10 of Y110A7A.10 is part of the name."""
    match = _VERSIONED.fullmatch(name)
    return match[1] if match else name


def summed_by_gene(
    matrix: Matrix, genes: dict[str, str], table: Source
) -> tuple[Matrix, list[str]]:
    """Transcripts with no gene stay as they are, so that library sizes hold."""
    found = [genes.get(name) or genes.get(_unversioned(name)) for name in matrix.rows]
    lost = [name for name, gene in zip(matrix.rows, found, strict=True) if gene is None]
    if len(lost) == len(found):
        raise table.error(
            f"it has none of the transcripts of {matrix.source.label} ({listed(lost, 3)}). Give "
            "transcripts in the first column and genes in the second."
        )
    keys = np.array([gene or name for name, gene in zip(matrix.rows, found, strict=True)], object)
    position, names = pd.factorize(keys)
    sums = np.zeros((len(names), len(matrix.columns)))
    np.add.at(sums, position, matrix.values)
    notes = [f"{table.label}: no gene for {listed(lost)}; each is kept as it is."] if lost else []
    return replace(matrix, rows=tuple(names), values=sums), notes


def read_gene_names(source: Source, genes: tuple[str, ...]) -> dict[str, str]:
    """Each gene's other name: its symbol if the data use ids, and its id if they use symbols."""
    names = read_pairs(
        source,
        ("id", "gene_id", "WBGeneID", "gene_stable_id"),
        ("name", "gene_name", "symbol", "gene_symbol", "public_name"),
    )
    other = {name: key for key, name in names.items()} | names
    keys = {gene: _unversioned(gene.removeprefix("gene:").removeprefix("Gene:")) for gene in genes}
    found = {gene: other.get(gene) or other.get(key) for gene, key in keys.items()}
    if not any(found.values()):
        raise source.error(
            f"it has none of the genes of the data ({listed(genes, 3)}). Give ids in the first "
            "column and names in the second."
        )
    return {gene: name for gene, name in found.items() if name}

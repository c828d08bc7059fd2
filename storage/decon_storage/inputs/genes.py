"""Rows of expression tables: summaries that are not genes, transcripts, and damaged names."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from decon_core.arrays import Bools
from decon_core.errors import listed
from decon_core.lineage.spelling import unversioned
from decon_storage.inputs.columns import is_symbol, names_genes
from decon_storage.inputs.matrices import Matrix, read_pairs
from decon_storage.inputs.names import repeated
from decon_storage.inputs.numbers import MISSING
from decon_storage.inputs.sources import Source

_COUNTERS = {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"} | {
    prefix + name
    for prefix in ("__", "")
    for name in ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
}
_TOTALS = {"total", "totals", "sum", "grand total", "total reads", "total counts", "library size"}
# Under these names, a row is dropped only if it is the sum of the others.
_MAY_BE_TOTALS = r"(?i)^$|total|sums?$|summ[ae]|somme|gesamt|^all\b|lib.*size|depth"
_NOT_GENES = "|".join([_MAY_BE_TOTALS, *sorted(_TOTALS | _COUNTERS)])  # and some that are
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|Mrz|Mär|Mai|Okt|Dez)"
# The worm's own sep-1 and oct-2 are not dates: a spreadsheet writes Sep-01 or 2-Oct.
_DATE = re.compile(
    rf"(?i:\d\d?[-/. ]+{_MONTH}([-/. ]\d+)?|{_MONTH}[-/. ]0\d)"
    r"|\d{4}-\d\d-\d\d([ T][\d:]+)?|\d\d?[/.]\d\d?[/.]\d{2,4}"
)
_DAY_NUMBER = re.compile(r"(3[6-9]|4\d)\d{3}")  # days since 1900


def gene_matrix(
    source: Source,
    genes: Sequence[str],
    aliases: Mapping[str, Sequence[str]],
    samples: Sequence[str],
    values: Any,
    refuse_names: Callable[[], object] = lambda: None,
) -> Matrix:
    """The rows that are genes, each named once. `refuse_names` can say where one is not."""
    are_genes = _are_genes(genes, values)
    if not are_genes.any():
        raise source.error("there are no genes. Check that it was copied in full.")
    if not are_genes.all():
        kept = np.flatnonzero(are_genes).tolist()
        genes, values = [genes[row] for row in kept], values[kept]
        aliases = {heading: [names[row] for row in kept] for heading, names in aliases.items()}
    others = {h: tuple("" if n in MISSING else n for n in names) for h, names in aliases.items()}
    names = _unique(genes, [names for heading, names in others.items() if names_genes(heading)])
    if "" in names or len(set(names)) < len(names):
        refuse_names()
        raise source.error(
            f"duplicate names: {listed(repeated(genes))}. Name each gene once, as "
            "var_names_make_unique does."
        )
    return Matrix(source, tuple(names), tuple(samples), values, others)


def _are_genes(names: Sequence[str], values: Any) -> Bools:
    """Not the aligners' counts of unassigned reads, nor a row of totals."""
    kept, suspects = np.ones(len(names), bool), _holding(names, _NOT_GENES)
    rows: list[int] = np.flatnonzero(suspects).tolist()
    for row in rows:
        kept[row] = names[row] not in _COUNTERS and names[row].lower().rstrip(": ") not in _TOTALS
    doubtful = [row for row in rows if kept[row] and re.search(_MAY_BE_TOTALS, names[row])]
    if len(doubtful) and isinstance(values, np.ndarray) and kept.sum() > 2:
        sums = np.nansum(values[kept], axis=0)
        kept[doubtful] = ~np.isclose(2 * values[doubtful], sums, rtol=1e-4).all(axis=1)
    return kept


def _holding(names: Sequence[str], pattern: str) -> Bools:
    """Which names have a match. Arrow searches a genome's names ten times as fast as `re`."""
    return np.asarray(pc.match_substring_regex(pa.array(names, pa.string()), pattern))


def _unique(genes: Sequence[str], aliases: list[tuple[str, ...]]) -> Sequence[str]:
    """Where a symbol is blank or repeated, the gene's id stands in for it."""
    for names in aliases:
        if len(distinct := set(genes)) == len(genes) and distinct.isdisjoint(MISSING):
            break
        uses = Counter(genes)
        pairs = zip(genes, names, strict=True)
        genes = [
            gene if gene not in MISSING and uses[gene] == 1 else name or gene
            for gene, name in pairs
        ]
    return genes


def symbols_of(matrix: Matrix) -> dict[str, str]:
    """Each gene's symbol, if the data have a column of them."""
    symbols = next((names for key, names in matrix.aliases.items() if is_symbol(key)), ())
    pairs = zip(matrix.rows, symbols, strict=False)
    return {gene: symbol for gene, symbol in pairs if symbol and symbol != gene}


def date_notes(source: Source, genes: list[str] | tuple[str, ...]) -> list[str]:
    suspects = list(compress(genes, _holding(genes, rf"(?i)^(\d|{_MONTH})").tolist()))
    days = list(filter(_DAY_NUMBER.fullmatch, suspects))
    if (days and sum(map(str.isdigit, genes)) > len(days)) or 2 * len(days) > len(genes):
        days = []  # numbers are this table's ids
    dates = [*filter(_DATE.fullmatch, suspects), *days]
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
    return {unversioned(name): gene for name, gene in pairs.items()} | pairs


def summed_by_gene(
    matrix: Matrix, genes: dict[str, str], table: Source
) -> tuple[Matrix, list[str]]:
    """Transcripts with no gene stay as they are, so that library sizes hold."""
    found = [genes.get(name) or genes.get(unversioned(name)) for name in matrix.rows]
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
    return replace(matrix, rows=tuple(names), values=sums, aliases={}), notes


def read_gene_names(source: Source, genes: tuple[str, ...]) -> dict[str, str]:
    """Each gene's other name: its symbol if the data use ids, and its id if they use symbols."""
    names = read_pairs(
        source,
        ("id", "gene_id", "WBGeneID", "gene_stable_id"),
        ("name", "gene_name", "symbol", "gene_symbol", "public_name"),
    )
    other = {name: key for key, name in names.items()} | names
    keys = {gene: unversioned(gene.removeprefix("gene:").removeprefix("Gene:")) for gene in genes}
    found = {gene: other.get(gene) or other.get(key) for gene, key in keys.items()}
    if not any(found.values()):
        raise source.error(
            f"it has none of the genes of the data ({listed(genes, 3)}). Give ids in the first "
            "column and names in the second."
        )
    return {gene: name for gene, name in found.items() if name}

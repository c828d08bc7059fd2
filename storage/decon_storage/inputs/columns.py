"""Which columns of an expression table name or describe its rows, and are no measurements."""

import re

from decon_storage.inputs.names import heading_key
from decon_storage.inputs.tables import Table

# Headings are compared as `heading_key` leaves them: in lower case, with no spaces or punctuation.
_SYMBOL = re.compile(
    r"(external)?(gene|feature|public)names?|(gene|hgnc|hugo|mgi|official(gene)?)?symbols?"
    r"|geneshortname|external(gene)?id"
)
_IDENTIFIER = re.compile(
    r"(genes?|features?|(wb|ncbi)gene|genestable|transcript|tx|probe(set)?|hgnc|mgi|locus)(ids?)?"
    r"|(entrez|ensembl)(gene)?(ids?)?(version)?|ids?|idref|refseq|accession"
)
_MAY_NAME_GENES = ("name", "assay", "target")  # or may be what a sample is called
_CELL = re.compile(r"cells?|cell(id|name)|barcodes?|mixtures?")
_DESCRIPTION = re.compile(
    r"chr(om(osome)?)?(name)?|seqnames?|(gene|tx)?(start|end|stop)(position)?|strand|width"
    r"|(gene|exon(ic)?|transcript|eff(ective)?)?(gene)?length(bp|kb)?|(percent(age)?)?gccontent"
    r"|basemean[a-z]?|basevar|foldchange|log2?(foldchange|fc)|lfcse|stat|(adj)?p(val(ue)?|adj)|qvalue|fdr"
    r"|logcpm|aveexpr|dispersion|taxid|(row)?(mean|sum|total)s?|average|grandtotal|totalcounts"
    r"|n(count|feature)rna|percentmt|(gene)?description|notes?|comments?|(gene)?biotype"
)
# limma's and edgeR's shortest headings, which are also the names of genes and cell types.
_BESIDE_FOLD_CHANGE = {"t", "B", "F", "LR"}
_END_COLUMNS = 12

LEADING = (
    *("gene", "gene_id", "id", "WBGeneID", "entrez_id", "entrez_gene_id", "entrez"),
    *("genes", "gene_name", "symbol", "gene_symbol", "assay", "target"),
    *("cell", "cells", "cell_id", "cell_name", "barcode", "mixture", "mixtures", "sample"),
)


def is_symbol(heading: str) -> bool:
    return bool(_SYMBOL.fullmatch(heading_key(heading)))


def names_genes(heading: str) -> bool:
    return _is_identifier(heading) or heading_key(heading) in _MAY_NAME_GENES


def _is_identifier(heading: str) -> bool:
    return is_symbol(heading) or bool(_IDENTIFIER.fullmatch(heading_key(heading)))


def names_cells(heading: str) -> bool:
    return bool(_CELL.fullmatch(heading_key(heading)))


def describes_rows(heading: str) -> bool:
    return bool(_DESCRIPTION.fullmatch(heading_key(heading)))


def describing_columns(table: Table) -> set[int]:
    """The columns after the first that have a known heading, or hold text and are near an end."""
    columns = range(1, len(table.header))
    known = {
        c for c in columns if describes_rows(table.header[c]) or _is_identifier(table.header[c])
    }
    if "logFC" in table.header:
        after = columns[table.header.index("logFC") :][:5]
        known |= {column for column in after if table.header[column] in _BESIDE_FOLD_CHANGE}
    ends = {*columns[:_END_COLUMNS], *columns[-_END_COLUMNS:]}
    return known | {column for column in ends - known if table.is_text(column)}

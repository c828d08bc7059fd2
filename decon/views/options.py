"""The options of the commands that read a run. Light to import, like every group of options."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from decon_core.settings import Options
from decon_storage.inputs.options import several

Several = Annotated[tuple[str, ...], BeforeValidator(several)]

FIGURE_FORMATS = ("png", "svg", "pdf")


class _OneRun(Options):
    run: int | str = "latest"
    """latest, or a number that `decon status` lists."""


class _OneResult(_OneRun):
    method: str | None = None
    """The method to read; by default the run's best, which has variances if any has."""

    condition: str | None = None
    """The condition to read, if the run has several."""


class _Cells(Options):
    lineage: Several = ()
    """A cell with all its descendants, such as E. Repeat it for several."""

    tissue: Several = ()
    """A tissue's terminal cells, such as intestine. Repeat it for several."""

    cell: Several = ()
    """One cell, by lineage name or terminal name, such as ASEL. Repeat it for several."""

    type: Several = ()
    """A cell type, in a run on mixtures. Repeat it for several."""


class TopOptions(_OneResult, _Cells):
    gene: str | None = None
    """Rank the lineages, left-right pairs and tissues in which this gene is on."""

    against: Several = ()
    """Compare with this lineage, tissue or cell, in place of all other cells. Repeat to pool."""

    direction: Literal["higher", "lower", "both"] = "higher"
    """Look for genes that are higher in the chosen cells, lower, or either."""

    scan: Literal["sisters", "left-right"] | None = None
    """Compare the two sides of every such pair, in all cells or in those chosen."""

    level: Literal["group"] | None = None
    """Widen the chosen cells to the groups that the gates cannot split, or rank those groups."""

    versus: str | None = None
    """Compare with the same cells in this condition, in place of the other cells."""

    fdr: float = Field(default=0.05, gt=0, lt=1)
    """The false discovery rate among the rows marked as enriched."""

    min_fold: float = Field(default=1, ge=1)
    """Count as enriched only what is confidently more than this many times higher."""

    limit: int | None = Field(default=None, ge=1)
    """Keep only the first rows. Without it 20 are printed, and all are written or returned."""

    out: str | None = None
    """Write the ranking to this .csv, .tsv, .xlsx or .parquet file, or the discoveries to .txt."""


class _Likeness(_OneResult):
    heatmap: str | None = None
    """Draw a heatmap beside the lineage tree to this .png, .svg or .pdf file."""


class SimilarOptions(_Likeness):
    limit: int | None = Field(default=None, ge=1)
    """Keep only the first genes. Without it 20 are printed, 30 drawn and 100 put in a .txt list."""

    out: str | None = None
    """Write the ranking to this .csv, .tsv, .xlsx or .parquet file, or a gene list to .txt."""


class ClusterGenesOptions(_Likeness):
    out: str | None = None
    """Write a table (.csv, .tsv, .xlsx, .parquet), gene sets (.gmt) or the heatmap to this file."""

    clusters: int | None = Field(default=None, ge=1, le=200)
    """The number of clusters; by default as many as the measurements can tell apart."""

    lists_out: str | None = None
    """A folder for a gene list of each cluster, and of all detected genes as their background."""


class PlotOptions(_OneRun):
    out: str | None = None
    """A .png, .svg or .pdf file. The command's default is the gene's name, as PNG."""

    kind: Literal["tree", "cells", "lineages", "tissues", "groups", "resolution"] | None = None
    """The tree (the default, if there is one), intervals, or the resolution matrix."""

    lineage: str | None = None
    """Draw only this cell and its descendants."""

    method: Several = ()
    """The method to draw; by default the run's best. Repeat it to compare methods."""

    condition: Several = ()
    """The condition to draw; by default every one. Repeat it for several."""

    measured: str | None = None
    """A table of genes by cells, or cells by genes, with a measured pattern to draw too."""

    level: Literal["cell", "lineage", "group"] = "cell"
    """Show each cell, or the average over its descendants, or over its unresolved group."""

    sd: bool = False
    """Add a tree coloured by the standard deviation."""

    axis: Literal["time", "generation"] | None = None
    """What runs down the tree; by default time, if the lineage has times."""

    log: bool = False
    """Use a logarithmic scale of expression."""


class ReportOptions(_OneRun):
    out: str | None = None
    """The .html file to write; by default reports/<run>/index.html in the results folder."""

    method: Several = ()
    """The method to show; by default every one that fits in max_size. Repeat it for several."""

    max_size: float = Field(default=30, gt=0)
    """The largest size of the file, in MB. More room keeps more methods, and more digits."""

    fdr: float = Field(default=0.05, gt=0, lt=1)
    """The false discovery rate of the lists of enriched genes."""


class ExportOptions(_OneResult, _Cells):
    out: str
    """The .h5ad, .parquet, .csv, .csv.gz, .tsv, .tsv.gz or .xlsx file to write."""

    gene: Several = ()
    """A gene's name or id; by default every gene. Repeat it for several."""

    gene_list: str | None = None
    """A file of genes, one on each line."""

    level: Literal["cell", "lineage", "tissue", "group"] = "cell"
    """Write cells, or the averages over lineages, tissues or the groups that the gates resolve."""

    by_mixture: bool = False
    """In a run on mixtures: each type's expression in each mixture, in place of its signature."""

    wide: bool = False
    """For Parquet, CSV and TSV: means alone, a row for each gene and a column for each cell."""

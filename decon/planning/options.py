"""The options of reporters, design, resolution and simulate. Light to import."""

from typing import Annotated, Literal

from pydantic import Field

from decon_core.settings import Options, Subject
from decon_flows.options import SEVERAL, AtlasOptions
from decon_storage.inputs.options import ANY_CASE, TABLE, ReferenceOptions, Table


class AtlasViewOptions(Options):
    out: str | None = None
    """File for the list (.csv, .tsv, .xlsx) or for one reporter's figure (.png, .svg, .pdf)."""

    lineage: str | None = None
    """Draw only this cell and its descendants."""


class DesignOptions(ReferenceOptions, AtlasOptions):
    subject = Subject.OTHER

    fractions: int = Field(default=30, ge=1, le=999)
    """Gates in the finished design, including those of --extend. The unsorted sample is extra."""

    out: str | None = None
    """File for the sort matrix: .tsv or .csv, with .gz to compress it."""

    criterion: Annotated[Literal["informed", "paper"], ANY_CASE] = "informed"
    """informed minimises the expected error with noise; paper is Burdick and Murray's choice."""

    noise: float = Field(default=0.2, ge=0, le=3)
    """Coefficient of variation to expect of each measurement."""

    extend: Table = None
    """Sort matrix of the fractions that are sorted already."""

    exclude: Annotated[tuple[str, ...], SEVERAL] = ()
    """Reporters not to use. Repeat it, or separate them with commas."""

    focus: str | None = None
    """Resolve this cell and its descendants, and ignore errors elsewhere."""

    negative: bool = False
    """Consider gates on the cells that lack a reporter."""

    two_colour: bool = False
    """Consider gates on two reporters at once."""


class ResolutionOptions(Options):
    sort_matrix: Annotated[str, TABLE]
    """Table of fractions by cells, in [0, 1]."""

    out: str | None = None
    """File for the cells by cells matrix: .tsv or .csv, with .gz to compress it."""

    lineage: Table = None
    """Table (cell, parent) or Newick file, or none. Worm cell names get the built-in lineage."""

    expression: Table = None
    """Table of genes by cells, to weight the matrix by one gene's expression."""

    gene: str | None = None
    """The row of expression to weight by."""


class SimulateOptions(AtlasOptions):
    out: str
    """Folder for the files."""

    patterns: Annotated[str, TABLE] = "realistic"
    """realistic, measured, correlated, one-lineage, symmetric-pair, or a genes by cells table."""

    genes: int | None = Field(default=None, ge=1)
    """How many genes: by default 1,000 realistic, 200 correlated, or all of the others."""

    gamma: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] | None = None
    """Shape and scale of gamma levels where a lineage is on, in place of normal levels."""

    cells: int | None = Field(default=None, ge=2)
    """Invent this many cells with no tree, in place of the worm's."""

    reporters: int | None = Field(default=None, ge=2)
    """Invent this many reporters, in place of the built-in atlas (100 if there is none)."""

    fractions: int | None = Field(default=None, ge=1)
    """Gates besides the unsorted sample: by default 30, or every row of sort_matrix."""

    sort_matrix: Table = None
    """A design to simulate, in place of the paper's choice of reporters."""

    negative: bool = False
    """Also collect the cells outside each gate."""

    hard: bool = False
    """Round the sort matrix to 0 and 1."""

    replicates: int = Field(default=1, ge=1, le=100)
    """Samples of each gate."""

    units: Annotated[Literal["totals", "counts"], ANY_CASE] = "totals"
    """Sums over a fraction's cells, or read counts."""

    depth: float = Field(default=10_000_000, ge=1, le=1e12)
    """Typical reads in a library. Libraries differ from it by about 30%."""

    noise: float = Field(default=0.2, ge=0, le=3)
    """Coefficient of variation of each measurement."""

    noise_model: Annotated[Literal["lognormal", "normal", "per-gene"], ANY_CASE] = "lognormal"
    """The distribution of the noise; per-gene draws one factor for all of a gene's fractions."""

    purity: float = Field(default=1, gt=0, le=1)
    """Below 1, cells are mis-sorted at random. The sample sheet states it."""

    purity_of: Annotated[Literal["sample", "cell"], ANY_CASE] = "sample"
    """Purity is the share of a sample from its gate, or each cell's sorting accuracy."""

    wrong_entries: float = Field(default=0, ge=0, le=0.5)
    """Share of sort-matrix entries that are wrong, by sublineage. The run is not told."""

    lost_cells: float = Field(default=0, ge=0, le=0.9)
    """Share of cells missing from every sample, by sublineage. The run is not told."""

    reference_types: int | None = Field(default=None, ge=2, le=2000)
    """Also write a single-cell reference with this many types, which are sublineages or cells."""

    reference_depth: float = Field(default=20_000, ge=100, le=1e9)
    """Typical reads in each type of the reference."""

    truth: bool = True
    """Write the true expression of every gene in every cell."""

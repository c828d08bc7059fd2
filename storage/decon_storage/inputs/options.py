"""The options that name and explain the inputs. Light to import."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from decon_core.settings import Options, Subject


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def several(value: Any) -> Any:
    return (value,) if isinstance(value, str) else value


ANY_CASE = BeforeValidator(_lower)

# An input's path or URL. In Python, a DataFrame or an AnnData can stand in its place.
TABLE = object()
Table = Annotated[str | None, TABLE]


def table_options(kind: type[Options]) -> tuple[str, ...]:
    return tuple(name for name, field in kind.model_fields.items() if TABLE in field.metadata)


class ReporterOptions(Options):
    subject = Subject.CELLS

    atlas: Table = None
    """Imaged intensities, cells by reporters, or none. The worm has a built-in atlas."""

    reporter_cells: Table = None
    """Table (reporter, cells) of further reporters, with the lineages or tissues that they mark."""

    lineage: Table = None
    """Table (cell, parent) or Newick file, or none. By default the worm embryo's lineage."""

    threshold: float = Field(default=2000, gt=0)
    """Intensity in your atlas at which a cell is as likely on as off."""

    thresholds: Table = None
    """Table of reporters with thresholds of their own."""


Units = Annotated[Literal["totals", "counts", "cpm", "tpm"] | None, ANY_CASE]
ReferenceUnits = Annotated[
    Literal["counts", "cpm", "tpm", "linear", "log2", "log1p"] | None, ANY_CASE
]


class ReferenceOptions(Options):
    subject = Subject.REFERENCE

    reference: Table = None
    """Table of genes by cell types, from a single-cell atlas."""

    reference_units: ReferenceUnits = None
    """What the reference's values are. Counts are best, since they tell its depth."""

    single_cells: Table = None
    """Single cells (h5ad, 10x or a table), in place of the reference: they are pooled by type."""

    single_cell_units: ReferenceUnits = None
    """What the single cells' values are, if not counts."""

    labels: Table = None
    """Table of the single cells and their types."""

    label_column: str | None = None
    """The column of the labels that holds the types; without labels, that of the h5ad's obs."""

    reference_cells: Table = None
    """Table (cell, type) of the cells in each type, where the types' names do not tell."""


class GateOptions(ReporterOptions):
    subject = Subject.SORT

    samples: Table = None
    """Sample sheet: sample and gate; optionally purity, share, batch, condition and stages."""

    purity_of: Annotated[Literal["auto", "sample", "cell"], ANY_CASE] = "auto"
    """Purity is the share of a sample from its gate, or each cell's sorting accuracy."""


class FormatOptions(Options):
    """What some formats of expression data need."""

    strand: Annotated[Literal["unstranded", "forward", "reverse"] | None, ANY_CASE] = None
    """The column to take from STAR's gene counts."""

    transcript_genes: Table = None
    """Table of transcripts and their genes, to sum transcripts by gene."""


class SortMatrixOptions(ReferenceOptions, FormatOptions, GateOptions):
    subject = Subject.OTHER

    units: Units = None
    """With a reference: what the samples' values are."""

    reporters: Table = None
    """Table of imaging files and their reporters, where the files' names do not tell them."""

    gate: Annotated[tuple[str, ...], BeforeValidator(several)] = ()
    """A gate to write a row for, in place of samples. By default: all, and each reporter."""

    out: str | None = None
    """File for the sort matrix: .tsv, .csv or .xlsx."""

    atlas_out: str | None = None
    """File for the atlas, with gaps where cells were not traced."""


class SortOptions(GateOptions):
    sort_matrix: Table = None
    """Table of fractions by cells, in [0, 1]. Or give gates in samples."""

    cell_weights: Table = None
    """Table of cells and their relative amounts of RNA, in place of their lifetimes."""


class InputOptions(ReferenceOptions, FormatOptions, SortOptions):
    subject = Subject.DATA

    fractions: Annotated[tuple[str, ...], BeforeValidator(several), TABLE] = ()
    """Tables of genes by samples, or one file for each sample: paths, globs or URLs."""

    units: Units = None
    """What the values are; totals are sums over a fraction's cells. Required."""

    gene_names: Table = None
    """Table of gene ids and names, so that either finds a gene. WormBase's are built in."""

    noise: float | str = "auto"
    """auto, a coefficient of variation such as 0.2, or 0 for exact data."""

    library_size: Annotated[Literal["robust", "total"], ANY_CASE] = "robust"
    """robust leaves out spike-ins, and any few genes such as rRNA that swamp some libraries."""

    @field_validator("noise", mode="before")
    @classmethod
    def _auto_or_variation(cls, value: Any) -> float | str:
        if _lower(value) == "auto":
            return "auto"
        try:
            variation = float(value)
        except (TypeError, ValueError):
            variation = -1
        if not 0 <= variation <= 3:
            raise ValueError("give auto, or a coefficient of variation from 0 to 3 (0.2 for 20%)")
        return variation


PATH_OPTIONS = table_options(InputOptions)

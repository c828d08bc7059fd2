"""The options that name and explain the inputs. Light to import."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from decon_core.settings import Options


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def several(value: Any) -> Any:
    return (value,) if isinstance(value, str) else value


ANY_CASE = BeforeValidator(_lower)


class GateOptions(Options):
    """How gates become rows of a sort matrix."""

    samples: str | None = None
    """Sample sheet: sample and gate; optionally purity, share, batch, condition and stages."""

    atlas: str | None = None
    """Imaged intensities, cells by reporters; blank where a cell was not traced."""

    lineage: str | None = None
    """Table (cell, parent) or Newick file, or none. Worm cell names get the built-in lineage."""

    purity_of: Annotated[Literal["auto", "sample", "cell"], ANY_CASE] = "auto"
    """Purity is the gate's share of a sample, or each cell's chance to be sorted rightly."""

    threshold: float = Field(default=2000, gt=0)
    """Intensity at which a cell is as likely on as off."""

    thresholds: str | None = None
    """Table of reporters with thresholds of their own."""


class SortMatrixOptions(GateOptions):
    reporters: str | None = None
    """Table of imaging files and their reporters, where the files' names do not tell them."""

    gate: Annotated[tuple[str, ...], BeforeValidator(several)] = ()
    """A gate to write a row for, in place of samples. By default: all, and each reporter."""

    out: str | None = None
    """File for the sort matrix: .tsv, .csv or .xlsx."""

    atlas_out: str | None = None
    """File for the atlas, with gaps where cells were not traced."""


class InputOptions(GateOptions):
    fractions: Annotated[tuple[str, ...], BeforeValidator(several)] = ()
    """Tables of genes by samples, or one file for each sample: paths, globs or URLs."""

    units: Annotated[Literal["totals", "counts", "cpm", "tpm"] | None, ANY_CASE] = None
    """What the values are; totals are sums over a fraction's cells. Required."""

    sort_matrix: str | None = None
    """Table of fractions by cells, in [0, 1]. Or give samples and atlas."""

    cell_weights: str | None = None
    """Table of cells and their relative amounts of RNA, in place of their lifetimes."""

    gene_names: str | None = None
    """Table of gene ids and names, so that either finds a gene."""

    noise: float | str = "auto"
    """auto, a coefficient of variation such as 0.2, or 0 for exact data."""

    strand: Annotated[Literal["unstranded", "forward", "reverse"] | None, ANY_CASE] = None
    """The column to take from STAR's gene counts."""

    transcript_genes: str | None = None
    """Table of transcripts and their genes, to sum transcripts by gene."""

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


PATH_OPTIONS = (
    "fractions",
    "sort_matrix",
    "samples",
    "atlas",
    "lineage",
    "cell_weights",
    "gene_names",
    "thresholds",
    "transcript_genes",
)

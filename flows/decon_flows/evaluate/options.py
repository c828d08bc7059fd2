"""The options of the study. Light to import."""

from typing import Annotated, Literal

from pydantic import Field

from decon_core.settings import Subject
from decon_flows.options import SEVERAL, AtlasOptions, ClusterOptions
from decon_storage.inputs.options import ANY_CASE, Table

Count = Annotated[int, Field(ge=1, le=999)]


class EvaluateOptions(ClusterOptions, AtlasOptions):
    subject = Subject.OTHER

    out: str
    """Folder or s3:// URL for the tables, the figures and the finished trials."""

    patterns: Table = None
    """Table of further real genes by cells, in the atlas's units: the data set called given."""

    sort_matrix: Table = None
    """Gates to use, in their order, in place of the paper's greedy choice."""

    method: Annotated[tuple[str, ...], SEVERAL] = ()
    """Methods to compare; by default all. Lists take commas or a repeated flag."""

    dataset: Annotated[tuple[str, ...], SEVERAL] = ()
    """measured, given, correlated, one-lineage or symmetric-pair; by default all there are."""

    fractions: Annotated[tuple[Count, ...], SEVERAL] = ()
    """Numbers of gates; by default 10, 20, 30, 50, 75 and 100, as far as there are gates."""

    fault: Annotated[tuple[str, ...], SEVERAL] = ()
    """wrong-entries, lost-cells, mis-sorting, noise, noise-modelled, noise-per-gene, gamma or
    none; by default all."""

    fault_dataset: str | None = None
    """Data set for faults and mcmc; by default the first, which is measured."""

    fault_fractions: Count | None = None
    """Number of gates for faults and mcmc; by default the one of fractions nearest to 30."""

    genes: int | None = Field(default=None, ge=2)
    """Use at most this many genes of each data set, evenly spaced."""

    repeats: int = Field(default=3, ge=1, le=100)
    """Draws of each random fault."""

    folds: int = Field(default=3, ge=2)
    """A prior lacks the gene's own fold of the atlas. One for each reporter is leave-one-out."""

    example: str | None = None
    """The gene whose chains are followed as they grow; by default the first."""

    chunk_size: int | None = Field(default=None, ge=1)
    """Genes in each mcmc task. Results do not depend on it."""

    figure_format: Annotated[Literal["png", "svg", "pdf"], ANY_CASE] = "png"
    """File format of the figures."""

"""The options of `decon mixtures`. Light to import, since the command line is built from it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from decon_flows.options import ClusterOptions
from decon_storage.inputs.mixtures.options import ReadingOptions
from decon_storage.inputs.options import ANY_CASE


def _as_pairs(value: Any) -> Any:
    if isinstance(value, Mapping):
        return ",".join(f"{name}={amount}" for name, amount in value.items())
    return value


class MixtureOptions(ClusterOptions, ReadingOptions):
    out: str | None = None
    """Folder or s3:// URL for the results."""

    min_correlation: float | None = Field(default=None, ge=-1, le=1)
    """Drop cells that correlate less with every other: 0.95 for Ct, else half the median."""

    proportions: Annotated[Literal["weighted", "qp"], ANY_CASE] = "weighted"
    """Markers weighted by their noise, or the plain quadratic programme."""

    signatures: Annotated[Literal["multiplicative", "least-squares"], ANY_CASE] = "multiplicative"
    """A fit with multiplicative error, or plain non-negative least squares."""

    platforms: Annotated[Literal["same", "alike", "different"] | None, ANY_CASE] = None
    """How far each gene's scale may differ in the mixtures. By default, set by the units."""

    rna_content: Annotated[str, BeforeValidator(_as_pairs)] = "measured"
    """RNA per cell of each type: measured, equal, housekeeping (Ct), or as in A=1,B=2.5."""

    expression: bool | None = None
    """Estimate each type's expression in each mixture. By default, up to 20 million values."""

    group_column: str | None = None
    """The column of --groups that holds each mixture's group."""

    control: str | None = None
    """The group with which the others are compared. By default the first that --groups names."""

    evaluate: bool = False
    """Also score both estimators on mixtures simulated from the single cells, with plots."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seed of the clustering and the evaluation."""

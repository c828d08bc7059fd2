"""The options that explain the inputs of `decon mixtures`. Light to import."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from decon_storage.inputs.options import ANY_CASE, FormatOptions

SEQUENCED = ("counts", "cpm", "tpm", "log1p")

Units = Annotated[Literal["ct", "linear", "log2", "log1p", "counts", "cpm", "tpm"] | None, ANY_CASE]


def _joined(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


class ReadingOptions(FormatOptions):
    units: Units = None
    """What the mixtures' values are. Required."""

    single_cell_units: Units = None
    """What the single cells' values are, if not the same."""

    reference_units: Units = None
    """What the reference's values are, if not the same."""

    housekeeping: Annotated[str | None, BeforeValidator(_joined)] = None
    """Housekeeping genes for dCt, separated by commas. By default Gapdh,Actb."""

    undetected: float | None = None
    """The Ct that the instrument writes for an undetected gene. Blanks and 999 also count."""

    label_column: str | None = None
    """The column of the labels that holds the types; without labels, that of the h5ad's obs."""

    donor_column: str | None = None
    """The column, beside the types, that says which donor each cell is from."""

    types: int | None = Field(default=None, ge=2, le=100)
    """Number of cell types to cluster into. By default, the most that are distinct."""

    genes_in: Annotated[Literal["rows", "columns"] | None, ANY_CASE] = None
    """Where the first table has its genes. Needed only if the names do not show it."""

    @property
    def cell_units(self) -> str:
        return self.single_cell_units or self.reference_units or self.units or ""

    @property
    def housekeeping_genes(self) -> tuple[str, ...] | None:
        return tuple(filter(None, map(str.strip, (self.housekeeping or "").split(",")))) or None

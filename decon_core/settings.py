"""The methods' settings. Light to import, since the command line is built from it."""

from pydantic import BaseModel, ConfigDict, Field


class Options(BaseModel):
    """A group of options, each with one name as flag, keyword and `decon.toml` key."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


class MethodOptions(Options):
    """A method reads those that its `defaults` name; None leaves the method's own default."""

    seed: int = Field(default=0, ge=0)
    """Seed of every random choice."""

    offset: float | None = Field(default=None, ge=0)
    """Share of a gene's largest total added to each cell: 0.001 for ep, 0 for mcmc."""

"""The methods' settings. Light to import, since the command line is built from it."""

from enum import Enum
from typing import ClassVar

from pydantic import BaseModel, ConfigDict, Field

FEWEST_DRAWS = 128  # in each mcmc chain, before convergence is first judged
STOPPING_OPTIONS = ("target_ess", "min_ess", "max_rhat", "max_draws")  # they change no draw


class Subject(Enum):
    """The headings under which help lists options, in order."""

    DATA = "Expression data"
    SORT = "What was sorted"
    CELLS = "Cells and reporters"
    REFERENCE = "Single-cell reference"
    OUTPUT = "Output"
    OTHER = "Options"
    METHOD = "Method"
    CLUSTER = "Where to compute"

    @property
    def rank(self) -> int:
        return list(Subject).index(self)


class Options(BaseModel):
    """A group of options, each with one name as flag, keyword and `decon.toml` key."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )
    subject: ClassVar[Subject] = Subject.OTHER

    @classmethod
    def subject_of(cls, name: str) -> Subject:
        """That of the class which first defines the option."""
        groups = (base for base in reversed(cls.__mro__) if issubclass(base, Options))
        return next(group.subject for group in groups if name in group.model_fields)


class MethodOptions(Options):
    """A method reads those that its `defaults` name; None leaves the method's own default."""

    subject = Subject.METHOD

    seed: int = Field(default=0, ge=0)
    """Seed of every random choice."""

    separate_conditions: bool = False
    """informed: estimate each condition from its own samples alone."""

    offset: float | None = Field(default=None, ge=0)
    """Share of a gene's largest total added to each cell: 0.001 for ep, 0 for mcmc."""

    chains: int | None = Field(default=None, ge=2, le=64)
    """mcmc: chains for each gene (4)."""

    target_ess: float | None = Field(default=None, gt=0)
    """mcmc: effective sample size to reach in a gene's median cell (400)."""

    min_ess: float | None = Field(default=None, gt=0)
    """mcmc: effective sample size to reach in a gene's worst cell (100)."""

    max_rhat: float | None = Field(default=None, gt=1)
    """mcmc: split R-hat to get under in every cell (1.05)."""

    max_draws: int | None = Field(default=None, ge=FEWEST_DRAWS)
    """mcmc: draws in each chain after which a gene is flagged as not converged (8192)."""

    keep_draws: int | None = Field(default=None, ge=0)
    """mcmc: thinned draws to keep from each chain (0)."""

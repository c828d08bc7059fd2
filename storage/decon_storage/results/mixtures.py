"""A published run on mixtures: each type's expression, overall and in each mixture."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decon_core.analysis.regions import Level
from decon_core.arrays import Bools, Floats, Ints
from decon_core.errors import InputError
from decon_core.lineage.spelling import Names, positions
from decon_core.methods.base import Status
from decon_storage.inputs.mixtures.options import SEQUENCED
from decon_storage.results.published import Result
from decon_storage.store.folder import DamagedError
from decon_storage.store.runs import Run

_BLOCK_VALUES = 2_000_000


@dataclass(frozen=True)
class MixtureRun(Result):
    """It has types and mixtures where a run on fractions has cells."""

    @classmethod
    def open(cls, run: Run) -> "MixtureRun":
        ((method, estimate),) = run.estimates().items()
        for key in estimate.damaged_metadata():
            raise DamagedError(run.store.location, key)
        return cls(run, "", method, estimate)

    @cached_property
    def types(self) -> list[str]:
        return self.estimate.read("type").tolist()

    @cached_property
    def type_index(self) -> Names:
        return Names("type", self.types)

    @cached_property
    def mixtures(self) -> list[str]:
        return self.estimate.read("mixture").tolist() if self.has_expression else []

    @property
    def groups_of_mixtures(self) -> list[str] | None:
        """Blank for a mixture in no group."""
        if not (groups := self.run.summary.get("groups")):
            return None
        return np.array([*groups["names"], ""])[groups["of_mixture"]][self._rows].tolist()

    @property
    def proportions(self) -> Floats:
        summary = self.run.summary
        columns = positions(self.types, [each["name"] for each in summary["types"]])
        return np.array(summary["proportions"], float)[np.ix_(self._rows, columns)]

    @property
    def has_expression(self) -> bool:
        return "expression_mean" in self.estimate.plan["variables"]

    @property
    def has_signatures(self) -> bool:
        return any(each["has_signature"] for each in self.run.summary["types"])

    @property
    def basis(self) -> str:
        """Where the types' overall levels come from, for people to read."""
        return self.method if self.has_signatures else "the reference, fitted to the mixtures"

    @property
    def units(self) -> str:
        return "CPM" if self.estimate.attributes["units"] in SEQUENCED else ""

    @cached_property
    def status(self) -> Ints:
        if self.has_signatures or not self.has_expression:
            return self.estimate.read("status")
        highest = np.fmax.reduce(self.overall().mean, axis=1)
        return np.select([highest > 0, highest == 0], [Status.OK, Status.ALL_ZERO], Status.FAILED)

    @property
    def testable(self) -> Bools:
        return self.status == Status.OK

    def blocks(self, genes: Ints | None = None) -> Iterator[Ints]:
        size = max(_BLOCK_VALUES // (len(self.types) * max(len(self.mixtures), 1)), 1)
        genes = np.arange(len(self.genes)) if genes is None else genes
        return (genes[start : start + size] for start in range(0, len(genes), size))

    def overall(self, genes: Ints | None = None) -> Level:
        """Genes × types: the signatures or, without any, the average over the mixtures."""
        if self.has_signatures:
            return Level.joined([self.level(block, "signature") for block in self.blocks(genes)])
        if not self.has_expression:
            raise InputError(
                f"Run {self.run.number} has no signatures (see its warnings.txt). Repeat its "
                "command with --expression, to take the types' levels from the reference."
            )
        from decon_core.mixtures.expression import over_mixtures  # SciPy is slow to import

        return Level.joined([over_mixtures(self.in_each(block)) for block in self.blocks(genes)])

    def in_each(self, genes: Ints) -> Level:
        """Genes × mixtures × types."""
        if not self.has_expression:
            raise InputError(
                f"Run {self.run.number} has no expression for each mixture. Repeat its command "
                "with --expression."
            )
        return self.level(genes, "expression")

    @property
    def _rows(self) -> Ints:
        return positions(self.mixtures, self.run.summary["mixtures"])

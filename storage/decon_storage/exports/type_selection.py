"""The part of a run on mixtures to export."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pandas import DataFrame, Index

from decon_core.arrays import Floats, Ints
from decon_storage.exports.selection import Selection
from decon_storage.results.mixtures import MixtureRun


@dataclass(frozen=True, eq=False)
class TypeSelection(Selection):
    """The level is `type`, or `profile`: one type in one mixture."""

    result: MixtureRun

    @classmethod
    def of(
        cls, result: MixtureRun, types: Ints, genes: Ints | None, *, in_each: bool
    ) -> "TypeSelection":
        (result.in_each if in_each else result.overall)(np.zeros(1, int))  # refuses before a write
        if not in_each:
            return cls(result, "type", types, genes)
        starts = np.arange(len(result.mixtures)) * len(result.types)
        return cls(result, "profile", np.add.outer(starts, types).ravel(), genes)

    @cached_property
    def annotation(self) -> DataFrame:
        result = self.result
        if self.level == "type":
            cells = {each["name"]: each["cells"] for each in result.run.summary["types"]}
            sizes = [cells[name] for name in result.types]
            table = DataFrame({"cells": sizes}, Index(result.types, name="type"))
            return table.take(self.positions)
        mixture, kind = np.divmod(self.positions, len(result.types))
        table = DataFrame(
            {
                "mixture": np.array(result.mixtures, object)[mixture],
                "type": np.array(result.types, object)[kind],
                "proportion": result.proportions[mixture, kind],
            }
        )
        if groups := result.groups_of_mixtures:
            table["group"] = np.array(groups, object)[mixture]
        return table.set_axis(Index(table["mixture"] + ":" + table["type"], name="profile"))

    @property
    def about(self) -> dict[str, Any]:
        result = self.result
        return {
            "run": result.run.number,
            "method": result.basis,
            "units": result.units,
            "level": self.level,
            "estimate": result.estimate.key,
        }

    def _read(self, genes: Ints, moment: str) -> Floats:
        if self.level == "profile":
            return self.result.read(genes, f"expression_{moment}").reshape(len(genes), -1)
        level = self.result.overall(genes)
        return level.mean if moment == "mean" else level.sd**2

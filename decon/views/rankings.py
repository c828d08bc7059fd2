"""Ranked tables of enrichment, for `decon top` and the report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from pandas import DataFrame

from decon_core.analysis.descriptions import describe
from decon_core.analysis.enrichment import Z95, Comparison, Enrichment, RootComparison, compare
from decon_core.analysis.resolution import lineage_cells
from decon_core.arrays import Bools, Ints
from decon_storage.results.contrasts import averaged, compared
from decon_storage.results.published import Result

if TYPE_CHECKING:
    from decon_core.analysis.conditions.changes import Changes
    from decon_core.analysis.conditions.folds import FoldPosterior

__all__ = ["Question", "lineage_cells", "unresolved_groups"]


@dataclass(frozen=True)
class Question:
    """What differs between a result's target cells and its others, or those `against`, or the
    same cells in `versus`. `direction` is `higher`, `lower` or `both`."""

    result: Result
    fdr: float
    min_fold: float = 1.0
    versus: Result | None = None
    direction: str = "higher"
    against: Bools | None = None

    @property
    def sign(self) -> int:
        return {"higher": 1, "lower": -1, "both": 0}[self.direction]

    def genes_in(self, targets: Sequence[Bools]) -> Iterator[DataFrame]:
        """For each target, every gene in order."""
        result, sides = self.result, self.sides(targets)
        labels = {"gene": result.genes, "gene_name": result.gene_names}
        posteriors = self._posteriors(targets, sides)
        for at, cells in enumerate(targets):
            higher, lower = (self.testable & asked for asked in self.resolves(cells))
            if at in posteriors:
                found = posteriors.pop(at).enrichment(higher, lower, self.min_fold)
            else:
                found = compare(RootComparison.of(sides[:, at]), higher, lower, self.min_fold)
            columns = labels | self.columns(sides[:, at], found) | {"status": result.status_names}
            order = found.order(self.fdr, self.direction)
            yield DataFrame(columns | result.departures).take(order).reset_index(drop=True)

    def sides(self, targets: Sequence[Bools], genes: Ints | None = None) -> Comparison:
        """Genes × targets."""
        result, versus = self.result, self.versus
        if versus is None:
            pairs = [(cells, self.other_side(cells)) for cells in targets]
            exact = np.array([any(self.resolves(cells)) for cells in targets])
            return compared(result, pairs, genes, exact, self.sign)
        here = averaged(result, targets, genes)
        there = averaged(versus, list(map(self.other_side, targets)), genes)
        return Comparison(here, there, np.zeros_like(here.mean))

    def other_side(self, cells: Bools) -> Bools:
        """Among the cells of `versus`, if that is given."""
        if self.versus is None:
            return ~cells if self.against is None else self.against & ~cells
        own, theirs = self.result.anatomy.cells, self.versus.anatomy.cells
        if own == theirs:
            return cells
        return np.isin(theirs, np.array(own)[cells]) | cells.all()

    def resolves(self, cells: Bools) -> tuple[bool, bool]:
        """Whether it is asked, and the gates can show, that these cells are higher; and lower."""
        groups, other = self.result.groups, self.other_side(cells)
        if self.versus is None:
            higher, lower = groups.resolves_each_way(cells, other)
        else:
            higher = lower = groups.places(cells) and self.versus.groups.places(other)
        return higher and self.direction != "lower", lower and self.direction != "higher"

    def nearest(self, cells: Bools) -> Bools:
        """The smallest resolved set that holds the cells, with `against` if they share groups."""
        groups = self.result.groups
        if self.against is not None:
            other = self.other_side(cells)
            if (groups.spanned(cells) & other).any():
                return groups.enclosing(cells | other)
            return groups.spanned(other if self.direction == "lower" else cells)
        if self.versus is not None and groups.places(cells):  # only the other condition fails
            wider = self.versus.groups.enclosing(self.other_side(cells))
            return np.isin(self.result.anatomy.cells, np.array(self.versus.anatomy.cells)[wider])
        return groups.spanned(cells) if groups.resolves(cells) else groups.enclosing(cells)

    @cached_property
    def testable(self) -> Bools:
        result, versus = self.result, self.versus
        if versus is None:
            return result.testable
        known = (result.testable | result.undetected) & (versus.testable | versus.undetected)
        return known & (result.testable | versus.testable)

    def changes(self, genes: Ints | None = None) -> "Changes | None":
        """The model of how genes differ from `versus`, if the conditions share cells and gates."""
        if self.versus is None:
            return None
        from decon_core.analysis.conditions.changes import Changes  # SciPy is slow to import

        return Changes.between(self.result.problem, self.versus.problem, genes)

    def _posteriors(
        self, targets: Sequence[Bools], sides: Comparison
    ) -> "dict[int, FoldPosterior]":
        """For those targets that the model of changes can speak of."""
        asked = [at for at, cells in enumerate(targets) if any(self.resolves(cells))]
        if not (asked and self.testable.any() and (changes := self.changes())):
            return {}
        from decon_core.analysis.conditions.folds import FoldPosterior

        placed = (at for at in asked if changes.places(targets[at]))
        return {at: FoldPosterior.of(changes, targets[at], sides[:, at]) for at in placed}

    def columns(self, sides: Comparison, found: Enrichment) -> dict[str, Any]:
        low, high = sides.here.interval(Z95)
        averages = {"mean": sides.here.mean, "low": low, "high": high}
        verdict = {"enriched": found.q_value <= self.fdr}
        return averages | {"other_mean": sides.there.mean} | vars(found) | verdict


def unresolved_groups(result: Result, cells: Bools) -> list[dict[str, Any]]:
    """The groups of several cells that reach into these, largest first.

    Each has its `group` number, its `cells` among these, a short `description` of them, and its
    members `elsewhere`.
    """
    groups, names = result.groups, np.array(result.anatomy.cells, dtype=object)
    found: list[dict[str, Any]] = []
    for group in np.unique(groups.of_cell[cells & groups.seen]).tolist():
        members = groups.of_cell == group
        if members.sum() > 1:
            found.append(
                {
                    "group": group,
                    "cells": names[members & cells].tolist(),
                    "description": describe(result.anatomy, members & cells),
                    "elsewhere": names[members & ~cells].tolist(),
                }
            )
    return sorted(found, key=lambda group: -len(group["cells"]))

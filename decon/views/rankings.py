"""Ranked tables of enrichment, for `decon top` and the report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from pandas import DataFrame

from decon_core.analysis.enrichment import Z95, compare
from decon_core.analysis.regions import Level, whole_lineages
from decon_core.analysis.resolution import indistinguishable
from decon_core.arrays import Bools, Ints
from decon_core.errors import listed
from decon_core.lineage.anatomy import Anatomy
from decon_storage.results.published import Result

_MOST_NAMED = 8
_TARGETS_AT_ONCE = 512


def lineage_cells(anatomy: Anatomy, node: int) -> Bools:
    cells = np.zeros(len(anatomy), dtype=bool)
    cells[anatomy.lineage_start[node] : anatomy.lineage_stop[node]] = True
    return cells


@dataclass(frozen=True)
class Question:
    """What is higher in a result's target cells than in its others, or than in `versus`."""

    result: Result
    fdr: float
    min_fold: float = 1.0
    versus: Result | None = None

    def genes_in(self, targets: Sequence[Bools]) -> Iterator[DataFrame]:
        """For each target, every gene in order."""
        result = self.result
        here, there = self._sides(targets)
        genes = {"gene": result.genes, "gene_name": result.gene_names}
        for at in range(len(targets)):
            sides = here[:, at], there[:, at]
            yield self._ranked(genes, *sides, self._testable, status=result.status_names)

    def lineages_of(self, gene: int) -> DataFrame:
        """Every lineage in order. `overlaps` names a better enriched one above or below it."""
        anatomy, tree = self.result.anatomy, self.result.anatomy.tree
        labels: dict[str, Any] = {"cell": anatomy.cells}
        count = len(anatomy)
        targets: Iterator[Bools] = (np.arange(count) == cell for cell in range(count))
        if tree is not None:
            targets = (lineage_cells(anatomy, node) for node in range(len(tree)))
            sizes = anatomy.lineage_stop - anatomy.lineage_start
            labels = {"lineage": tree.names, "terminal_name": tree.terminal_name, "cells": sizes}
        batches = iter(lambda: list(islice(targets, _TARGETS_AT_ONCE)), [])
        sides = [self._sides(batch, np.array([gene])) for batch in batches]
        here, there = (Level.joined(parts, axis=1)[0] for parts in zip(*sides, strict=True))
        table = self._ranked(labels, here, there, self._testable[gene])
        if tree is not None:
            table["overlaps"] = _overlaps(anatomy, table)
        return table

    @property
    def _testable(self) -> Bools:
        if self.versus is None:
            return self.result.testable
        return self.result.testable & (self.versus.testable | self.versus.undetected)

    def _sides(self, targets: Sequence[Bools], genes: Ints | None = None) -> tuple[Level, Level]:
        result, versus = self.result, self.versus
        if versus is not None:
            return result.averages(targets, genes), versus.averages(targets, genes)
        both = result.averages([*targets, *(~cells for cells in targets)], genes)  # in one pass
        return both[:, : len(targets)], both[:, len(targets) :]

    def _ranked(
        self, labels: dict[str, Any], here: Level, there: Level, testable: Bools, **last: Any
    ) -> DataFrame:
        found = compare(here, there, testable, self.fdr, self.min_fold, self.versus is not None)
        low, high = here.interval(Z95)
        columns = {
            "mean": here.mean,
            "low": low,
            "high": high,
            "other_mean": there.mean,
            "fold": found.fold,
            "fold_low": found.fold_low,
            "fold_high": found.fold_high,
            "q_value": found.q_value,
            "enriched": found.enriched,
        }
        return DataFrame(labels | columns | last).take(found.order).reset_index(drop=True)


def _overlaps(anatomy: Anatomy, table: DataFrame) -> list[str]:
    assert anatomy.tree is not None
    owner = np.full(len(anatomy), len(table))  # the best row that holds each cell
    overlaps = [""] * len(table)
    for row, name in enumerate(table["lineage"][table["enriched"]]):
        cells = lineage_cells(anatomy, anatomy.tree.position[name])
        if (better := owner[cells].min()) < row:
            overlaps[row] = table["lineage"][better]
        else:
            owner[cells] = row
    return overlaps


def unresolved_groups(result: Result, cells: Bools) -> list[dict[str, Any]]:
    """The groups that the sort cannot tell apart and that reach into the cells, largest first.

    Each lists its `cells` among these, a short `description` of them, and its members
    `elsewhere`.
    """
    anatomy, seen = result.anatomy, result.outline.seen
    names = np.array(anatomy.cells, dtype=object)
    groups: list[dict[str, Any]] = []
    for members in indistinguishable(result.membership):
        members = members[seen[members]]
        if len(members) < 2 or not cells[members].any():
            continue
        inside = cells & np.isin(np.arange(len(anatomy)), members)
        lineages, single = whole_lineages(anatomy, inside)
        alone = anatomy.group_sizes[lineages] == 1
        single = np.union1d(single, anatomy.lineage_start[lineages[alone]])
        parts = {
            "lineages": [anatomy.lineages[at] for at in lineages[~alone]],
            "cells": names[single].tolist(),
        }
        groups.append(
            {
                "cells": names[inside].tolist(),
                "description": "; ".join(
                    f"{kind} {listed(some, _MOST_NAMED)}" for kind, some in parts.items() if some
                ),
                "elsewhere": names[members[~cells[members]]].tolist(),
            }
        )
    return sorted(groups, key=lambda group: -len(group["cells"]))

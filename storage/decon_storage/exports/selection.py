"""The part of a result to export, with what is known of its genes and cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pandas import DataFrame, Index

from decon_core.analysis.descriptions import describe
from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.layout import founder_names
from decon_storage.results.contrasts import averaged_in_blocks, group_means
from decon_storage.results.published import Result


@dataclass(frozen=True, eq=False)
class Selection:
    """Some genes (None for all) at some positions of one level: cell, lineage, tissue or group."""

    result: Result
    level: str
    positions: Ints
    genes: Ints | None = None

    @cached_property
    def gene_table(self) -> DataFrame:
        result = self.result
        columns = {"gene_name": result.gene_names, "status": result.status_names}
        table = DataFrame(columns | result.departures, Index(result.genes, name="gene"))
        return table if self.genes is None else table.take(self.genes)

    @cached_property
    def annotation(self) -> DataFrame:
        """A row for each chosen position."""
        anatomy, outline, groups = self.result.anatomy, self.result.outline, self.result.groups
        tree, sets = anatomy.tree, members(self.result, self.level)
        columns: dict[str, Any] = {}
        if tree is not None and self.level in ("cell", "lineage"):
            names = np.array([*tree.names, ""], dtype=object)
            of_nodes = {
                "parent": names[tree.parent],
                "founder": founder_names(tree),
                "generation": tree.depth,
                "terminal": tree.is_terminal,
                "terminal_name": tree.terminal_name,
                "tissue": tree.tissue,
                "dies": tree.dies,
                "partner": names[tree.partner],
                "birth": tree.birth,
                "division": tree.division,
            }
            nodes = anatomy.node if self.level == "cell" else slice(None)
            columns = {name: np.asarray(values)[nodes] for name, values in of_nodes.items()}
        if self.level == "cell":
            columns["seen"] = outline.seen
            if anatomy.weights is not None:
                columns["weight"] = anatomy.weights
            if outline.filled is not None:
                columns["filled"] = outline.filled
            columns |= {"group": groups.of_cell, "group_size": groups.sizes[groups.of_cell]}
        else:
            columns["cells"] = sets.sum(axis=1)
        if self.level == "group":
            columns["description"] = [describe(anatomy, cells) for cells in sets]
        columns["resolved"] = list(map(groups.places, sets))
        labels = Index(self.result.labels(self.level), name=self.level)
        return DataFrame(columns, labels).take(self.positions)

    @property
    def about(self) -> dict[str, Any]:
        result = self.result
        return {
            "run": result.run.number,
            "condition": result.condition,
            "method": result.method,
            "units": result.outline.units,
            "level": self.level,
            "estimate": result.estimate.key,
        }

    def blocks(self, moment: str) -> Iterator[tuple[slice, Floats]]:
        """Rows of `gene_table`, with their `mean` or `variance` at each position."""
        if self.level == "group" and moment == "variance":
            sets = list(self.result.groups.members[self.positions])
            for rows, level in averaged_in_blocks(self.result, sets, self.genes):
                yield rows, level.sd**2
            return
        start = 0
        for genes in self.result.blocks(self.genes):
            yield slice(start, start + len(genes)), self._read(genes, moment)[:, self.positions]
            start += len(genes)

    def _read(self, genes: Ints, moment: str) -> Floats:
        if self.level == "group":
            return group_means(self.result, genes)
        return self.result.read(genes, f"{self.level}_{moment}")


def members(result: Result, level: str) -> Bools:
    """Positions × cells."""
    anatomy, positions = result.anatomy, np.arange(len(result.labels(level)))[:, None]
    cells = np.arange(len(anatomy))
    if level == "lineage":
        return (anatomy.lineage_start[:, None] <= cells) & (cells < anatomy.lineage_stop[:, None])
    of_cell = {"cell": cells, "tissue": anatomy.tissue_of, "group": result.groups.of_cell}
    return positions == of_cell[level]

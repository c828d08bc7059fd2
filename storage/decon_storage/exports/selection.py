"""The part of a result to export, with what is known of its genes and cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pandas import DataFrame, Index

from decon_core.arrays import Floats, Ints
from decon_core.lineage.layout import founder_names
from decon_storage.results.published import Result


@dataclass(frozen=True, eq=False)
class Selection:
    """Some genes (None for all) at some positions of one level: cells, lineages or tissues."""

    result: Result
    level: str
    positions: Ints
    genes: Ints | None = None

    @cached_property
    def gene_table(self) -> DataFrame:
        result = self.result
        columns = {"gene_name": result.gene_names, "status": result.status_names}
        table = DataFrame(columns, Index(result.genes, name="gene"))
        return table if self.genes is None else table.take(self.genes)

    @cached_property
    def annotation(self) -> DataFrame:
        """A row for each chosen cell, lineage or tissue."""
        anatomy, outline = self.result.anatomy, self.result.outline
        tree, lineages = anatomy.tree, len(anatomy.lineages)
        columns: dict[str, Any] = {}
        if tree is not None and self.level != "tissue":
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
            if outline.filled is not None:
                columns["filled"] = outline.filled
        else:
            sizes = np.split(anatomy.group_sizes.astype(int), [lineages])
            columns["cells"] = sizes[self.level == "tissue"]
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
        start = 0
        for genes in self.result.blocks(self.genes):
            values = self.result.read(genes, f"{self.level}_{moment}")[:, self.positions]
            yield slice(start, start + len(values)), values
            start += len(values)

"""What the figures of one gene draw: its patterns, and the part of the lineage in view."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from decon_core.analysis.descriptions import sister_pairs
from decon_core.analysis.regions import Level
from decon_core.analysis.resolution import Groups
from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.tree import Tree


@dataclass(frozen=True, eq=False)
class Pattern:
    """One gene by one method in one condition, or as measured, for each `cell`, `lineage` and
    `tissue`. A standard deviation that does not exist is NaN. An estimate has the `groups` of
    its gates."""

    label: str
    levels: dict[str, Level]
    groups: Groups | None = None

    @property
    def is_measured(self) -> bool:
        return self.groups is None


@dataclass(frozen=True, eq=False)
class Scene:
    """`root` is the lineage in view, and `log` asks for a logarithmic scale."""

    gene: str
    units: str
    anatomy: Anatomy
    patterns: list[Pattern]
    root: int = 0
    log: bool = False

    @property
    def quantity(self) -> str:
        return f"Expression ({self.units})" if self.units else "Expression"

    @property
    def title(self) -> str:
        return f"{self.gene} in {self.anatomy.lineages[self.root]}" if self.root else self.gene

    @cached_property
    def nodes(self) -> Ints:
        """The lineages in view."""
        tree = self.anatomy.tree
        return np.arange(self.root, tree.stop[self.root] if tree else 0)

    @cached_property
    def cells(self) -> Ints:
        """The cells in view."""
        if self.anatomy.tree is None:
            return np.arange(len(self.anatomy))
        return np.flatnonzero(np.isin(self.anatomy.node, self.nodes))

    @cached_property
    def tree(self) -> Tree:
        """The tree in view."""
        assert self.anatomy.tree is not None
        return self.anatomy.tree.spanning(self.nodes)

    @cached_property
    def cell_of_node(self) -> Ints:
        """For each node in view, its position among the run's cells, or -1."""
        cells = np.full(len(self.anatomy.lineages), -1)
        cells[self.anatomy.node] = np.arange(len(self.anatomy))
        return cells[self.nodes]

    def resolved_divisions(self, groups: Groups) -> Bools:
        """For each node in view, whether the gates tell two of its daughter lineages apart."""
        resolved, tree = np.zeros(len(self.nodes), dtype=bool), self.anatomy.tree
        assert tree is not None
        for one, other in sister_pairs(self.anatomy):
            parent = tree.parent[tree.position[one.name]] - self.root
            if 0 <= parent < len(resolved) and not resolved[parent]:
                sides = one.cells, other.cells
                resolved[parent] = groups.resolves(*sides) or groups.resolves(*sides[::-1])
        return resolved

    def on_tree(self, pattern: Pattern, level: str) -> Level:
        """A value for each node in view; NaN for a node that is not one of the run's cells."""
        if level == "lineage":
            return pattern.levels[level][self.nodes]
        cells = pattern.levels["cell"][self.cell_of_node]
        return Level(*np.where(self.cell_of_node < 0, np.nan, [cells.mean, cells.sd]))

    def limits(self, values: Floats) -> tuple[float, float]:
        """The ends of a scale for these values: from 0, or over three decades."""
        top = float(values[np.isfinite(values)].max(initial=0)) or 1.0
        return top / 1000 if self.log else 0.0, top


def measured_pattern(anatomy: Anatomy, values: Floats, match: Floats | None) -> Pattern:
    """Measured values, NaN where untraced, scaled to the total of `match` if that is given."""
    values, label = np.maximum(values, 0), "measured"
    known = ~np.isnan(values)
    if match is not None:
        both = known & ~np.isnan(match)
        if values[both].sum() > 0 and match[both].sum() > 0:
            values, label = values * match[both].sum() / values[both].sum(), "measured, rescaled"
    totals, counts = anatomy.group_means(np.stack([np.nan_to_num(values), known]))
    groups = totals / np.where(counts > 0, counts, np.nan)
    lineages, tissues = np.split(groups, [len(anatomy.lineages)])
    means = {"cell": values, "lineage": lineages, "tissue": tissues}
    levels = {level: Level(mean, np.full_like(mean, np.nan)) for level, mean in means.items()}
    return Pattern(label, levels)


def by_group(pattern: Pattern, groups: Groups, averages: Level | None = None) -> Pattern:
    """With each cell at its group's average: the given ones, or else those of its own cells."""
    if averages is None:
        values = pattern.levels["cell"].mean
        known = ~np.isnan(values) * groups.anatomy.cell_weights
        totals, counts = groups.totals(np.stack([np.nan_to_num(values) * known, known]))
        averages = Level(totals / np.where(counts > 0, counts, np.nan), totals * np.nan)
    levels = pattern.levels | {"cell": averages[groups.of_cell], "group": averages}
    return replace(pattern, label=f"{pattern.label}, group averages", levels=levels)

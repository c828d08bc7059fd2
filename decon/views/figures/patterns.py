"""What the figures of one gene draw: its patterns, and the part of the lineage in view."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decon_core.analysis.regions import Level
from decon_core.arrays import Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.tree import Tree


@dataclass(frozen=True, eq=False)
class Pattern:
    """One gene by one method in one condition, or as measured, for each `cell`, `lineage` and
    `tissue`. A standard deviation that does not exist is NaN."""

    label: str
    levels: dict[str, Level]
    is_measured: bool = False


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

    def on_tree(self, pattern: Pattern, level: str) -> Level:
        """A value for each node in view; NaN for a node that is not one of the run's cells."""
        if level == "lineage":
            return pattern.levels[level][self.nodes]
        cells, values = pattern.levels[level], np.full((2, len(self.anatomy.lineages)), np.nan)
        values[:, self.anatomy.node] = cells.mean, cells.sd
        return Level(*values[:, self.nodes])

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
    totals, counts = anatomy.group_totals(np.stack([np.nan_to_num(values), known]))
    groups = totals / np.where(counts > 0, counts, np.nan)
    lineages, tissues = np.split(groups, [len(anatomy.lineages)])
    means = {"cell": values, "lineage": lineages, "tissue": tissues}
    levels = {level: Level(mean, np.full_like(mean, np.nan)) for level, mean in means.items()}
    return Pattern(label, levels, is_measured=True)

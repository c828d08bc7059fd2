"""The lineages, tissues and cells that a reader can find and rank, and what the gates resolve."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from decon_core.analysis.descriptions import describe
from decon_core.analysis.regions import averaging
from decon_core.analysis.resolution import Groups
from decon_core.arrays import Bools, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.layout import TreeLayout, founders, is_timed, landmarks
from decon_core.lineage.names import terminal_names, tissue_cells

_MOST_FOUNDERS, _MOST_CELLS = 12, 200


@dataclass(frozen=True, eq=False)
class Place:
    """`members` are positions among the cells. `stored` is the level and position at which a run
    holds their average, if it does."""

    kind: str
    name: str
    members: Ints
    nodes: list[int]
    stored: tuple[str, int] | None


class Places:
    """One condition's places. Those with the same cells are one set, and are ranked once."""

    def __init__(self, groups: Groups) -> None:
        self.groups = groups

    def cells(self, place: Place) -> Bools:
        cells = np.zeros(len(self.anatomy), bool)
        cells[place.members] = True
        return cells

    @property
    def anatomy(self) -> Anatomy:
        return self.groups.anatomy

    @cached_property
    def node_of_cell(self) -> Ints:
        return self.anatomy.node if self.anatomy.tree else np.arange(len(self.anatomy))

    @cached_property
    def dividing(self) -> Ints:
        tree = self.anatomy.tree
        return np.flatnonzero(~tree.is_terminal) if tree else np.arange(0)

    @cached_property
    def places(self) -> list[Place]:
        return list(self._every_place())

    def _every_place(self) -> Iterator[Place]:
        anatomy, nodes, everyone = self.anatomy, self.node_of_cell, np.arange(len(self.anatomy))
        for node in self.dividing.tolist():
            cells = everyone[anatomy.lineage_start[node] : anatomy.lineage_stop[node]]
            yield Place("lineage", anatomy.lineages[node], cells, [node], ("lineage", node))
        for at, name in enumerate(anatomy.cells):
            yield Place("cell", name, everyone[at : at + 1], [int(nodes[at])], ("cell", at))
        bearers = defaultdict(list)
        for at, name in enumerate(terminal_names(anatomy)):
            if name and name != anatomy.cells[at]:
                bearers[name].append(at)
        for name, members in bearers.items():
            yield Place("cell", name, everyone[members], nodes[members].tolist(), None)
        for at, (name, cells) in enumerate(tissue_cells(anatomy).items()):
            stored = ("tissue", at) if at < len(anatomy.tissues) else None
            if cells.any():
                yield Place("tissue", name, everyone[cells], nodes[cells].tolist(), stored)

    @cached_property
    def sets(self) -> dict[bytes, Place]:
        """One place for each set of cells: a stored one, if there is any."""
        sets: dict[bytes, Place] = {}
        for place in sorted(self.places, key=lambda place: place.stored is None):
            sets.setdefault(place.members.tobytes(), place)
        return sets

    @cached_property
    def resolved(self) -> dict[Place, tuple[bool, bool]]:
        """Whether the gates can show that a set is higher than the other cells; and lower."""
        resolves = self.groups.resolves_each_way
        return {place: resolves(self.cells(place)) for place in self.sets.values()}

    def is_stored(self, place: Place) -> bool:
        return place.stored is not None and bool(self.groups.seen[place.members].all())

    @cached_property
    def compared(self) -> list[Place]:
        """The sets whose comparison with the other cells goes in the page, for every gene.

        No test is made of the rest, so the page ranks them from their own averages.
        """
        seen, everyone = self.groups.seen, self.groups.seen.sum()
        return [
            place
            for place, resolved in self.resolved.items()
            if (any(resolved) or not self.is_stored(place))
            and 0 < seen[place.members].sum() < everyone
        ]

    @cached_property
    def prominent(self) -> list[Place]:
        """The founders' lineages and the tissues, or with no tree the first cells."""
        anatomy = self.anatomy
        if anatomy.tree is None:
            return self.places[:_MOST_CELLS]
        nodes = founders(anatomy.tree)[:_MOST_FOUNDERS]
        wanted = {("lineage", node) for node in nodes.tolist()}
        wanted |= {("tissue", at) for at in range(len(anatomy.tissues))}
        return [place for place in self.places if place.stored in wanted]

    def for_page(self) -> dict[str, Any]:
        anatomy, groups = self.anatomy, self.groups
        set_number = {key: at for at, key in enumerate(self.sets)}
        resolved = (groups.resolves(anatomy.tissue_of == at) for at in range(len(anatomy.tissues)))
        return _tree(anatomy) | {
            "group": np.where(groups.seen, groups.of_cell, -1).tolist(),
            "groups": [
                {"size": size, "words": describe(anatomy, groups.of_cell == at) if size > 1 else ""}
                for at, size in enumerate(groups.sizes.tolist())
            ],
            "tissues": [
                {"name": name, "resolved": found}
                for name, found in zip(anatomy.tissues, resolved, strict=True)
            ],
            "places": [
                [place.kind, place.name, place.nodes, set_number[place.members.tobytes()]]
                for place in self.places
            ],
            "prominent": [self.places.index(place) for place in self.prominent],
            **self._sets_for_page(),
        }

    def _sets_for_page(self) -> dict[str, Any]:
        """Rows of: cells, their share, stored at, compared at, higher, lower, enclosed by."""
        seen, slot = self.groups.seen, {place: at for at, place in enumerate(self.compared)}
        weights = averaging(self.anatomy, seen)
        wider: dict[bytes, int] = {}
        enclosing: list[str] = []
        rows = []
        for place, (higher, lower) in self.resolved.items():
            around = None
            if not higher:
                cells = self.groups.around(self.cells(place))
                around = wider.setdefault(np.packbits(cells).tobytes(), len(wider))
                if around == len(enclosing):
                    enclosing.append(describe(self.anatomy, cells))
            size = int(seen[place.members].sum())
            share = float(f"{weights[place.members].sum():.6g}")
            stored = place.stored if self.is_stored(place) else None
            rows.append([size, share, stored, slot.get(place), int(higher), int(lower), around])
        return {"sets": rows, "enclosing": enclosing}


def _tree(anatomy: Anatomy) -> dict[str, Any]:
    """With no tree, each cell is a terminal node with no parent."""
    tree, cells = anatomy.tree, np.arange(len(anatomy))
    if tree is None:
        none, blank = np.zeros_like(cells), [""] * len(cells)
        arrays = {"x": cells, "cell": cells, "stop": cells + 1, "parent": none - 1, "dies": none}
        arrays |= {"leaves": none + 1, "top": none, "bottom": none + 1}
        words = {"names": anatomy.cells, "terminalNames": blank, "fates": blank, "timed": False}
    else:
        cell = np.full(len(tree), -1)
        cell[anatomy.node] = cells
        arrays = vars(TreeLayout.of(tree, is_timed(tree))) | {"cell": cell, "parent": tree.parent}
        arrays |= {"stop": tree.stop, "dies": tree.dies * 1, "landmark": landmarks(tree) * 1}
        words = {"names": tree.names, "terminalNames": tree.terminal_name, "fates": tree.tissue}
        words |= {"timed": is_timed(tree)}
    numbers = {name: values.round(3).tolist() for name, values in arrays.items()}
    return numbers | words | {"isTree": tree is not None}

"""Sets of cells in a biologist's terms: lineages, left-right pairs and tissues."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from decon_core.analysis.regions import whole_lineages
from decon_core.analysis.resolution import Groups, lineage_cells
from decon_core.arrays import Bools
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.names import cells_named, folded, tissue_cells, tissue_spelling

_MOST_NAMED = 4


@dataclass(frozen=True, eq=False)
class CellSet:
    """`kind` is `lineage`, `pair`, `tissue`, `cell` or `group`."""

    kind: str
    name: str
    cells: Bools

    def __str__(self) -> str:
        return f"{'left-right pair' if self.kind == 'pair' else self.kind} {self.name}"


def lineages(anatomy: Anatomy) -> list[CellSet]:
    return [
        CellSet("lineage", name, lineage_cells(anatomy, node))
        for node, name in enumerate(anatomy.lineages)
    ]


def sister_pairs(anatomy: Anatomy) -> list[tuple[CellSet, CellSet]]:
    """The lineages of every two daughters of one cell."""
    sets, parent = lineages(anatomy), anatomy.lineage_parent
    return [
        (sets[one], sets[other])
        for one in range(1, len(sets))
        for other in one + 1 + np.flatnonzero(parent[one + 1 :] == parent[one])
    ]


def left_right_pairs(anatomy: Anatomy) -> list[tuple[CellSet, CellSet]]:
    """The lineages of every two left-right partners."""
    sets, partner = lineages(anatomy), anatomy.tree.partner if anatomy.tree else ()
    return [(sets[one], sets[other]) for one, other in enumerate(partner) if other > one]


def natural_sets(anatomy: Anatomy) -> list[CellSet]:
    """Every lineage, left-right pair and tissue, or with no tree every cell."""
    if anatomy.tree is None:
        positions = np.arange(len(anatomy))
        return [CellSet("cell", name, positions == at) for at, name in enumerate(anatomy.cells)]
    parent, position = anatomy.tree.parent, anatomy.tree.position
    pairs = [
        CellSet("pair", f"{one.name} + {other.name}", one.cells | other.cells)
        for one, other in left_right_pairs(anatomy)
        if parent[position[one.name]] != parent[position[other.name]]  # sisters are a lineage
    ]
    return [*lineages(anatomy), *pairs, *_tissues(anatomy)]


def group_sets(groups: Groups) -> list[CellSet]:
    """Each named by its number and its cells."""
    numbers = np.unique(groups.of_cell[groups.seen])
    members = groups.of_cell == numbers[:, None]
    return [
        CellSet("group", f"{number} ({describe(groups.anatomy, cells)})", cells)
        for number, cells in zip(numbers, members, strict=True)
    ]


def _tissues(anatomy: Anatomy) -> Iterator[CellSet]:
    """Each once, under the first of its names."""
    met = set()
    for name, cells in tissue_cells(anatomy).items():
        if cells.any() and cells.tobytes() not in met:
            met.add(cells.tobytes())
            yield CellSet("tissue", name, cells)


def cells_called(anatomy: Anatomy, name: str, single: bool = False) -> Bools:
    """The tissue of this name, or else the lineage, or if `single` the cell alone."""
    tissues = tissue_cells(anatomy)
    if folded(tissue_spelling(name, tissues)) in map(folded, tissues):
        return cells_named(anatomy, tissues=[name])
    if single or anatomy.tree is None:
        return cells_named(anatomy, cells=[name])
    return cells_named(anatomy, [name])


def describe(anatomy: Anatomy, cells: Bools) -> str:
    """A few words for any set of cells, such as `all cells but lineages Ea, Ep`."""
    if cells.all():
        return "all cells"
    if not cells.any():
        return "no cells"
    is_most = cells.mean() > 0.5
    for side, prefix in ((cells, ""), (~cells, "all cells but ")):
        if (prefix == "" or is_most) and (words := _in_short(anatomy, side)):
            return prefix + words
    if is_most:
        return f"all cells but {describe(anatomy, ~cells)}"
    return f"{cells.sum():,} cells, among them {_parts(anatomy, cells)[0]}"


def _in_short(anatomy: Anatomy, cells: Bools) -> str:
    for at, tissue in enumerate(anatomy.tissues):
        if np.array_equal(anatomy.tissue_of == at, cells):
            return f"tissue {tissue}"
    words, is_whole = _parts(anatomy, cells)
    if is_whole:
        return words
    first, last = np.flatnonzero(cells)[[0, -1]]
    holding = np.flatnonzero((anatomy.lineage_start <= first) & (anatomy.lineage_stop > last))
    if len(holding) > 1 and 2 * cells.sum() > (size := int(anatomy.group_sizes[holding[-1]])):
        return f"{cells.sum():,} of the {size:,} cells of lineage {anatomy.lineages[holding[-1]]}"
    return ""


def _parts(anatomy: Anatomy, cells: Bools) -> tuple[str, bool]:
    """The largest few lineages and cells by name, and whether those are all."""
    nodes, single = whole_lineages(anatomy, cells)
    alone = anatomy.group_sizes[nodes] == 1
    single = np.union1d(single, anatomy.lineage_start[nodes[alone]])
    nodes = nodes[~alone][np.argsort(-anatomy.group_sizes[nodes[~alone]], kind="stable")]
    named = {
        "lineage": [anatomy.lineages[node] for node in nodes[:_MOST_NAMED]],
        "cell": [anatomy.cells[cell] for cell in single[: max(_MOST_NAMED - len(nodes), 0)]],
    }
    words = " and ".join(
        f"{kind}{'s' * (len(names) > 1)} {', '.join(names)}"
        for kind, names in named.items()
        if names
    )
    return words, len(nodes) + len(single) <= _MOST_NAMED

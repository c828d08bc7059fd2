"""The atlas: imaged reporter intensities, placed on the lineage and filled in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pandas import DataFrame

from decon_core.arrays import Bools, Floats, Ints
from decon_core.errors import InputError, listed
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.sulston import sulston_tree
from decon_core.lineage.tree import Tree
from decon_core.measurement.atlas import THRESHOLD, fill_from_ancestors, intensity_of_calls, on_off
from decon_storage import limits
from decon_storage.inputs.lineages import is_none, is_worm, lineage_for
from decon_storage.inputs.markers import read_reporter_cells, reporter_position
from decon_storage.inputs.matrices import Matrix, matrix_of, read_named_numbers
from decon_storage.inputs.names import positions, repeated
from decon_storage.inputs.sources import Source, source_of
from decon_storage.inputs.tables import read_table
from decon_storage.inputs.worm.reporters import worm_calls

_BUILT_IN = Source("the built-in atlas")
_BRIGHT = 4  # thresholds: the intensity that a listed cell is given
_FEWEST_USEFUL = 10  # built-in reporters that differ among the cells, to say more than gates do
_TRANSPOSED = "it looks transposed. Give a row for each cell and a column for each reporter."


@dataclass(frozen=True, eq=False)
class Atlas:
    """Cells × reporters with no gaps; `traced` marks the values that were imaged.

    With a tree, the cells are in its order: all that descend from the imaged cells' last common
    ancestor, or the terminal ones among them if no other kind was imaged.
    `notes` report the names that were left out. `stated` reporters were listed, not imaged.
    """

    source: Source
    cells: tuple[str, ...]
    reporters: tuple[str, ...]
    intensity: Floats
    traced: Bools
    tree: Tree | None
    notes: list[str]
    stated: frozenset[str] = frozenset()

    @cached_property
    def anatomy(self) -> Anatomy:
        return Anatomy.of(self.cells, self.tree)

    @property
    def is_built_in(self) -> bool:
        return self.source is _BUILT_IN

    def on(self, thresholds: Floats) -> Floats:
        """Cells × reporters: the chance to be sorted as on. Calls and lists are taken as given."""
        on = on_off(self.intensity, thresholds)
        called = [self.is_built_in or name in self.stated for name in self.reporters]
        return np.where(called, np.rint(2 * on) / 2, on)

    def thresholds(self, default: float, own: Source | None) -> Floats:
        """Each reporter's threshold, from a table of those that differ from the default."""
        if self.is_built_in and (default != THRESHOLD or own is not None):
            raise InputError(
                "The built-in atlas holds calls of on and off, not intensities, so it takes no "
                "threshold. Leave that out, or give an atlas of your own with --atlas."
            )
        thresholds = np.full(len(self.reporters), default)
        if own is not None:
            given = read_named_numbers(own, "threshold")
            given.refuse(given.values == 0, "is not a threshold. Give an intensity above 0.")
            found = positions(given.rows, self.reporters)
            given.refuse(
                found[:, None] < 0, "is for a reporter that the atlas lacks. Check the name."
            )
            thresholds[found] = given.values[:, 0]
        return thresholds


def read_atlas(
    source: Source | str | DataFrame, lineage: Source | str | DataFrame | None = None
) -> Atlas:
    """An atlas on the given lineage, on the built-in one if its cells are a worm's, or on none."""
    imaged = read_intensities(source_of(source))
    tree = lineage_for(imaged.rows, lineage)
    if tree is None and lineage is None and lineage_for(imaged.columns, None):
        raise imaged.source.error(_TRANSPOSED)
    return atlas_of(imaged, tree)


def atlas_for_gates(imaged: Source | None, lineage: Source | None) -> Atlas:
    """The atlas that decides which cells there are: the user's, or else the worm's.

    On another lineage it has no reporters, and the cells are the tips of a tree without times.
    """
    if imaged and not is_none(imaged):
        return read_atlas(imaged, lineage)
    tree = lineage_for(sulston_tree().names, lineage)
    if tree is None:
        raise InputError("With --lineage none, give the cells through --atlas or --sort-matrix.")
    counted = tree.is_terminal | is_worm(tree.names) | np.isfinite(tree.division).any()
    cells = [tree.names[node] for node in np.flatnonzero(counted)]
    limits.CELLS.check(len(cells), "The lineage")
    return _built_in(cells, tree) if is_worm(cells) and not imaged else _blank(cells, tree)


def atlas_for_cells(imaged: Source | None, tree: Tree | None, cells: Sequence[str]) -> Atlas:
    """The atlas of a sort matrix's cells. The worm's serves if it has much to say of them."""
    if imaged and not is_none(imaged):
        return atlas_of(read_intensities(imaged), tree, cells)
    if tree and not imaged and is_worm(cells):
        atlas = _built_in(cells, tree)
        if (np.ptp(atlas.intensity, axis=0) > 0).sum() >= _FEWEST_USEFUL:
            return atlas
    return _blank(cells, tree)


def with_reporter_cells(
    atlas: Atlas, table: Source | None, threshold: float, condition: str = ""
) -> Atlas:
    """The atlas with the reporters of a table, which replace its own of the same genes."""
    stated = read_reporter_cells(table, atlas.anatomy, condition) if table else {}
    if not stated:
        return atlas
    limits.REPORTERS.check(len(stated), "The table of reporters")
    replaced = {reporter_position(name, atlas.reporters) for name in stated}
    kept = [at for at in range(len(atlas.reporters)) if at not in replaced]
    cells = np.column_stack(list(stated.values()))
    return replace(
        atlas,
        reporters=(*(atlas.reporters[at] for at in kept), *stated),
        intensity=np.hstack([atlas.intensity[:, kept], _BRIGHT * threshold * cells]),
        traced=np.hstack([atlas.traced[:, kept], np.ones_like(cells)]),
        stated=frozenset(stated),
    )


def _built_in(cells: Sequence[str], tree: Tree) -> Atlas:
    """Cells that a user's lineage adds to the embryo's follow their ancestors."""
    calls, worm = worm_calls(), sulston_tree()
    rows, kept = positions(tree.names, worm.names)[:, None], positions(cells, tree.names)
    intensity = intensity_of_calls(calls.on, calls.traced, worm)[rows[:, 0]]
    filled = fill_from_ancestors(np.where(rows < 0, np.nan, intensity), tree)
    traced = calls.traced[rows[:, 0]] & (rows >= 0)
    return Atlas(_BUILT_IN, tuple(cells), calls.reporters, filled[kept], traced[kept], tree, [])


def _blank(cells: Sequence[str], tree: Tree | None) -> Atlas:
    nothing = np.empty((len(cells), 0))
    return Atlas(Source("the lineage"), tuple(cells), (), nothing, nothing > 0, tree, [])


def read_intensities(source: Source) -> Matrix:
    """Columns of text alone, such as the cells' fates, are not reporters."""
    table = read_table(source, limit=limits.TREE_NODES).led_by("cell")
    limits.REPORTERS.check(len(table.header) - 1, f"{source.label}, unless it is transposed,")
    return matrix_of(table, [at for at in range(1, len(table.header)) if not table.is_text(at)])


def atlas_of(imaged: Matrix, tree: Tree | None, cells: Sequence[str] | None = None) -> Atlas:
    """Fill an atlas over the whole tree, then keep `cells` if they are given."""
    source = imaged.source
    names = tree.names if tree else tuple(cells or imaged.rows)
    found = positions(imaged.rows, names)
    known = found >= 0
    if (positions(imaged.columns, names) >= 0).sum() > known.sum():
        raise source.error(_TRANSPOSED)
    if not known.any():
        raise source.error(
            f"none of its cells ({listed(imaged.rows, 3)}) is among {listed(names, 3)}. Use the "
            "same names as the lineage and the sort matrix."
        )
    if twice := repeated([names[node] for node in found[known]]):
        raise source.error(f"{listed(twice)} is there in two spellings. Keep one row.")
    limits.CELLS.check(known.sum(), source.label)
    limits.REPORTERS.check(len(imaged.columns), source.label)
    notes = []
    if not known.all():
        strangers = listed(np.array(imaged.rows)[~known], 10)
        where = "lineage" if tree else "sort matrix"
        notes.append(f"{source.label}: not in the {where}, and left out: {strangers}.")
    order = np.argsort(imaged.columns)
    intensity = np.full((len(names), len(order)), np.nan)
    intensity[found[known]] = imaged.values[np.ix_(known, order)]
    if cells is None and tree is not None:
        cells = _sorted_cells(tree, found[known])
        limits.CELLS.check(len(cells), source.label)
    cells = tuple(cells or names)
    kept = positions(cells, names)
    reporters = tuple(imaged.columns[column] for column in order)
    filled = fill_from_ancestors(intensity, tree)[kept]
    return Atlas(source, cells, reporters, filled, ~np.isnan(intensity[kept]), tree, notes)


def _sorted_cells(tree: Tree, imaged: Ints) -> list[str]:
    root = tree.position[tree.spanning(imaged).names[0]]
    nodes = np.arange(root, tree.stop[root])
    if tree.is_terminal[imaged].all():
        nodes = nodes[tree.is_terminal[nodes]]
    return [tree.names[node] for node in nodes]

"""What designs and simulations start from: cells, their reporters, and perhaps a sort matrix."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from decon_core.arrays import Floats
from decon_core.design.greedy import Candidates, greedy, row_name
from decon_core.design.pseudoinverse import PseudoinverseCorrelation
from decon_core.errors import listed
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.sulston import sulston_tree
from decon_core.measurement.gates import Gate
from decon_core.simulation.embryo import Embryo, bare_anatomy, numbered
from decon_core.simulation.patterns import large_lineages
from decon_flows.options import AtlasOptions, Chosen, with_tables
from decon_storage import limits
from decon_storage.inputs.atlases import (
    Atlas,
    atlas_for_cells,
    atlas_of,
    read_atlas,
    with_reporter_cells,
)
from decon_storage.inputs.lineages import is_none, lineage_for
from decon_storage.inputs.matrices import Matrix, read_matrix
from decon_storage.inputs.names import positions
from decon_storage.inputs.sort_matrices import read_sort_matrix
from decon_storage.inputs.sources import Source, SourceOf, named_sources

UNSORTED = "all"
_DEFAULT_REPORTERS = 100
_INVENTED = Source("The invented atlas")


def options_and_sources(kind: type[Chosen], given: Mapping[str, Any]) -> tuple[Chosen, SourceOf]:
    """Checked options, of which those that name a table may be DataFrames."""
    options, tables = with_tables(kind, given)
    return options, named_sources(options, tables, {})


@dataclass(frozen=True, eq=False)
class Sort:
    """A sort matrix with its rows' names."""

    names: tuple[str, ...]
    matrix: Floats

    def __len__(self) -> int:
        return len(self.names)

    def first(self, count: int) -> "Sort":
        return Sort(self.names[:count], self.matrix[:count])

    def plus(self, name: str, row: Floats) -> "Sort":
        return Sort((*self.names, name), np.vstack([self.matrix, row]))


@dataclass(frozen=True, eq=False)
class DesignInputs:
    """`given` has the unsorted sample first, then the other rows of the user's sort matrix."""

    anatomy: Anatomy
    atlas: Atlas
    thresholds: Floats
    given: Sort

    @property
    def is_invented(self) -> bool:
        return self.atlas.source is _INVENTED

    def candidates(self) -> Candidates:
        """Every reporter's positive gate."""
        on = self.atlas.on(self.thresholds)
        if not (on >= 0.5).any():
            raise self.atlas.source.error(
                "no cell reaches the threshold for any reporter. Set --threshold to suit the "
                "atlas's scale."
            )
        return Candidates(on, self.atlas.reporters)

    def listed_gates(self, count: int, seed: int) -> Sort:
        """`all` and up to `count` gates: the user's, or else the paper's greedy choice.

        That choice needs lineages. Without any, reporters are taken in order of name.
        """
        sort, candidates = self.given, self.candidates
        if len(sort) > 1:
            return sort.first(count + 1)
        if len(large_lineages(self.anatomy)):
            criterion = PseudoinverseCorrelation(self.anatomy, slice(0, len(self.anatomy)), seed)
            criterion.add(Gate(), sort.matrix[0])
            picks = greedy(criterion, candidates(), sort.matrix, sort.names)
        else:
            picks = zip(*candidates().single(), strict=True)
        for gate, row in islice(picks, count):
            sort = sort.plus(row_name(gate), row)
        return sort

    def gated_on(self, sort: Sort) -> Floats:
        """Reporters × rows: whether the row's name mentions the reporter."""
        uses = np.zeros((len(self.atlas.reporters) + 1, len(sort)), dtype=bool)
        for row, name in enumerate(sort.names):
            for word in (name, name.rstrip("+-"), *(w.strip("(+-)") for w in name.split())):
                uses[positions([word], self.atlas.reporters), row] = True
        return uses[:-1]


def read_design_inputs(
    options: AtlasOptions,
    source_of: SourceOf,
    sort_matrix: Source | None = None,
    cells: int | None = None,
    reporters: int | None = None,
    of_cells: Atlas | None = None,
) -> DesignInputs:
    """`cells` and `reporters` ask for so many invented ones. Cells with no atlas get some too.

    `of_cells` has the cells, if they are known from elsewhere.
    """
    imaged, lineage = source_of("atlas"), source_of("lineage")
    if sort_matrix is not None:
        sort = read_sort_matrix(sort_matrix, lineage)
        atlas = atlas_for_cells(imaged, sort.tree, sort.anatomy.cells)
    elif imaged and not is_none(imaged):
        atlas = read_atlas(imaged, lineage)
    elif of_cells:
        atlas = of_cells
    else:
        tree = None if cells else lineage_for(sulston_tree().names, lineage)
        limits.CELLS.check(cells or len(tree or ()), "The simulation")
        atlas = atlas_for_cells(
            imaged, tree, (tree.names if tree else bare_anatomy(cells or 100).cells)
        )
    anatomy, listed_cells = atlas.anatomy, source_of("reporter_cells")
    if (reporters and atlas.is_built_in) or not (atlas.reporters or listed_cells):
        invented = _invented(anatomy, reporters or _DEFAULT_REPORTERS, options)
        atlas = atlas_of(invented, atlas.tree, anatomy.cells)
    atlas = with_reporter_cells(atlas, listed_cells, options.threshold)
    given = Sort((UNSORTED,), np.ones((1, len(anatomy))))
    if sort_matrix is not None:
        unsorted = (sort.membership == 1).all(axis=1)
        for name, row, whole in zip(sort.fractions, sort.membership, unsorted, strict=True):
            if name == UNSORTED and not whole:
                raise sort.source.error(f"the row {name!r} lacks some cells. Rename it.")
            given = given if whole else given.plus(name, row)
    thresholds = atlas.thresholds(options.threshold, source_of("thresholds"))
    return DesignInputs(anatomy, atlas, thresholds, given)


def read_expression(source: Source, anatomy: Anatomy) -> Matrix:
    """A table of genes by cells, with its columns put in the anatomy's order."""
    table = read_matrix(source)
    found = positions(anatomy.cells, table.columns)
    if (found < 0).any():
        raise source.error(
            f"the header lacks {listed(np.array(anatomy.cells)[found < 0])}. Give a row for each "
            "gene and a column for each cell."
        )
    table = Matrix(source, table.rows, anatomy.cells, table.values[:, found])
    table.refuse(~(table.values >= 0), "is not an expression level. Give 0 or more.")
    return table


def _invented(anatomy: Anatomy, reporters: int, options: AtlasOptions) -> Matrix:
    limits.REPORTERS.check(reporters, "The simulation")
    intensity = Embryo(anatomy, options.seed).reporters(reporters)
    names = numbered("rep", reporters)
    return Matrix(_INVENTED, anatomy.cells, names, intensity)

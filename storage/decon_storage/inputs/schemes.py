"""Which cells each sample holds: from a sort matrix, or from a sample sheet and an atlas."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.errors import InputError, listed
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.tree import Tree
from decon_core.measurement.gates import Gate
from decon_core.measurement.sorting import Sorting, lifetimes, pool_weights, with_unit_mean
from decon_storage.inputs.atlases import (
    Atlas,
    atlas_for_cells,
    atlas_for_gates,
    with_reporter_cells,
)
from decon_storage.inputs.markers import Markers, Regions
from decon_storage.inputs.matrices import read_named_numbers
from decon_storage.inputs.names import positions
from decon_storage.inputs.sheets import Sheet, read_sheet
from decon_storage.inputs.sort_matrices import SortMatrix, read_sort_matrix
from decon_storage.inputs.sources import Source, SourceOf


@dataclass(frozen=True, eq=False)
class SortScheme:
    """Every sample of every condition. `tree` is the whole lineage, not yet cut down.

    `membership` is samples × cells. `atlases` are by condition, and may have no reporters;
    `atlas_gates` is whether they gave the membership. If it `is_estimated`, from a reference, that
    has yet to be done.
    """

    sheet: Sheet
    gates: tuple[str, ...]
    anatomy: Anatomy
    tree: Tree | None
    membership: Floats
    atlases: dict[str, Atlas]
    atlas_gates: bool
    is_estimated: bool = False

    @property
    def notes(self) -> list[str]:
        of_atlases = (note for atlas in self.atlases.values() for note in atlas.notes)
        return self.sheet.notes + list(dict.fromkeys(of_atlases))

    def atlas(self, samples: Ints) -> Atlas | None:
        """The atlas of these samples, which are of one condition."""
        atlas = self.atlases[self.sheet.condition[samples[0]]]
        return atlas if atlas.reporters else None

    @property
    def is_timed(self) -> bool:
        """Whether the lineage says how long its cells live."""
        return self.tree is not None and lifetimes(self.tree) is not None

    def weights(self, given: Floats | None, relative: bool) -> Floats:
        """Samples × cells: how much each cell gives to the unsorted pool."""
        if not (self.is_timed or np.isnan(self.sheet.stages).all()):
            raise self.sheet.source.error(
                "stage_from and stage_to need a lineage with times. Add birth and division "
                "columns to the lineage, or remove the stages."
            )
        weights = pool_weights(self.anatomy.cells, self.tree, self.sheet.stages, given, relative)
        empty = ~(self.membership * weights).any(axis=1)
        if empty.all() or (empty.any() and relative):
            raise self.sheet.source.error(
                f"no cell is in {listed(np.array(self.sheet.samples)[empty])}. Check the gate, the "
                "stage window (in minutes) and the cell weights, or remove the sample."
            )
        return with_unit_mean(weights) if relative else weights

    def stated_weights(self, source: Source) -> Floats:
        given = read_named_numbers(source, "weight", "weights", "cell_weight")
        found = positions(self.anatomy.cells, given.rows)
        if (found < 0).any():
            lacking = listed(np.array(self.anatomy.cells)[found < 0])
            raise source.error(f"there is no weight for {lacking}. Give every cell one.")
        return np.asarray(given.values[found, 0])

    def sorting(self, samples: Ints, cells: Ints, weights: Floats) -> Sorting:
        sheet, chosen = self.sheet, np.ix_(samples, cells)
        return Sorting(
            tuple(sheet.samples[sample] for sample in samples),
            tuple(self.gates[sample] for sample in samples),
            self.membership[chosen],
            weights[chosen],
            sheet.purity[samples],
            sheet.share[samples],
            sheet.batch[samples],
        )

    def filled(self, samples: Ints) -> Floats | None:
        """For each cell, the share of these samples' reporters in which it was not traced."""
        atlas = self.atlas(samples)
        if atlas is None or self.is_estimated or (atlas.is_built_in and not self.atlas_gates):
            return None
        used = {name for sample in samples for name in self.sheet.gates[sample].reporters}
        if not self.atlas_gates:  # the rows of a sort matrix are often named after their gates
            used = {word.rstrip("+-") for name in used for word in name.split()}
        columns = [at for at, name in enumerate(atlas.reporters) if name in used]
        return 1 - atlas.traced[:, columns].mean(axis=1) if columns else None


def read_scheme(source_of: SourceOf, threshold: float) -> SortScheme:
    matrix, samples = source_of("sort_matrix"), source_of("samples")
    if matrix is None and samples is None:
        raise InputError(
            "Say which cells each sample holds: give --samples, a table with the columns sample "
            "and gate (such as elt-2+, E- or all), or --sort-matrix, or a single-cell --reference."
        )
    if matrix is None:
        atlas = atlas_for_gates(source_of("atlas"), source_of("lineage"))
        gating = Gating(atlas, source_of, threshold)
    else:
        sort = read_sort_matrix(matrix, source_of("lineage"))
        atlas = atlas_for_cells(source_of("atlas"), sort.tree, sort.anatomy.cells)
        gating = Gating(atlas, source_of, threshold, sort)
        if samples is None:
            gates = {name: Gate.of(name) for name in sort.fractions}
            return gating.scheme(Sheet.plain(matrix, gates))
    assert samples is not None
    return gating.scheme(read_sheet(samples, gating.markers))


class Gating:
    """Each condition's atlas, and the cells that its gates pass: by it, or by a sort matrix."""

    def __init__(
        self, atlas: Atlas, source_of: SourceOf, threshold: float, sort: SortMatrix | None = None
    ) -> None:
        self._default_atlas, self._source_of, self._sort = atlas, source_of, sort
        self._threshold = threshold
        self._atlases: dict[str, Atlas] = {}
        self._markers: dict[str, Markers] = {}

    def markers(self, condition: str = "", own: Source | None = None) -> Markers:
        if condition not in self._markers:
            atlas = self._default_atlas
            if own is not None:
                atlas = atlas_for_cells(own, atlas.tree, atlas.cells)
            self._atlases[condition] = with_reporter_cells(
                atlas, self._source_of("reporter_cells"), self._threshold, condition
            )
            self._markers[condition] = self._markers_of(self._atlases[condition])
        return self._markers[condition]

    def _markers_of(self, atlas: Atlas) -> Markers:
        regions = Regions(atlas.anatomy)
        if sort := self._sort:
            stated = [name in atlas.stated for name in atlas.reporters]
            on = np.hstack([sort.membership.T, atlas.intensity[:, stated] > 0])
            names = (*sort.fractions, *compress(atlas.reporters, stated))
            return Markers(regions, names, on, "the sort matrix", signless=True)
        on = atlas.on(atlas.thresholds(self._threshold, self._source_of("thresholds")))
        holder = "the built-in atlas (see `decon reporters`)" if atlas.is_built_in else "the atlas"
        return Markers(regions, atlas.reporters, on, holder)

    def scheme(self, sheet: Sheet) -> SortScheme:
        pairs = zip(sheet.condition, sheet.gates, strict=True)
        membership = np.array([self.markers(name).membership(gate) for name, gate in pairs])
        if self._sort is None:
            self._refuse_unlit(sheet)
        gates = tuple(
            gate.terms[0][0]
            if self._sort and len(gate.terms) == 1 and gate.terms[0][1]
            else str(gate)
            for gate in sheet.gates
        )
        default, from_atlas = self._default_atlas, self._sort is None
        return SortScheme(
            sheet, gates, default.anatomy, default.tree, membership, self._atlases, from_atlas
        )

    def _refuse_unlit(self, sheet: Sheet) -> None:
        for condition, atlas in self._atlases.items():
            gates = (g for g, c in zip(sheet.gates, sheet.condition, strict=True) if c == condition)
            used = {name for gate in gates for name in gate.reporters}
            if dark := sorted(used.intersection(self._markers[condition].unlit)):
                raise atlas.source.error(
                    f"no cell comes near the threshold for {listed(dark)}. Set --threshold to suit "
                    "the atlas's scale, or give these reporters their own with --thresholds."
                )

"""Which cells each sample holds: from a sort matrix, or from a sample sheet and an atlas."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.errors import InputError, listed
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.tree import Tree
from decon_core.measurement.atlas import on_off
from decon_core.measurement.gates import Gate
from decon_core.measurement.sorting import Sorting, lifetimes
from decon_storage.inputs.atlases import Atlas, atlas_of, read_atlas, read_intensities
from decon_storage.inputs.matrices import read_named_numbers
from decon_storage.inputs.names import positions
from decon_storage.inputs.sheets import Sheet, read_sheet
from decon_storage.inputs.sort_matrices import read_sort_matrix
from decon_storage.inputs.sources import Source

SourceOf = Callable[[str], Source | None]  # from an option's name


@dataclass(frozen=True, eq=False)
class SortPlan:
    """Every sample of every condition. `tree` is the whole lineage, not yet cut down.

    `membership` is samples × cells. `atlas_gates` is whether the atlas gave it.
    """

    sheet: Sheet
    gates: tuple[str, ...]
    anatomy: Anatomy
    tree: Tree | None
    membership: Floats
    atlas: Atlas | None
    atlas_gates: bool

    @property
    def notes(self) -> list[str]:
        return self.sheet.notes + (self.atlas.notes if self.atlas else [])

    def weights(self, given: Source | None, relative: bool) -> Floats:
        """Samples × cells. Lifetimes count for relative units, and stage windows for all."""
        weights = np.ones(self.membership.shape)
        staged = not np.isnan(self.sheet.stages).all()
        timed = staged or (relative and given is None)
        lived = lifetimes(self.tree, self.sheet.stages) if self.tree and timed else None
        if lived is not None and self.tree:
            nodes = positions(self.anatomy.cells, self.tree.names)
            weights = lived[:, nodes]
            if given is not None or not relative:
                weights = np.minimum(weights / np.asarray(lifetimes(self.tree))[nodes], 1)
        elif staged:
            raise self.sheet.source.error(
                "stage_from and stage_to need a lineage with times. Add birth and division "
                "columns to the lineage, or remove the stages."
            )
        if given is not None:
            weights = weights * self._stated_weights(given)
        empty = ~(self.membership * weights).any(axis=1)
        if empty.all() or (empty.any() and relative):
            raise self.sheet.source.error(
                f"no cell is in {listed(np.array(self.sheet.samples)[empty])}. Check the gate, the "
                "stage window (in minutes) and the cell weights, or remove the sample."
            )
        if relative:
            weights *= (weights > 0).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        return weights

    def _stated_weights(self, source: Source) -> Floats:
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
        if self.atlas is None:
            return None
        used = {name for sample in samples for name in self.sheet.gates[sample].reporters}
        if not self.atlas_gates:  # the rows of a sort matrix are often named after their gates
            used = {word.rstrip("+-") for name in used for word in name.split()}
        columns = [at for at, name in enumerate(self.atlas.reporters) if name in used]
        return 1 - self.atlas.traced[:, columns].mean(axis=1) if columns else None


def read_plan(source_of: SourceOf, threshold: float) -> SortPlan:
    matrix, samples, imaged = map(source_of, ("sort_matrix", "samples", "atlas"))
    if matrix is None:
        if samples is None or imaged is None:
            raise InputError(
                "Say which cells each sample holds: give --sort-matrix, or --samples and --atlas."
            )
        atlas = read_atlas(imaged, source_of("lineage"))
        sheet = read_sheet(samples, atlas.reporters)
        return gated_plan(sheet, atlas, atlas.thresholds(threshold, source_of("thresholds")))
    sort = read_sort_matrix(matrix, source_of("lineage"))
    if samples is None:
        sheet = Sheet.plain(matrix, {name: Gate.of(name) for name in sort.fractions})
        membership = sort.membership
    else:
        sheet = read_sheet(samples, sort.fractions, rows=True)
        membership = np.array(
            [g.membership(sort.membership.T, sort.fractions) for g in sheet.gates]
        )
    gates = tuple(
        gate.terms[0][0] if len(gate.terms) == 1 and gate.terms[0][1] else str(gate)
        for gate in sheet.gates
    )
    cells = sort.anatomy.cells
    known = atlas_of(read_intensities(imaged), sort.tree, cells) if imaged else None
    return SortPlan(sheet, gates, sort.anatomy, sort.tree, membership, known, False)


def gated_plan(sheet: Sheet, atlas: Atlas, thresholds: Floats) -> SortPlan:
    on = on_off(atlas.intensity, thresholds)
    used = {name for gate in sheet.gates for name in gate.reporters}
    if dark := sorted(used.intersection(atlas.unlit(thresholds))):
        raise atlas.source.error(
            f"no cell comes near the threshold for {listed(dark)}. Set --threshold to suit the "
            "atlas's scale, or give these reporters their own with --thresholds."
        )
    membership = np.array([gate.membership(on, atlas.reporters) for gate in sheet.gates])
    anatomy, gates = Anatomy.of(atlas.cells, atlas.tree), tuple(map(str, sheet.gates))
    return SortPlan(sheet, gates, anatomy, atlas.tree, membership, atlas, True)

"""The samples and cells of an experiment whose make-up is to be estimated from a reference."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from decon_core.errors import InputError, listed
from decon_core.measurement.gates import Gate
from decon_storage import limits
from decon_storage.inputs.atlases import atlas_for_gates
from decon_storage.inputs.lineages import is_none
from decon_storage.inputs.markers import Markers
from decon_storage.inputs.names import one_spelling
from decon_storage.inputs.options import InputOptions
from decon_storage.inputs.panels import read_panel
from decon_storage.inputs.reference_types import cells_of_types
from decon_storage.inputs.references import Reference
from decon_storage.inputs.schemes import Gating, SortScheme
from decon_storage.inputs.sheets import Sheet, read_sheet
from decon_storage.inputs.sources import Source, SourceOf

_SAY_WHICH_CELLS = ("sort_matrix", "reporter_cells", "thresholds")


def ungated_sheet(
    options: InputOptions, source_of: SourceOf, data: list[Source], always: bool
) -> Sheet | None:
    """The samples, if no input says which cells they hold, or `always`.

    Gates are then mere labels, which tell the replicates.
    """
    samples, atlas = source_of("samples"), source_of("atlas")
    if any(map(source_of, _SAY_WHICH_CELLS)) or (atlas and not is_none(atlas)):
        return None
    if samples is None:
        names = read_panel(data, options.units or "", options.strand).with_genes_in("rows").samples
        limits.SAMPLES.check(len(names), f"{data[0].label}, unless it is transposed,")
        return Sheet.plain(data[0], {name: Gate.of(name) for name in names})
    own_atlases: list[Source | None] = []
    sheet = read_sheet(samples, lambda _, own: own_atlases.append(own), needs_gates=False)
    if not always and any(own_atlases):
        return None
    if not always and (markers := _built_in_markers(options, source_of)):
        labels = dict.fromkeys(gate.reporters[0] for gate in sheet.gates)
        if not (unknown := [label for label in labels if not _knows(markers, label)]):
            return None
        sheet.notes.append(
            f"{samples.label}: no atlas or lineage says which cells are in {listed(unknown)}."
        )
    return _as_labelled(sheet)


def _built_in_markers(options: InputOptions, source_of: SourceOf) -> Markers | None:
    if (lineage := source_of("lineage")) and is_none(lineage):
        return None
    atlas = atlas_for_gates(source_of("atlas"), lineage)
    return Gating(atlas, source_of, options.threshold).markers()


def _knows(markers: Markers, text: str) -> bool:
    with suppress(InputError):
        return markers.gate(text) is not None
    return False


def _as_labelled(sheet: Sheet) -> Sheet:
    """One label for each set of replicates. The estimate holds what purity and stages would."""
    labels = []
    for gate, (start, stop) in zip(sheet.gates, sheet.stages, strict=True):
        label = gate.reporters[0]
        with suppress(InputError):
            label = str(Gate.parse(label))
        window = f" from {start:g}" * bool(np.isfinite(start)) + f" to {stop:g}" * bool(
            np.isfinite(stop)
        )
        labels.append(label + window)
    plain = Sheet.plain(
        sheet.source, dict(zip(sheet.samples, map(Gate.of, one_spelling(labels)), strict=True))
    )
    if (sheet.purity < 1).any() or np.isfinite(sheet.share).any():
        sheet.notes.append(
            f"{sheet.source.label}: purity and share are not used, since the make-up is estimated."
        )
    return replace(plain, batch=sheet.batch, condition=sheet.condition, notes=sheet.notes)


def scheme_of_types(
    sheet: Sheet, reference: Reference, listed_cells: Mapping[str, int], source_of: SourceOf
) -> SortScheme:
    """Every cell is in every sample, until the estimate says otherwise."""
    atlas = cells_of_types(reference, listed_cells, source_of)
    return SortScheme(
        sheet,
        tuple(gate.reporters[0] for gate in sheet.gates),
        atlas.anatomy,
        atlas.tree,
        np.ones((len(sheet.samples), len(atlas.cells))),
        dict.fromkeys(sheet.condition, atlas),
        atlas_gates=False,
        is_estimated=True,
    )

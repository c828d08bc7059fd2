"""`decon.sort_matrix`: which cells each gate passes, from imaged intensities."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pandas import DataFrame, Index

from decon.api.arguments import Location
from decon.api.keywords import takes
from decon_core.arrays import Floats
from decon_core.errors import InputError, listed
from decon_core.lineage.sulston import sulston_tree
from decon_core.measurement.gates import Gate
from decon_core.measurement.sorting import with_purity
from decon_flows.options import with_tables
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.tables import TABLE_FORMATS, write_table
from decon_storage.files import expand, shown
from decon_storage.inputs.atlases import Atlas, atlas_for_gates, atlas_of
from decon_storage.inputs.imaging import read_imaging
from decon_storage.inputs.lineages import lineage_for
from decon_storage.inputs.options import SortMatrixOptions
from decon_storage.inputs.plans import Gating, SortPlan, SourceOf
from decon_storage.inputs.sheets import Sheet, read_sheet
from decon_storage.inputs.sources import Source, named_sources

logger = logging.getLogger("decon")

_FORMATS = [kind for kind in TABLE_FORMATS if kind != "parquet"]  # those that decon run reads


@takes(SortMatrixOptions)
def sort_matrix(imaging: Location | Sequence[Location] = (), **options: Any) -> DataFrame:
    """Fractions × cells, with untraced cells filled in from their ancestors.

    The result's `attrs["filled"]` gives, for each cell, the share of the gates' reporters in
    which it was not traced.

    Parameters
    ----------
    imaging
        Paths or globs of StarryNite or AceTree CD and CA files. Or give `atlas`.
    """
    chosen, tables = with_tables(SortMatrixOptions, options)
    source_of = named_sources(chosen, tables, {})
    patterns = [imaging] if isinstance(imaging, str | os.PathLike) else imaging
    outputs = Outputs(chosen, patterns)
    out, atlas_out = (outputs.file(name, _FORMATS) for name in (chosen.out, chosen.atlas_out))
    atlas = _atlas([os.fspath(pattern) for pattern in patterns], source_of)
    gating = Gating(atlas, source_of, chosen.threshold)
    sheet = _sheet(gating, atlas.source, chosen.gate, source_of("samples"))
    plan = gating.plan(sheet)
    for note in plan.notes:
        logger.warning("%s", note)
    cells = Index(atlas.cells, name="cell")
    rows = _with_purity(plan, per_cell=chosen.purity_of == "cell")
    matrix = DataFrame(rows, Index(sheet.samples, name="fraction"), list(cells))
    traced = DataFrame(np.where(atlas.traced, atlas.intensity, np.nan), cells, atlas.reporters)
    if out:
        write_table(matrix.reset_index(), out)
    if atlas_out:
        write_table(traced.dropna(how="all").reset_index(), atlas_out)
    filled = plan.filled(np.arange(len(matrix)))
    matrix.attrs["filled"] = (
        {} if filled is None else dict(zip(cells, filled.tolist(), strict=True))
    )
    return matrix


def _atlas(patterns: list[str], source_of: SourceOf) -> Atlas:
    table = source_of("atlas")
    if patterns and table:
        raise InputError("Give either --atlas, or the CD or CA files of imaged embryos.")
    if not patterns:
        return atlas_for_gates(table, source_of("lineage"))
    files = [Source(location) for location in expand(patterns)]
    if not files:
        raise InputError(f"No file matches {listed(map(shown, patterns))}. Check the pattern.")
    imaged = read_imaging(files, source_of("reporters"))
    lineage = source_of("lineage")
    return atlas_of(imaged, lineage_for(imaged.rows, lineage) if lineage else sulston_tree())


def _sheet(gating: Gating, atlas: Source, texts: Sequence[str], samples: Source | None) -> Sheet:
    if samples and texts:
        raise InputError("Give either --samples or --gate.")
    if samples:
        return read_sheet(samples, gating.markers)
    markers, gates = gating.markers(), {}
    for text in texts:
        try:
            gates[text] = markers.gate(text)
        except InputError as error:
            raise InputError(f"--gate {text!r} {error}") from None
    if gates:
        return Sheet.plain(atlas, gates)
    dark = markers.unlit
    if len(dark) == len(markers.names):
        dark = []  # the scale is wrong, which the plan reports
    gates = {"all": Gate()} | {name: Gate.of(name) for name in markers.names if name not in dark}
    notes = [f"No row for {listed(dark, 10)}: no cell comes near the threshold."] if dark else []
    return replace(Sheet.plain(atlas, gates), notes=notes)


def _with_purity(plan: SortPlan, per_cell: bool) -> Floats:
    """Rows are scaled into [0, 1], which changes nothing for counts, CPM and TPM."""
    if not (np.isnan(plan.sheet.stages).all() and np.isnan(plan.sheet.share).all()):
        logger.warning("A sort matrix holds no stages or shares. Give the sheet to decon run.")
    if (plan.sheet.purity == 1).all():
        return plan.membership
    weights = plan.weights(None, relative=True)
    rows = with_purity(plan.membership, weights, plan.sheet.purity, per_cell)
    return rows / np.maximum(rows.max(axis=1, keepdims=True), 1)

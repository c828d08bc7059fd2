"""`decon.sort_matrix`: which cells each gate passes, from imaged intensities or a reference."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pandas import DataFrame, Index, concat

from decon.api.arguments import Location, Table
from decon.api.keywords import takes
from decon_core.arrays import Floats
from decon_core.errors import InputError, listed
from decon_core.lineage.sulston import sulston_tree
from decon_core.measurement.gates import Gate
from decon_core.measurement.sorting import with_purity
from decon_flows.fractions.experiment import read_experiment
from decon_flows.options import with_tables
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.tables import TABLE_FORMATS, write_table
from decon_storage.files import expand, shown
from decon_storage.inputs.atlases import Atlas, atlas_for_gates, atlas_of
from decon_storage.inputs.imaging import read_imaging
from decon_storage.inputs.lineages import lineage_for
from decon_storage.inputs.options import InputOptions, SortMatrixOptions
from decon_storage.inputs.reference_types import has_reference
from decon_storage.inputs.schemes import Gating, SortScheme
from decon_storage.inputs.sheets import Sheet, read_sheet
from decon_storage.inputs.sources import Source, SourceOf, is_table, named_sources

logger = logging.getLogger("decon")

_FORMATS = [kind for kind in TABLE_FORMATS if kind != "parquet"]  # those that decon run reads
_OF_IMAGING = ("atlas", "atlas_out", "gate", "reporters", "reporter_cells", "thresholds")


@takes(SortMatrixOptions)
def sort_matrix(imaging: Table | Sequence[Location] = (), **options: Any) -> DataFrame:
    """Fractions × cells, with untraced cells filled in from their ancestors.

    The result's `attrs["filled"]` gives, for each cell, the share of the gates' reporters in
    which it was not traced. With a reference, each sample's make-up is estimated from its
    expression.

    Parameters
    ----------
    imaging
        Paths or globs of StarryNite or AceTree CD and CA files. Or give `atlas`. With a
        reference, the expression data.
    """
    chosen, tables = with_tables(SortMatrixOptions, options)
    if has_reference(chosen):
        return _estimated(imaging, chosen, tables)
    if is_table(imaging) or chosen.units:
        raise InputError("Expression data and --units need --reference or --single-cells.")
    source_of = named_sources(chosen, tables, {})
    patterns = [imaging] if isinstance(imaging, str | os.PathLike) else list(imaging)
    outputs = Outputs(chosen, patterns)
    out, atlas_out = (outputs.file(name, _FORMATS) for name in (chosen.out, chosen.atlas_out))
    atlas = _atlas([os.fspath(pattern) for pattern in patterns], source_of)
    gating = Gating(atlas, source_of, chosen.threshold)
    sheet = _sheet(gating, atlas.source, chosen.gate, source_of("samples"))
    scheme = gating.scheme(sheet)
    for note in scheme.notes:
        logger.warning("%s", note)
    cells = Index(atlas.cells, name="cell")
    rows = _with_purity(scheme, per_cell=chosen.purity_of == "cell")
    matrix = DataFrame(rows, Index(sheet.samples, name="fraction"), list(cells))
    traced = DataFrame(np.where(atlas.traced, atlas.intensity, np.nan), cells, atlas.reporters)
    if out:
        write_table(matrix.reset_index(), out)
    if atlas_out:
        write_table(traced.dropna(how="all").reset_index(), atlas_out)
    filled = scheme.filled(np.arange(len(matrix)))
    matrix.attrs["filled"] = (
        {} if filled is None else dict(zip(cells, filled.tolist(), strict=True))
    )
    return matrix


def _estimated(data: Any, chosen: SortMatrixOptions, tables: dict[str, Any]) -> DataFrame:
    given = chosen.model_dump(exclude_defaults=True) | tables
    if strays := [name for name in _OF_IMAGING if name in given]:
        flag = strays[0].replace("_", "-")
        raise InputError(f"With a reference the make-up is estimated, so leave out --{flag}.")
    out = Outputs(chosen, data).file(given.pop("out", None), _FORMATS)
    experiment = read_experiment(*with_tables(InputOptions, given | {"fractions": data}), True)
    rows = []
    for condition, calibration in experiment.calibrations.items():
        sorting, cells = calibration.sorting, calibration.problem.design.anatomy.cells
        rows.append(DataFrame(sorting.membership, list(sorting.samples), list(cells)))
        experiment.notes.extend(experiment.quality(condition)["warnings"])
    for note in experiment.notes:
        logger.warning("%s", note)
    matrix = concat(rows).rename_axis("fraction")
    if out:
        write_table(matrix.reset_index(), out)
    matrix.attrs["filled"] = {}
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
        dark = []  # the scale is wrong, which the scheme reports
    gates = {"all": Gate()} | {name: Gate.of(name) for name in markers.names if name not in dark}
    notes = [f"No row for {listed(dark, 10)}: no cell comes near the threshold."] if dark else []
    return replace(Sheet.plain(atlas, gates), notes=notes)


def _with_purity(scheme: SortScheme, per_cell: bool) -> Floats:
    """Rows are scaled into [0, 1], which changes nothing for counts, CPM and TPM."""
    if not (np.isnan(scheme.sheet.stages).all() and np.isnan(scheme.sheet.share).all()):
        logger.warning("A sort matrix holds no stages or shares. Give the sheet to decon run.")
    if (scheme.sheet.purity == 1).all():
        return scheme.membership
    weights = scheme.weights(None, relative=True)
    rows = with_purity(scheme.membership, weights, scheme.sheet.purity, per_cell)
    return rows / np.maximum(rows.max(axis=1, keepdims=True), 1)

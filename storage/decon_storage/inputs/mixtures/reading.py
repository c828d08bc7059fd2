"""The inputs of `decon mixtures`, checked, turned the right way round and made linear."""

import re
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from pandas import DataFrame, Series
from scipy import sparse

from decon_core.arrays import Floats
from decon_core.errors import InputError, listed, suggestion
from decon_storage import limits
from decon_storage.inputs.h5ad import read_h5ad
from decon_storage.inputs.mixtures.labels import Labels, cell_column, read_labels
from decon_storage.inputs.mixtures.options import SEQUENCED, ReadingOptions
from decon_storage.inputs.mixtures.panels import Panel, settled_alone, settled_together
from decon_storage.inputs.mixtures.qpcr import HOUSEKEEPING, normalised, read_ct
from decon_storage.inputs.names import positions, repeated
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import Table, frame_table, read_table

Given: TypeAlias = str | DataFrame

_SPIKE_IN = re.compile(r"ERCC[-_.]\d{5}", re.IGNORECASE)
_LARGEST_LOG2 = 64
_LARGEST_LOGGED_COUNT = 25


@dataclass(frozen=True, eq=False)
class Expression:
    """Linear values, and if they were Ct, their dCt and each sample's mean housekeeping Ct."""

    panel: Panel
    dct: DataFrame | None = None
    housekeeping: Series | None = None

    @property
    def failed(self) -> list[str]:
        """The samples left out of the panel because a housekeeping gene failed."""
        level = self.housekeeping
        return [] if level is None else list(level.index[level.isna()])


@dataclass(frozen=True, eq=False)
class Inputs:
    cells: Expression
    mixtures: Expression | None
    labels: Labels | None
    hashes: dict[str, str]


def read_inputs(
    mixtures: Given | None, single_cells: Given, labels: Given | None, options: ReadingOptions
) -> Inputs:
    """Housekeeping genes, labelled cells and shared genes show, in that order, how tables lie."""
    if not (options.cell_units if mixtures is None else options.units):
        raise InputError("Say what the values are: --units ct, linear, log2, counts, cpm or tpm.")
    if "ct" not in (options.units, options.cell_units) and (
        options.housekeeping or options.undetected is not None
    ):
        raise InputError("--housekeeping and --undetected are for Ct values. Check --units.")
    hashes: dict[str, str] = {}
    cells, annotations = _read(
        Source(single_cells, "single_cells", hashes),
        options.cell_units,
        options,
        options.genes_in if mixtures is None else None,
    )
    table = None
    if labels is not None:
        table = read_table(Source(labels, "labels", hashes))
    elif options.label_column:
        table = _annotated(cells, annotations, options.label_column)
    if table is not None:
        table, naming = cell_column(table, cells)
        cells = cells.settled_by(table.text(naming), "samples")

    mixed = None
    if mixtures is None:
        cells = settled_alone(cells)
    else:
        units = options.units or ""
        panel, _ = _read(Source(mixtures, "mixtures", hashes), units, options, options.genes_in)
        panel, cells = settled_together(panel, cells)
        limits.MEASUREMENTS.check(len(panel.samples) * len(panel.genes), panel.source.label)
        if sparse.issparse(panel.values):
            panel = replace(panel, values=panel.values.toarray())
        mixed = _linear(replace(panel, values=panel.values.astype(float)), units, options)
        mixed = replace(mixed, panel=_without_spike_ins(mixed.panel))
    single = _linear(cells, options.cell_units, options)
    _clear_spike_ins(single.panel)
    if table is None:
        return Inputs(single, mixed, None, hashes)
    return Inputs(
        single, mixed, read_labels(table, naming, single.panel, options.label_column), hashes
    )


def _read(
    source: Source, units: str, options: ReadingOptions, genes_in: str | None
) -> tuple[Panel, DataFrame | None]:
    """The values as they stand, and an h5ad file's annotations of its cells."""
    if source.has_suffix(".h5ad"):
        return _read_h5ad(source, units)
    if units == "ct":
        panel = read_ct(source, options.undetected).with_genes_in(genes_in)
        return panel.settled_by([*(options.housekeeping_genes or HOUSEKEEPING)], "genes"), None
    table = read_table(source)
    table.check_whole()
    return Panel.of_table(table).with_genes_in(genes_in), None


def _read_h5ad(source: Source, units: str) -> tuple[Panel, DataFrame]:
    if units == "ct":
        raise source.error("Ct values are read from tables. Save them as CSV.")
    file = read_h5ad(source, layer=units)
    if twice := repeated(file.observations) or repeated(file.genes):
        raise source.error(
            f"duplicate names: {listed(twice)}. Call obs_names_make_unique and "
            "var_names_make_unique before writing it."
        )
    values = sparse.csr_array(file.values) if sparse.issparse(file.values) else file.values
    if units == "log2":
        values = values.astype(np.result_type(values.dtype, np.float32), copy=False)
    panel = Panel(source, file.observations, file.genes, values)
    if not np.isfinite((np.sum if sparse.issparse(values) else np.nanmax)(_stored(panel))):
        raise source.error("some values are not finite numbers. Correct them.")
    return panel, file.annotations


def _annotated(cells: Panel, annotations: DataFrame | None, heading: str) -> Table:
    if annotations is None:
        raise InputError("--label-column names a column of --labels. Give that table too.")
    headings = list(map(str, annotations.columns))
    if (column := positions([heading], headings)[0]) < 0:
        raise cells.source.error(
            f"obs has no column {heading!r}.{suggestion(heading, headings)} It has "
            f"{listed(headings, 30) or 'none'}."
        )
    frame = DataFrame({heading: annotations.iloc[:, column].to_numpy(object)}, list(cells.samples))
    return frame_table(cells.source, frame)


def _linear(panel: Panel, units: str, options: ReadingOptions) -> Expression:
    limits.GENES.check(len(panel.genes), panel.source.label)
    if units == "ct":
        panel, level = normalised(panel, options.housekeeping_genes)
        dct = DataFrame(panel.values, list(panel.samples), list(panel.genes))
        panel = replace(panel, values=np.exp2(panel.values))
        return Expression(panel, dct.replace(-np.inf, np.nan), level)

    stored = _stored(panel)
    most = np.fmax.reduce(stored, None, initial=0)
    if most == 0 and units != "log2":
        raise panel.source.error("no value is above 0. Check the file and the units.")
    least = np.fmin.reduce(stored, None, initial=most)
    if units == "log2":
        if most > _LARGEST_LOG2:
            raise panel.source.error(f"{most:g} is too large for a log2 value. Check the units.")
        np.exp2(stored, out=stored)
        if least == 0 or sparse.issparse(panel.values):  # only log2(1 + x) stops at exactly 0
            stored -= 1
            least = 2**least - 1
        else:
            return Expression(panel)
    if least < 0:
        raise panel.source.error(
            f"{units} values cannot be negative here, yet {_place_of_least(panel)} is. "
            "Give values that were not scaled or centred; dCt values are log2."
        )
    sample = stored.flat[:100_000]
    if units in SEQUENCED and most < _LARGEST_LOGGED_COUNT and (sample % 1 > 0).any():
        raise panel.source.error(
            f"these look like logarithms, not {units}: they have decimals, and the largest is "
            f"{most:.3g}. Give the raw counts, or check the units."
        )
    return Expression(panel)


def _stored(panel: Panel) -> Floats:
    return panel.values.data if sparse.issparse(panel.values) else panel.values


def _place_of_least(panel: Panel) -> str:
    values = panel.values
    at = values.argmin() if sparse.issparse(values) else np.nanargmin(values)
    sample, gene = np.unravel_index(at, values.shape)
    return f"{panel.genes[gene]!r} in {panel.samples[sample]!r}"


def _spike_ins(panel: Panel) -> np.ndarray:
    return np.array([bool(_SPIKE_IN.fullmatch(gene)) for gene in panel.genes])


def _without_spike_ins(panel: Panel) -> Panel:
    kept = ~_spike_ins(panel)
    genes = tuple(np.array(panel.genes, object)[kept])
    return replace(panel, genes=genes, values=np.ascontiguousarray(panel.values[:, kept]))


def _clear_spike_ins(panel: Panel) -> None:
    """Set them to 0, since dropping them would copy every cell."""
    if (spikes := _spike_ins(panel)).any():
        if sparse.issparse(panel.values):
            panel.values.data[spikes[panel.values.indices]] = 0
        else:
            panel.values[:, spikes] = 0

"""The inputs of `decon mixtures`, checked, turned the right way round and made linear."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pandas import DataFrame, Series
from scipy import sparse

from decon_core.errors import InputError, listed
from decon_core.measurement.libraries import spike_ins
from decon_storage.inputs.datafiles import dense
from decon_storage.inputs.labels import Labels, LabelTable, are_named_as_types, labelled_by_name
from decon_storage.inputs.mixtures.options import ReadingOptions
from decon_storage.inputs.mixtures.qpcr import HOUSEKEEPING, normalised, read_ct
from decon_storage.inputs.panels import Panel, checked, read_panel
from decon_storage.inputs.shared_genes import settled_alone, settled_together
from decon_storage.inputs.sources import Given, Source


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
    """A reference's columns are `cells` too, with `labels` from their names."""

    cells: Expression
    mixtures: Expression | None
    labels: Labels | None
    hashes: dict[str, str]


def read_inputs(
    mixtures: Given | Sequence[str] | None,
    single_cells: Given | None,
    labels: Given | None,
    options: ReadingOptions,
    reference: Given | None = None,
    transcript_genes: Given | None = None,
) -> Inputs:
    """Housekeeping genes, labelled cells and shared genes show, in that order, how tables lie."""
    _check_units(options, mixtures is not None)
    hashes: dict[str, str] = {}
    given, name = (single_cells, "single_cells") if reference is None else (reference, "reference")
    cells = _read([Source(given, name, hashes)], options.cell_units, options)
    cells = cells.with_genes_in(options.genes_in if mixtures is None else None)
    cells = _by_housekeeping(cells, options.cell_units, options)
    label_source = None if labels is None else Source(labels, "labels", hashes)
    if table := LabelTable.find(cells, label_source, options.label_column):
        cells = table.settle(cells)
    elif options.donor_column:
        raise InputError("--donor-column needs --labels, or --label-column for an h5ad file.")

    mixed = None
    if mixtures is None:
        cells = settled_alone(cells)
    else:
        genes = options.transcript_genes if transcript_genes is None else transcript_genes
        panel, cells = settled_together(_read_mixtures(mixtures, genes, hashes, options), cells)
        panel = replace(panel, values=dense(panel.matrix).values.T)
        mixed = _linear(panel, options.units or "", "--units", options)
        mixed = replace(mixed, panel=_without_spike_ins(mixed.panel))

    may_be_types = not options.types and are_named_as_types(cells.samples)
    by_name = table is None and (reference is not None or may_be_types)
    flag = "--single-cell-units" if reference is None else "--reference-units"
    cells, types = labelled_by_name(cells) if by_name else (cells, None)
    single = _linear(cells, options.cell_units, flag, options)
    _clear_spike_ins(single.panel)
    if table:
        types = table.labels(single.panel, options.label_column, options.donor_column)
    elif types and single.housekeeping is not None:
        kept = np.isin(cells.samples, single.panel.samples)
        types = replace(types, of_cell=types.of_cell[kept])
    return Inputs(single, mixed, types, hashes)


def _check_units(options: ReadingOptions, has_mixtures: bool) -> None:
    if not (options.units if has_mixtures else options.cell_units):
        raise InputError(
            "Say what the values are: --units counts, cpm, tpm, linear, log2, log1p or ct."
        )
    if "ct" not in (options.units, options.cell_units) and (
        options.housekeeping or options.undetected is not None
    ):
        raise InputError("--housekeeping and --undetected are for Ct values. Check --units.")


def _read_mixtures(
    given: Given | Sequence[str],
    genes: Given | None,
    hashes: dict[str, str],
    options: ReadingOptions,
) -> Panel:
    several = given if isinstance(given, list | tuple) else [given]
    sources = [Source(each, "mixtures", hashes) for each in several]
    units = options.units or ""
    panel = _read(
        sources,
        units,
        options,
        None if genes is None else Source(genes, "transcript_genes", hashes),
    )
    return _by_housekeeping(panel.with_genes_in(options.genes_in), units, options)


def _read(
    sources: list[Source], units: str, options: ReadingOptions, transcripts: Source | None = None
) -> Panel:
    if units != "ct":
        return read_panel(sources, units, options.strand, transcripts)
    if len(sources) > 1 or sources[0].has_suffix(".h5ad"):
        raise sources[-1].error("Ct values are read from one table. Save them together as CSV.")
    return read_ct(sources[0], options.undetected)


def _by_housekeeping(panel: Panel, units: str, options: ReadingOptions) -> Panel:
    genes = options.housekeeping_genes or HOUSEKEEPING
    return panel.settled_by(genes, "genes") if units == "ct" else panel


def _linear(panel: Panel, units: str, flag: str, options: ReadingOptions) -> Expression:
    panel = checked(panel, units, flag)
    if units != "ct":
        return Expression(panel)
    panel, level = normalised(panel, options.housekeeping_genes)
    dct = DataFrame(panel.values, list(panel.samples), list(panel.genes))
    panel = replace(panel, values=np.exp2(panel.values))
    return Expression(panel, dct.replace(-np.inf, np.nan), level)


def _without_spike_ins(panel: Panel) -> Panel:
    spikes, genes = spike_ins(panel.genes), np.array(panel.genes, object)
    if spikes.any():
        panel = panel.warned(f"spike-ins were left out: {listed(genes[spikes], 3)}.")
    values = panel.values.compress(~spikes, axis=1)
    return replace(panel, genes=tuple(genes[~spikes]), values=values, aliases={})


def _clear_spike_ins(panel: Panel) -> None:
    """Set them to 0, since dropping them would copy every cell."""
    if (spikes := spike_ins(panel.genes)).any():
        if sparse.issparse(panel.values):
            panel.values.data[spikes[panel.values.indices]] = 0
        else:
            panel.values[:, spikes] = 0

"""Ct values from a matrix, a long table or a Biomark export, and dCt from those."""

from dataclasses import replace
from itertools import islice

import numpy as np
from pandas import Series

from decon_core.errors import listed, suggestion
from decon_core.mixtures.ct import BIOMARK_UNDETECTED, MOST_CYCLES, Wells, delta_ct
from decon_storage.inputs.columns import LEADING
from decon_storage.inputs.formats.base import DataFile
from decon_storage.inputs.formats.plain import offer_of
from decon_storage.inputs.mixtures.biomark import is_biomark, read_biomark
from decon_storage.inputs.mixtures.plates import ct_table, plate_wells
from decon_storage.inputs.mixtures.wells import WellList, is_control, without_words
from decon_storage.inputs.names import positions, repeated
from decon_storage.inputs.panels import Panel, measurements
from decon_storage.inputs.rows import read_rows
from decon_storage.inputs.sources import Source

HOUSEKEEPING = ("Gapdh", "Actb")
_HEAD_ROWS = 20


def read_ct(source: Source, undetected: float | None = None) -> Panel:
    """Ct is infinite where undetected or failed, and NaN where impossible or not measured."""
    wells, matrix = _read_wells(source)
    raw = np.where(np.isnan(wells.ct) | wells.failed, np.inf, wells.ct)
    cleaned = Wells.clean(raw, undetected)
    if cleaned.impossible.sum() >= np.isfinite(cleaned.ct).sum():
        limit = cleaned.stand_in if undetected else MOST_CYCLES
        raise source.error(
            f"most values are not cycle numbers between 0 and {limit:g}. Check the units and "
            "--undetected; values that are dCt already are log2."
        )
    frame, replicated = wells.merged(cleaned.ct, source.label)
    panel = Panel(source, tuple(frame.index), tuple(frame.columns), frame.to_numpy())
    panel = replace(matrix, values=panel.values) if matrix else panel

    if undetected is None and cleaned.stand_in:
        panel = panel.warned(
            f"{(raw == cleaned.stand_in).mean():.0%} of wells read exactly {cleaned.stand_in:g}, "
            "which was taken to mean undetected. If it does not, give --undetected."
        )
    if wrong := np.flatnonzero(cleaned.impossible).tolist():
        places = (f"{wells.samples[at]}, {wells.genes[at]}: {raw[at]:g}" for at in wrong)
        panel = panel.warned(f"impossible Ct values were set aside: {listed(places, 20)}.")
    if failed := (wells.failed & (wells.ct < BIOMARK_UNDETECTED)).sum():
        panel = panel.warned(
            f"{failed} wells with a Ct failed their call, and count as undetected."
        )
    if replicated:
        panel = panel.warned(
            f"replicate wells were averaged for {replicated} pairs of sample and gene."
        )
    if (absent := frame.size - len(set(zip(wells.samples, wells.genes, strict=True)))) > 0:
        panel = panel.warned(
            f"{absent} pairs of sample and gene have no row, and count as not measured."
        )
    return panel


def _read_wells(source: Source) -> tuple[WellList, Panel | None]:
    """The wells, and the matrix that they came from, if any, which may lie either way round."""
    data = None
    if isinstance(source.given, str):
        data = source.read()
        if is_biomark(list(islice(read_rows(source, data), _HEAD_ROWS))):
            return read_biomark(source, list(read_rows(source, data))), None
    table = ct_table(source, data)
    if not len(table):
        raise source.error("there are no wells under the header. Export the table again.")
    if wells := plate_wells(table):
        return wells, None
    table.check_whole()
    offer = offer_of(without_words(table, range(1, len(table.header))).led_by(*LEADING))
    values, notes = measurements(DataFile(source, "ct"), offer)
    matrix = replace(Panel.of(values, offer.corner), warnings=tuple(notes))
    # By position, since a name may be repeated to label cells by their types.
    samples, genes = (_numbered(names) for names in (matrix.samples, matrix.genes))
    return WellList.of_matrix(samples, genes, matrix.values), matrix


def _numbered(names: tuple[str, ...]) -> list[str]:
    twice = set(repeated(names))
    return [f"{name} ({at + 1})" if name in twice else name for at, name in enumerate(names)]


def normalised(panel: Panel, housekeeping: tuple[str, ...] | None) -> tuple[Panel, Series]:
    """dCt of the samples whose housekeeping genes all worked, and each sample's mean Ct of them."""
    panel = _without_controls(panel)
    wanted = housekeeping or HOUSEKEEPING
    found = positions(wanted, panel.genes)
    absent = [name for name, at in zip(wanted, found, strict=True) if at < 0]
    if absent and (housekeeping or len(absent) == len(wanted)):
        raise panel.source.error(
            f"the housekeeping gene {absent[0]!r} is not among {listed(panel.genes)}."
            f"{suggestion(absent[0], panel.genes)} Name the genes to use with --housekeeping."
        )
    used = listed(panel.genes[at] for at in found[found >= 0])
    if absent:
        panel = panel.warned(f"there is no {listed(absent)}, so dCt is against {used} alone.")
    dct, level = delta_ct(panel.values, found[found >= 0])
    failed = np.isnan(level)
    if failed.all():
        raise panel.source.error(
            f"no sample has a Ct for all of {used}. Name other genes with --housekeeping."
        )
    names = np.array(panel.samples, object)
    if failed.any():
        panel = panel.warned(
            f"housekeeping genes ({used}) failed in {failed.sum()} of {len(names)} samples, which "
            f"were left out: {listed(names[failed])}."
        )
    return replace(panel, samples=tuple(names[~failed]), values=dct[~failed]), Series(level, names)


def _without_controls(panel: Panel) -> Panel:
    kept = [row for row, name in enumerate(panel.samples) if not is_control(name)]
    samples = tuple(panel.samples[row] for row in kept)
    return replace(panel, samples=samples, values=panel.values[kept])

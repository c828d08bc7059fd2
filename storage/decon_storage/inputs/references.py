"""A reference: each cell type's expression, from a table of types or from labelled single cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from decon_core.arrays import Floats, Ints
from decon_core.errors import InputError
from decon_core.measurement.libraries import spike_ins
from decon_storage import limits
from decon_storage.inputs.labels import (
    Labels,
    LabelTable,
    are_barcodes,
    labelled_by_name,
    names_types,
)
from decon_storage.inputs.panels import Panel, checked, read_panel
from decon_storage.inputs.scales import LOGARITHMS
from decon_storage.inputs.shared_genes import settled_together
from decon_storage.inputs.sources import Source
from decon_storage.inputs.worm.genes import gene_positions


@dataclass(frozen=True, eq=False)
class Reference:
    """Cell types' expression of an experiment's genes.

    Attributes
    ----------
    values
        The experiment's genes × types, NaN where the reference lacks a gene. Counts are summed
        over a type's cells, so they keep their read depth; other units are averaged.
    units
        counts, cpm, tpm or linear. Logarithms have been undone.
    depth
        Each type's sum over all the reference's genes but spike-ins.
    cells
        The number of cells or columns in each type.
    """

    source: Source
    types: tuple[str, ...]
    values: Floats
    units: str
    depth: Floats
    cells: Ints
    notes: list[str]


def read_reference(
    source: Source,
    units: str,
    genes: Sequence[str],
    *,
    labels: Source | None = None,
    label_column: str | None = None,
    gene_names: Mapping[str, str] = {},
) -> Reference:
    """`genes` are the experiment's, and `gene_names` has other names for them."""
    cells, notes = read_panel(source, units), []
    if labels is None and not label_column and (label_column := _evident_column(cells)):
        notes.append(f"{source.label}: types are from the column {label_column!r}.")
    table = LabelTable.find(cells, labels, label_column)
    other_names = {"name": [gene_names.get(gene, "") for gene in genes]}
    experiment = Panel(_Experiment(""), (), tuple(genes), None, aliases=other_names)
    experiment, cells = settled_together(experiment, table.settle(cells) if table else cells)
    if table:
        types = table.labels(cells, label_column, most=limits.CELLS.most)
    elif are_barcodes(cells.samples):
        raise source.error("these are single cells. Give each one's type with --labels.")
    else:
        cells, types = labelled_by_name(cells, limits.CELLS.most)
    cells = checked(cells, units, "--reference-units")
    limits.MEASUREMENTS.check(len(types.types) * len(cells.genes), source.label)
    pooled, sizes = _pooled(cells, types, summed=units == "counts")
    depth = np.nansum(pooled[~spike_ins(cells.genes)], axis=0)
    if not depth.all():
        empty = types.types[depth.argmin()]
        raise InputError(f"{source.label}: the type {empty!r} has no expression. Remove it.")
    rows = gene_positions(experiment.genes, cells.genes)
    values = np.where(rows[:, None] < 0, np.nan, pooled[rows])
    units = "linear" if units in LOGARITHMS else units
    return Reference(source, types.types, values, units, depth, sizes, [*notes, *cells.warnings])


class _Experiment(Source):
    @property
    def label(self) -> str:
        return "the experiment"


def _evident_column(cells: Panel) -> str | None:
    """The one column of types among the annotations of cells, if they are cells."""
    found = [str(name) for name in cells.observations if names_types(str(name))]
    if not cells.settled or len(found) != 1:
        return None
    return found[0] if 2 * len(set(cells.observations[found[0]])) <= len(cells.samples) else None


def _pooled(cells: Panel, labels: Labels, summed: bool) -> tuple[Floats, Ints]:
    """Genes × types, and each type's number of cells. A blank takes its type's mean."""
    kept = np.flatnonzero(labels.of_cell >= 0)
    shape = len(labels.types), len(cells.samples)
    members = sparse.csr_array((np.ones(len(kept)), (labels.of_cell[kept], kept)), shape)
    sizes = np.bincount(labels.of_cell[kept], minlength=shape[0])
    if sparse.issparse(cells.values):
        sums = (members @ cells.values).toarray()
    elif (blank := np.isnan(cells.values)).any():
        with np.errstate(invalid="ignore"):
            sums = members @ np.nan_to_num(cells.values) * sizes[:, None] / (members @ ~blank)
    else:
        sums = members @ cells.values
    return sums.T / (1 if summed else sizes), sizes

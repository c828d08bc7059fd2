"""A reference: each cell type's expression, from a table of types or from labelled single cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.errors import InputError, listed
from decon_core.measurement.libraries import spike_ins
from decon_core.measurement.pseudobulk import pool_by_type, reads_per_unit
from decon_core.problem import TypeProfiles
from decon_storage import limits
from decon_storage.inputs.labels import (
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

_UNLABELLED = "these are single cells. Give each one's type with --labels or --label-column."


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
        Each type's sum over all the reference's genes but spike-ins. For values per million it is
        at least a million, since the table may hold only some of the genes.
    cells
        The number of cells or columns in each type.
    reads_per_unit
        For each type, the number of reads that one unit is worth: 1 for counts.
    """

    source: Source
    genes: tuple[str, ...]
    types: tuple[str, ...]
    values: Floats
    units: str
    depth: Floats
    cells: Ints
    notes: list[str]
    reads_per_unit: Floats

    def profiles(self, type_of_cell: Ints) -> TypeProfiles:
        """With the types in order of name, so that results do not depend on a file's order."""
        order = np.argsort(self.types)
        worth, position = self.reads_per_unit[order], np.append(np.argsort(order), -1)
        reads = self.values
        if (worth != 1).any() or (np.diff(order) != 1).any():
            reads = reads.take(order, axis=1)
            reads *= worth
        return TypeProfiles(
            tuple(sorted(self.types)),
            reads,
            self.depth[order] * worth,
            position[type_of_cell],
        )


def read_reference(
    source: Source,
    units: str,
    genes: Sequence[str] | None,
    *,
    labels: Source | None = None,
    label_column: str | None = None,
    gene_names: Mapping[str, str] = {},
    are_cells: bool = False,
) -> Reference:
    """`genes` are the experiment's, or None for the reference's own.

    `gene_names` has other names for them. If the columns `are_cells`, their names give their
    types only where they repeat.
    """
    cells, notes = read_panel(source, units), []
    if labels is None and not label_column and (label_column := _evident_column(cells)):
        notes.append(f"{source.label}: types are from the column {label_column!r}.")
    table = LabelTable.find(cells, labels, label_column)
    cells = table.settle(cells) if table else cells
    if genes is None:
        cells = cells.with_genes_in("columns" if cells.corner_agrees else "rows")
        genes = cells.genes
    else:
        other_names = {"name": [gene_names.get(gene, "") for gene in genes]}
        experiment = Panel(_Experiment(""), (), tuple(genes), None, aliases=other_names)
        experiment, cells = settled_together(experiment, cells)
        genes = experiment.genes
    if table:
        types = table.labels(cells, label_column, most=limits.CELLS.most)
    elif are_barcodes(cells.samples):
        raise source.error(_UNLABELLED)
    else:
        cells, types = labelled_by_name(cells, limits.CELLS.most)
        if are_cells and 2 * len(types.types) > len(cells.samples):
            raise source.error(f"{_UNLABELLED} If its columns are types, give it as --reference.")
    limits.REFERENCE_TYPES.check(len(types.types), source.label)
    cells = checked(cells, units, "--single-cell-units" if are_cells else "--reference-units")
    limits.MEASUREMENTS.check(len(types.types) * len(cells.genes), source.label)
    pooled, sizes = pool_by_type(
        cells.values, types.of_cell, len(types.types), summed=units == "counts"
    )
    cells = replace(cells, values=None)  # frees the largest array
    blank = np.isnan(pooled)
    depth = pooled.sum(axis=0, where=~(blank | spike_ins(cells.genes)[:, None]))
    if not depth.all():
        empty = types.types[depth.argmin()]
        raise InputError(f"{source.label}: the type {empty!r} has no expression. Remove it.")
    if (partly := blank.any(axis=1) & ~blank.all(axis=1)).any():
        notes.append(
            f"{source.label}: not used, as blank for some types: "
            f"{listed(np.array(cells.genes)[partly])}. Write 0 where a gene was not detected."
        )
        pooled[partly] = np.nan
    values = pooled
    if tuple(genes) != cells.genes:
        values = pooled[rows := gene_positions(genes, cells.genes)]
        values[rows < 0] = np.nan
    units = "linear" if units in LOGARITHMS else units
    if units in ("cpm", "tpm") and _are_per_million(depth):
        depth = np.maximum(depth, 1e6)
    worth = np.ones(len(depth)) if units == "counts" else reads_per_unit(pooled, depth)
    notes += cells.warnings
    return Reference(source, tuple(genes), types.types, values, units, depth, sizes, notes, worth)


def _are_per_million(sums: Floats) -> bool:
    """Types that share another sum were scaled to that, as to 10,000."""
    return bool(np.ptp(sums) > 0.01 * sums.mean())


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

"""The reference that a run's options name, and the cells that its types stand for."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from decon_core.arrays import Ints
from decon_core.errors import InputError, listed, suggestion
from decon_core.lineage.cell_types import are_worm_names, name_of_cell, strangers_among
from decon_core.lineage.sulston import sulston_tree
from decon_core.lineage.tree import Tree
from decon_storage import limits
from decon_storage.inputs.atlases import Atlas, atlas_for_cells, atlas_for_gates
from decon_storage.inputs.lineages import is_none
from decon_storage.inputs.matrices import read_pairs
from decon_storage.inputs.names import positions
from decon_storage.inputs.options import ReferenceOptions
from decon_storage.inputs.references import Reference, read_reference
from decon_storage.inputs.sources import Source, SourceOf

_CELL = ("cell", "cells", "cell_name", "lineage")
_TYPE = ("type", "types", "cell_type", "reference_type", "label", "cluster")


def has_reference(options: ReferenceOptions) -> bool:
    """Refuses options that do not go together."""
    if options.reference is not None and options.single_cells is not None:
        raise InputError("Give either --reference or --single-cells.")
    if options.reference is not None and options.reference_units is None:
        raise InputError(
            "Say what the reference's values are with --reference-units: counts (summed over a "
            "type's cells), cpm, tpm, linear, log2 or log1p."
        )
    if options.reference is not None or options.single_cells is not None:
        return True
    if given := [
        name for name in ReferenceOptions.model_fields if getattr(options, name) is not None
    ]:
        flag = "--" + given[0].replace("_", "-")
        raise InputError(f"{flag} describes a reference. Give --reference or --single-cells too.")
    return False


def reference_of(
    options: ReferenceOptions,
    source_of: SourceOf,
    genes: Sequence[str] | None = None,
    gene_names: Mapping[str, str] = {},
) -> Reference:
    source = source_of("reference") or source_of("single_cells")
    assert source is not None
    return read_reference(
        source,
        options.reference_units or options.single_cell_units or "counts",
        genes,
        labels=source_of("labels"),
        label_column=options.label_column,
        gene_names=gene_names,
        are_cells=options.single_cells is not None,
    )


def read_cell_types(table: Source | None, reference: Reference) -> dict[str, int]:
    """The position among the reference's types of each cell that `--reference-cells` lists."""
    if table is None:
        return {}
    pairs = read_pairs(table, _CELL, _TYPE)
    if not pairs:
        raise table.error("it lists no cells. Give a cell and its type on each row.")
    found = positions(list(pairs.values()), reference.types)
    if not (found >= 0).any():
        example = next(iter(pairs.values()))
        raise table.error(
            f"none of its types ({listed(dict.fromkeys(pairs.values()), 3)}) is among those of "
            f"{reference.source.label} ({listed(reference.types, 3)}). Give a cell and its type on "
            f"each row.{suggestion(example, reference.types)}"
        )
    if lacking := dict.fromkeys(k for k, at in zip(pairs.values(), found, strict=True) if at < 0):
        reference.notes.append(
            f"{table.label}: the reference lacks {listed(lacking)}, so their cells have no type."
        )
    return dict(zip(pairs, found.tolist(), strict=True))


def types_of_cells(
    reference: Reference, listed_cells: Mapping[str, int], cells: Sequence[str], tree: Tree | None
) -> Ints:
    """Each cell's position among the types, or -1. A type that is not listed goes by its name."""
    from_list = name_of_cell(list(listed_cells), cells, tree)
    if strangers := strangers_among(list(listed_cells), cells, tree):
        note = f"--reference-cells lists unknown cells: {listed(strangers, 10)}."
        reference.notes.extend({note} - set(reference.notes))
    unlisted = sorted(set(range(len(reference.types))) - set(listed_cells.values()))
    by_name = name_of_cell([reference.types[at] for at in unlisted], cells, tree)
    found = np.where(
        from_list >= 0,
        np.array([*listed_cells.values(), -1])[from_list],
        np.array([*unlisted, -1])[by_name],
    )
    matched = np.unique(found[found >= 0])
    if len(matched) < 2:
        few = f"only {reference.types[matched[0]]!r}" if len(matched) else "none"
        cure = (
            f"Check the cells that --reference-cells lists, such as {listed(listed_cells, 3)}."
            if listed_cells
            else "Name types after their cells, or give a table (cell, type) as --reference-cells."
        )
        raise reference.source.error(
            f"{few} of its types ({listed(reference.types, 3)}) matches any of the cells "
            f"({listed(cells, 3)}). {cure}"
        )
    return found


def cells_of_types(
    reference: Reference, listed_cells: Mapping[str, int], source_of: SourceOf
) -> Atlas:
    """The cells, with any built-in atlas of them, where only the reference tells what they are.

    They are a lineage's, if one is given or the names are the worm's; if most of those have no
    type, the ones that do are kept. With no lineage, they are the types or their listed cells.
    """
    unlisted = np.delete(reference.types, list(listed_cells.values())).tolist()
    names, lineage, tree = sorted({*listed_cells, *unlisted}), source_of("lineage"), None
    if not is_none(lineage) if lineage else are_worm_names(names, sulston_tree()):
        whole = atlas_for_gates(source_of("atlas"), lineage)
        tree, names = whole.tree, list(whole.cells)
        typed = types_of_cells(reference, listed_cells, names, tree) >= 0
        names = names if typed.mean() >= 0.5 else list(compress(names, typed))
    limits.CELLS.check(len(names), "The table of the types' cells")
    return atlas_for_cells(source_of("atlas"), tree, names)


def placement_notes(reference: Reference, type_of_cell: Ints) -> list[str]:
    types, notes = np.array(reference.types), []
    if len(unmatched := np.delete(types, type_of_cell[type_of_cell >= 0])):
        notes.append(f"these types match no cell: {listed(unmatched, 10)}.")
    if untyped := int((type_of_cell < 0).sum()):
        notes.append(f"{untyped:,} of the {len(type_of_cell):,} cells have no type.")
    return [f"{reference.source.label}: {note}" for note in notes]

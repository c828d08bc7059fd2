"""`decon.export`: a result as h5ad, Parquet, CSV or xlsx."""

from typing import Any

import numpy as np

from decon.api.arguments import Results
from decon.api.keywords import takes
from decon.views.cell_types import mixture_run, types_named
from decon.views.options import ExportOptions
from decon_core.arrays import Ints
from decon_core.errors import InputError
from decon_core.lineage.names import cells_named
from decon_flows.options import validated
from decon_storage.exports.h5ad import write_h5ad
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.selection import Selection, members
from decon_storage.exports.tables import TABLE_FORMATS, long_parts, wide_parts, write_parts
from decon_storage.exports.type_selection import TypeSelection
from decon_storage.exports.workbooks import write_workbook
from decon_storage.inputs.rows import read_rows
from decon_storage.inputs.sources import Source
from decon_storage.results.held import run_of
from decon_storage.results.published import Result
from decon_storage.store.runs import Run

_LIST_HEADINGS = {"gene", "genes", "id", "name", "gene_id", "gene_name"}


@takes(ExportOptions)
def export(results: Results, /, **options: Any) -> str:
    """Write means and variances to `out`, in the format that its name ends in, and return it."""
    chosen = validated(ExportOptions, options)
    out = Outputs(chosen, results=results).file(chosen.out, ("h5ad", *TABLE_FORMATS))
    selection = _selection(run_of(results, chosen.run), chosen)
    with out.staged() as path:
        if out.kind == "h5ad":
            write_h5ad(path, selection)
        elif out.kind == "xlsx":
            write_workbook(path, selection)
        else:
            parts = wide_parts(selection) if chosen.wide else long_parts(selection)
            write_parts(path, out.kind, parts, selection.about)
    return chosen.out


def _selection(run: Run, chosen: ExportOptions) -> Selection:
    if mixed := mixture_run(run, chosen):
        types = types_named(mixed, chosen)
        types = types if len(types) else np.arange(len(mixed.types))
        return TypeSelection.of(mixed, types, _genes(mixed, chosen), in_each=chosen.by_mixture)
    result = Result.of(run, chosen.condition, chosen.method)
    return Selection(result, chosen.level, _positions(result, chosen), _genes(result, chosen))


def _genes(result: Result, chosen: ExportOptions) -> Ints | None:
    names = list(chosen.gene)
    if chosen.gene_list is not None:
        source = Source(chosen.gene_list)
        listed = [fields[0] for _, fields in read_rows(source) if fields and fields[0].strip()]
        has_heading = bool(listed) and listed[0].strip().casefold() in _LIST_HEADINGS
        if not listed[has_heading:]:
            raise source.error("there are no genes. Put one on each line.")
        names += listed[has_heading:]
    found = dict.fromkeys(gene for name in names for gene in result.gene_index.every(name))
    return np.array(list(found)) if found else None


def _positions(result: Result, chosen: ExportOptions) -> Ints:
    """The chosen cells, or else the lineages or tissues within them, or the groups they reach."""
    anatomy, everything = result.anatomy, np.arange(len(result.labels(chosen.level)))
    cells = cells_named(anatomy, chosen.lineage, chosen.tissue, chosen.cell)
    if not cells.any():
        return everything
    sets = members(result, chosen.level)
    if chosen.level == "group":
        return everything[sets[:, cells].any(axis=1)]
    positions = everything[~sets[:, ~cells].any(axis=1)]
    if not len(positions):
        raise InputError(f"No {chosen.level} lies wholly within those cells. Use --level cell.")
    return positions

"""`decon.resolution`: how a design blurs cells together."""

from typing import Any

from pandas import DataFrame

from decon.api.arguments import Table
from decon.api.keywords import takes
from decon.planning.options import ResolutionOptions
from decon_core.analysis.resolution import resolution_matrix
from decon_core.errors import InputError, suggestion
from decon_flows.evaluate.design_inputs import options_and_sources, read_expression
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.simulated import MATRIX_FORMATS, write_matrix
from decon_storage.inputs.sort_matrices import read_sort_matrix
from decon_storage.inputs.worm.genes import gene_positions
from decon_storage.limits import Limit

_CELLS = Limit(8_000, "cells in a resolution matrix", "Give one sublineage, or merge cells.")


@takes(ResolutionOptions)
def resolution(sort_matrix: Table, **options: Any) -> DataFrame:
    """The resolution matrix `A⁺A`, written to `out` if that is given.

    Entry (i, j) is how much of cell j's expression the pseudoinverse credits to cell i. With
    `expression` and `gene`, each column is multiplied by the gene's level in that cell.

    Parameters
    ----------
    sort_matrix
        Fractions × cells, in [0, 1].
    """
    given = {"sort_matrix": sort_matrix, **options}
    chosen, source_of = options_and_sources(ResolutionOptions, given)
    if (chosen.expression is None) != (chosen.gene is None):
        raise InputError("To weight by a gene's expression, give both --expression and --gene.")
    out = Outputs(chosen).file(chosen.out, MATRIX_FORMATS)
    matrix_source, levels = source_of("sort_matrix"), None
    assert matrix_source is not None
    sort = read_sort_matrix(matrix_source, source_of("lineage"))
    cells = sort.anatomy.cells
    _CELLS.check(len(cells), sort.source.label)
    if chosen.gene is not None and (source := source_of("expression")):
        table = read_expression(source, sort.anatomy)
        if (row := gene_positions([chosen.gene], table.rows)[0]) < 0:
            hint = suggestion(chosen.gene, table.rows) or " Check its spelling."
            raise source.error(f"there is no gene {chosen.gene!r}.{hint}")
        levels = table.values[row]
    matrix = resolution_matrix(sort.membership, levels)
    if out:
        write_matrix(out, "cell", cells, cells, matrix.astype("f4"))
    return DataFrame(matrix, list(cells), list(cells))

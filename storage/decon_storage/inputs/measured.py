"""One gene's measured pattern, to set beside an estimate."""

import os
from collections.abc import Sequence

import numpy as np
from pandas import DataFrame, Series

from decon_core.arrays import Floats
from decon_core.errors import suggestion
from decon_storage.inputs.matrices import read_matrix
from decon_storage.inputs.names import positions
from decon_storage.inputs.sources import Source
from decon_storage.inputs.worm.genes import gene_positions


def read_measured(
    given: DataFrame | Series | str | os.PathLike[str], names: Sequence[str], cells: Sequence[str]
) -> Floats:
    """The value in each cell, or NaN, of the gene that has one of these names."""
    if isinstance(given, Series):
        given = given.to_frame(names[0])
    source = Source(os.fspath(given) if isinstance(given, os.PathLike) else given, "measured")
    table = read_matrix(source)
    ways = [(table.rows, table.columns, table.values), (table.columns, table.rows, table.values.T)]
    genes, places, values = max(ways, key=lambda way: (positions(cells, way[1]) >= 0).sum())
    found = positions(cells, places)
    if (found < 0).all():
        raise source.error(f"no row or column is named as this run's cells are, like {cells[0]!r}.")
    row = max(gene_positions([name], genes)[0] for name in names)
    if row < 0:
        hint = suggestion(names[-1], genes) or " Add it, or leave out --measured."
        raise source.error(f"there is no gene {names[-1]!r}.{hint}")
    return np.where(found < 0, np.nan, values[row, found])

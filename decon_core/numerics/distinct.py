"""Finding equal columns, so that each is worked on once."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Distinct:
    """A matrix's distinct columns: `matrix[:, first][:, of_column]` is the matrix."""

    first: Ints
    of_column: Ints
    counts: Ints

    @classmethod
    def columns(cls, matrix: Floats) -> "Distinct":
        seen: dict[bytes, int] = {}
        twins = [seen.setdefault(column.tobytes(), index) for index, column in enumerate(matrix.T)]
        return cls(*np.unique(twins, return_inverse=True, return_counts=True))

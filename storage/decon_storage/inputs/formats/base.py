"""What a reader of expression data is given, and what it gives back."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from pandas import DataFrame

from decon_storage import limits
from decon_storage.files import absolute
from decon_storage.inputs import columns as headings
from decon_storage.inputs.genes import gene_matrix
from decon_storage.inputs.matrices import Matrix
from decon_storage.inputs.sample_names import names_of_file
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import Table, read_table

COUNTS = ("counts", "linear")


@dataclass(frozen=True, eq=False)
class DataFile:
    """One input. `wanted` are the samples that a design names, if there is one."""

    source: Source
    units: str
    strand: str | None = None
    wanted: tuple[str, ...] = ()
    row_limit: limits.Limit = limits.ROWS

    @cached_property
    def data(self) -> bytes | None:
        return self.source.read() if isinstance(self.source.given, str) else None

    @cached_property
    def table(self) -> Table:
        return read_table(self.source, (), self.data, self.row_limit).led_by(*headings.LEADING)

    @property
    def own_names(self) -> tuple[str, ...]:
        """What the sample in a file of one sample may be called."""
        on_disk = isinstance(self.source.given, str)
        return names_of_file(absolute(self.source.label)) if on_disk else ()


@dataclass(frozen=True, eq=False)
class Offer:
    """The samples in a file. Only those that are wanted get loaded, and so checked.

    Attributes
    ----------
    samples
        For each, the names that a design may use, with the usual one first.
    load
        From positions in `samples` to genes × those samples, which may be sparse.
    genes
        The names along the other side, by which a transposed table is known.
    units
        The units that the values may be in, if the format settles that.
    annotations
        The positions in `samples` of columns that describe genes. Only a design can ask for one.
    corner
        For a table that could lie either way round, the heading of its first column.
    observations
        What else the file says of each sample, such as a cell's type.
    """

    samples: list[tuple[str, ...]]
    load: Callable[[list[int]], Matrix]
    genes: Callable[[], list[str]]
    units: tuple[str, ...] = ()
    annotations: Collection[int] = ()
    corner: str | None = None
    observations: DataFrame | None = None


def table_offer(
    table: Table,
    columns: dict[int, tuple[str, ...]],
    units: tuple[str, ...] = (),
    describing: Collection[int] = (),
) -> Offer:
    """Offer some columns of a table, each under its names. `describing` columns describe rows."""
    offered = list(columns)

    def load(chosen: list[int]) -> Matrix:
        table.check_whole()
        if not len(table) or not chosen:
            raise table.source.error(
                "there are no values. It needs a header, names in the first column, and numbers "
                "beside them, separated by tabs, commas or semicolons."
            )
        wanted = [offered[position] for position in chosen]
        values = table.numbers(wanted)
        table.refuse(np.isinf(values), wanted, "is not a finite number. Correct it.")
        aliases = {
            table.header[column]: table.text(column)
            for column in describing
            if not headings.describes_rows(table.header[column])
        }
        samples = [columns[column][0] for column in wanted]
        return gene_matrix(table.source, table.words(0), aliases, samples, values, table.names)

    annotations = {position for position, column in enumerate(offered) if column in describing}
    return Offer(list(columns.values()), load, partial(table.text, 0), units, annotations)

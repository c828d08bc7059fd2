"""What a reader of expression data is given, and what it gives back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePosixPath

from decon_storage import limits
from decon_storage.inputs.matrices import Matrix, matrix_of
from decon_storage.inputs.options import InputOptions
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import Table, read_table

_GENE = ("gene", "gene_id", "id", "WBGeneID")
_ENDINGS = re.compile(
    r"([._-]?(ReadsPerGene|Aligned)\..*|(^|[._-])"
    r"(gz|txt|tsv|csv|tab|xlsx|sf|bam|sam|sorted|out|counts?|htseq|quant|genes|abundance))$",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class DataFile:
    """One input. `wanted` are the samples that the design names."""

    source: Source
    options: InputOptions
    wanted: tuple[str, ...]
    row_limit: limits.Limit

    @cached_property
    def table(self) -> Table:
        return read_table(self.source, limit=self.row_limit).led_by(*_GENE)

    @property
    def own_names(self) -> tuple[str, ...]:
        """What a file of one sample may be called: by its name, or its folder's if that is bare."""
        if not isinstance(self.source.given, str):
            return ()
        path = PurePosixPath(self.source.label)
        names = shortenings(path.name)
        return names if names[0] else (path.parent.name, *names[1:])


@dataclass(frozen=True, eq=False)
class Offer:
    """The samples in a file. Only those that are wanted get loaded, and so checked.

    Attributes
    ----------
    samples
        For each, the names that a design may use, with the usual one first.
    load
        From positions in `samples` to genes × those samples.
    genes
        The names along the other side, by which a transposed table is known.
    units
        The units that the values may be in, if the format settles that.
    """

    samples: list[tuple[str, ...]]
    load: Callable[[list[int]], Matrix]
    genes: Callable[[], list[str]]
    units: tuple[str, ...] = ()


Reader = Callable[[DataFile], Offer | None]


def table_offer(
    table: Table, columns: dict[int, tuple[str, ...]], units: tuple[str, ...] = ()
) -> Offer:
    """Offer some columns of a table, each under its names."""

    def load(chosen: list[int]) -> Matrix:
        table.check_whole()
        limits.MEASUREMENTS.check(len(table) * len(chosen), table.source.label)
        return matrix_of(table, [list(columns)[position] for position in chosen])

    return Offer(list(columns.values()), load, partial(table.text, 0), units)


def shortenings(name: str) -> tuple[str, ...]:
    """A file's name as tools' endings come off it one by one, shortest first."""
    names = [name]
    while (shorter := _ENDINGS.sub("", names[0], count=1)) != names[0]:
        names.insert(0, shorter)
    return tuple(names)

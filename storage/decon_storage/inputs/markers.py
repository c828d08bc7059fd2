"""What a gate may name: a reporter or a row of the sort matrix, a lineage, or a tissue."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from decon_core.arrays import Bools, Floats
from decon_core.errors import InputError, suggestion
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.names import cells_named, tissue_cells, tissue_spelling
from decon_core.measurement.gates import Gate
from decon_storage.inputs.names import folded, positions
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import read_table
from decon_storage.inputs.worm.genes import gene_positions, worm_gene
from decon_storage.inputs.worm.reporters import RENAMED

_REPORTER = ("reporter", "reporters", "marker", "gene")
_CELLS = ("cells", "cell", "lineages", "lineage", "tissues", "tissue")
_MOST_WORDS = 6  # in the name of a cell or tissue
_CONSTRUCT = re.compile(r"(?<=\d)p?::.*")  # elt-2p::GFP


def reporter_position(name: str, reporters: tuple[str, ...]) -> int:
    """Where a reporter is, or -1. A construct or another name of its gene finds it too."""
    gene = _CONSTRUCT.sub("", name)
    if (found := positions([name], reporters)[0]) < 0 and (known := worm_gene(gene)):
        found = positions([RENAMED.get(known.name, gene)], reporters)[0]
    return int(found if found >= 0 else gene_positions([gene], reporters)[0])


@dataclass(frozen=True, eq=False)
class Regions:
    """The lineages and tissues of some cells, by name."""

    anatomy: Anatomy

    @cached_property
    def tissues(self) -> dict[str, Bools]:
        return tissue_cells(self.anatomy)

    @cached_property
    def lineages(self) -> list[str]:
        tree = self.anatomy.tree
        return list(dict.fromkeys(filter(None, tree.names + tree.terminal_name))) if tree else []

    @property
    def names(self) -> list[str]:
        return [*self.lineages, *self.tissues]

    def find(self, name: str) -> tuple[str, Bools] | None:
        """The name's usual spelling, and its cells."""
        if (at := positions([name], self.lineages)[0]) >= 0:
            return self.lineages[at], cells_named(self.anatomy, lineages=[self.lineages[at]])
        if (cells := self.tissues.get(tissue_spelling(name, self.tissues))) is None:
            return None
        return next(item for item in self.tissues.items() if np.array_equal(item[1], cells))


@dataclass(frozen=True, eq=False)
class Markers:
    """`on` is cells × `names`. `holder` is what messages call the table that they are from.

    A name that is a whole gate with no sign, as a sort matrix's rows are, needs `signless`.
    """

    regions: Regions
    names: tuple[str, ...]
    on: Floats
    holder: str
    signless: bool = False

    @property
    def unlit(self) -> list[str]:
        """The names that are off in every cell."""
        return list(compress(self.names, self.on.max(axis=0) < 0.01))

    def gate(self, text: str) -> Gate:
        """A gate, with its markers spelt as they are known. Errors go on from the gate's text."""
        whole = self.signless and positions([text], self.names)[0] >= 0
        gate = Gate.of(text) if whole else Gate.parse(text)
        return Gate(tuple(sorted({(self._find(name)[0], sign) for name, sign in gate.terms})))

    def membership(self, gate: Gate) -> Floats:
        on = np.array([self._find(name)[1] for name in gate.reporters], dtype=float)
        return gate.membership(on.reshape(-1, len(self.on)).T, gate.reporters)

    def _find(self, name: str) -> tuple[str, Floats | Bools]:
        at = positions([name], self.names)[0]
        if at < 0 and (region := self.regions.find(name)):
            return region
        if at < 0 and (at := reporter_position(name, self.names)) < 0:
            raise InputError(
                f"names {name!r}, which {self.holder} lacks."
                f"{suggestion(name, [*self.regions.names, *self.names])} If the name is right, "
                "gate on the lineage or tissue that it marks, as in E+ or intestine+, or list its "
                "cells in a table (reporter, cells) and give that as --reporter-cells."
            )
        return self.names[at], self.on[:, at]


def read_reporter_cells(source: Source, anatomy: Anatomy, condition: str = "") -> dict[str, Bools]:
    """Each listed reporter's cells. Rows for this condition replace those that name none."""
    table = read_table(source, _REPORTER + _CELLS)
    name_column, column = table.require(*_REPORTER), table.require(*_CELLS)
    regions, spelling = Regions(anatomy), dict[str, str]()
    by_condition: dict[str, dict[str, Bools]] = {"": {}, condition: {}}
    rows = zip(
        *map(table.text, (name_column, column)), table.optional_text("condition"), strict=True
    )
    for row, (name, text, stated) in enumerate(rows):
        if not name:
            raise table.error_at(row, name_column, "is not a reporter. Name it or remove the row.")
        try:
            cells = _cells_listed(text, regions)
        except InputError as error:
            raise table.error_at(row, column, str(error)) from None
        reporters = by_condition.setdefault(stated, {})
        name = spelling.setdefault(folded(name), name)
        reporters[name] = reporters.get(name, False) | cells
    return by_condition[""] | by_condition[condition]


def _cells_listed(text: str, regions: Regions) -> Bools:
    """Names with commas, semicolons or spaces between them, though a name may hold spaces too."""
    anatomy, pieces = regions.anatomy, re.split(r"[\s,;|]+", text.strip(" ,;|"))
    chosen, start = np.zeros(len(anatomy), dtype=bool), 0
    while start < len(pieces):
        for stop in range(min(start + _MOST_WORDS, len(pieces)), start, -1):
            name = " ".join(pieces[start:stop])
            if region := regions.find(name):
                chosen |= region[1]
                break
            if anatomy.tree is None and (cell := positions([name], anatomy.cells)[0]) >= 0:
                chosen[cell] = True
                break
        else:
            hint = suggestion(name, regions.names or anatomy.cells)
            raise InputError(
                f"lists {name!r}, which is not a cell, lineage or tissue.{hint or ' Correct it.'}"
            )
        start = stop
    return chosen

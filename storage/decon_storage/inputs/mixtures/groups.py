"""The table that puts each mixture in a group."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Ints
from decon_core.errors import listed
from decon_core.lineage.spelling import loosest
from decon_storage.inputs.names import heading_key, one_spelling, positions
from decon_storage.inputs.numbers import MISSING
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import Table, read_table

_HEADINGS = ("group", "condition", "treatment")
_MOST_GROUPS = 50


@dataclass(frozen=True, eq=False)
class Groups:
    """The control comes first. `of_mixture` is a position among `names`, or −1 for none."""

    names: tuple[str, ...]
    of_mixture: Ints


def read_groups(
    source: Source, mixtures: tuple[str, ...], heading: str | None, control: str | None
) -> Groups:
    """A blank group leaves its mixture out of the tests. So does having no row."""
    table, known = read_table(source), set(map(loosest, mixtures))
    found = [len(known.intersection(map(loosest, table.text(c)))) for c in range(len(table.header))]
    naming = int(np.argmax(found))
    if loosest(table.header[naming]) in known:
        table = table.headless()
    column = table.require(heading) if heading else _group_column(table, naming)
    of_mixture, names = np.full(len(mixtures), -1), list[str]()
    rows = zip(
        positions(table.text(naming), mixtures), one_spelling(table.text(column)), strict=True
    )
    for row, (mixture, name) in enumerate(rows):
        if mixture < 0:
            raise table.error_at(
                row,
                naming,
                f"is none of the mixtures ({listed(mixtures, 3)}). Correct or remove it.",
            )
        if name in MISSING:
            continue
        names += [name] * (name not in names)
        if of_mixture[mixture] not in (-1, names.index(name)):
            raise table.error_at(row, naming, "is in another group above. Keep one row.")
        of_mixture[mixture] = names.index(name)
    if not 2 <= len(names) <= _MOST_GROUPS:
        raise source.error(
            f"it has {len(names)} groups ({listed(names)}), and 2 to {_MOST_GROUPS} are needed. "
            "Check --group-column."
        )
    first = positions([control], names)[0] if control else 0
    if first < 0:
        raise source.error(
            f"it has no group {control!r}. Give --control one of {listed(names, 9)}."
        )
    order = [first, *(at for at in range(len(names)) if at != first)]
    places = np.append(np.argsort(order), -1)
    return Groups(tuple(names[at] for at in order), places[of_mixture])


def _group_column(table: Table, naming: int) -> int:
    others = [column for column in range(len(table.header)) if column != naming]
    likely = [c for c in others if heading_key(table.header[c]) in _HEADINGS] or others
    if not likely:
        raise table.source.error("there is one column. Give a mixture and its group on each row.")
    if len(likely) > 1:
        raise table.source.error(
            f"the groups could be in any of {listed((table.header[c] for c in likely), 30)}. "
            "Name the column with --group-column."
        )
    return likely[0]

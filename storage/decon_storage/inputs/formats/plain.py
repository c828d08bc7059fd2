"""A table of genes × samples, perhaps with columns that describe the genes."""

import re
from dataclasses import replace

from decon_storage.inputs.columns import describing_columns, names_cells, names_genes
from decon_storage.inputs.formats.base import DataFile, Offer, table_offer
from decon_storage.inputs.names import heading_key
from decon_storage.inputs.numbers import is_number
from decon_storage.inputs.sample_names import names_within
from decon_storage.inputs.tables import Table

_QUANTITY = re.compile(r"(raw|read|expected)?counts?|reads|tpm|cpm|value|expression|")


def read(file: DataFile) -> Offer:
    table = file.table
    if len(table.header) < 2:
        raise file.source.error(
            "there is one column. It needs genes in the first column and samples beside them, "
            "separated by tabs, commas or semicolons."
        )
    offer = offer_of(table, file.own_names)
    measured = [name for at, name in enumerate(table.header[1:]) if at not in offer.annotations]
    if file.data and not file.wanted and _lacks_header(table.header[0], measured):
        raise file.source.error(
            f"its first row, {table.header[0]!r}, holds numbers where the samples' names should "
            "be. Add a header, and start it with the word gene."
        )
    return offer


def offer_of(table: Table, own_names: tuple[str, ...] = ()) -> Offer:
    """A table's only sample may also go by `own_names`."""
    describing = describing_columns(table)
    names = {at: (name, *names_within(name)) for at, name in enumerate(table.header) if at}
    if len(measured := names.keys() - describing) == 1 or len(names) == 1:
        (only,) = measured or names
        says_nothing = _QUANTITY.fullmatch(heading_key(table.header[only]))
        names[only] = own_names + names[only] if says_nothing else names[only] + own_names
    return replace(table_offer(table, names, (), describing), corner=table.header[0])


def _lacks_header(corner: str, names: list[str]) -> bool:
    """Whether the header reads like any other row. Samples may be numbered, but then in order."""
    if not (corner and names and all(map(is_number, names))):
        return False
    if names_genes(corner) or names_cells(corner):
        return False
    in_order = names == sorted(set(names), key=lambda name: (len(name), name))
    return not (in_order and not re.search(r"\d", corner)) and "sample" not in corner.lower()

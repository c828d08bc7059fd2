"""A table of genes × samples."""

from decon_storage.inputs.formats.base import DataFile, Offer, table_offer


def read(file: DataFile) -> Offer:
    table = file.table
    if len(table.header) < 2:
        raise file.source.error(
            "there is one column. It needs genes in the first column and samples beside them, "
            "separated by tabs, commas or semicolons."
        )
    own = file.own_names if len(table.header) == 2 else ()
    names = {column: (name, *own) for column, name in enumerate(table.header) if column}
    return table_offer(table, names)

"""Transcript abundances from salmon and kallisto."""

from decon_storage.inputs.formats.base import DataFile, Offer, table_offer

_READS = ("NumReads", "est_counts")


def read(file: DataFile) -> Offer | None:
    if file.table.find(*_READS) is None:
        return None
    table = file.table.led_by("Name", "target_id")
    headings = ("tpm",) if file.options.units == "tpm" else _READS
    columns = {table.require(*headings): file.own_names}
    return table_offer(table, columns, ("counts", "tpm"))

"""One sample's abundances from salmon, kallisto or RSEM."""

from decon_storage.inputs.formats.base import DataFile, Offer, table_offer

IN_FOLDER = ("quant.sf", "abundance.tsv")
_READS = ("NumReads", "est_counts", "expected_count")


def read(file: DataFile) -> Offer | None:
    if file.table.find(*_READS) is None:
        return None
    table = file.table.led_by("Name", "target_id")
    headings = ("tpm",) if file.units in ("tpm", "linear") else _READS
    columns = {table.require(*headings): file.own_names or (file.source.name,)}
    return table_offer(table, columns, ("counts", "tpm", "linear"))

"""Transcript abundances from salmon and kallisto."""

from decon_storage.inputs.formats.base import DataFile, Offer, table_offer


def read(file: DataFile) -> Offer | None:
    table = file.table.led_by("Name", "target_id")
    if len(table.header) != 5 or table.find("EffectiveLength", "eff_length") is None:
        return None
    headings = ("tpm",) if file.options.units == "tpm" else ("NumReads", "est_counts")
    columns = {table.require(*headings): file.own_names}
    return table_offer(table, columns, ("counts", "tpm"))

"""featureCounts' table, with a column for each BAM file."""

from decon_storage.inputs.columns import describing_columns
from decon_storage.inputs.formats.base import COUNTS, DataFile, Offer, table_offer
from decon_storage.inputs.names import heading_key
from decon_storage.inputs.sample_names import names_of_file

_OWN_COLUMNS = {"geneid", "chr", "start", "end", "strand", "length"}


def read(file: DataFile) -> Offer | None:
    header = file.table.header
    keys = list(map(heading_key, header))
    if not _OWN_COLUMNS.issubset(keys):
        return None
    table = file.table
    columns = [column for column, key in enumerate(keys) if key not in _OWN_COLUMNS]
    describing = describing_columns(table).intersection(columns)
    own = file.own_names if len(columns) - len(describing) == 1 else ()
    names = {
        column: (*names_of_file(header[column]), header[column], *own * (column not in describing))
        for column in columns
    }
    return table_offer(table, names, COUNTS, describing)

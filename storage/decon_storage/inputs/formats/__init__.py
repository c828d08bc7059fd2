"""The formats of expression data. A reader is one function, and one line in `READERS`."""

from decon_storage.inputs.formats import aligners, anndata, plain, quantifiers
from decon_storage.inputs.formats.base import Reader

# The first to recognise a file reads it.
READERS: tuple[Reader, ...] = (
    anndata.read,
    aligners.read_star,
    aligners.read_featurecounts,
    aligners.read_htseq,
    quantifiers.read,
    plain.read,
)

"""The formats of expression data. A new one is a module here, and its line in `FORMATS`.

The module has `read(file: DataFile) -> Offer | None`. If its tool writes a folder for each
data set, it also has `IN_FOLDER`: the names of the file to read there.
"""

from importlib import import_module

# The first to recognise a file reads it.
FORMATS = tuple(
    import_module(f"{__name__}.{name}")
    for name in (
        "anndata",
        "tenx",
        "geo",
        "star",
        "featurecounts",
        "quantifiers",
        "htseq",
        "plain",
    )
)

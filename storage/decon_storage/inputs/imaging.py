"""StarryNite and AceTree exports, summarised as an atlas."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from decon_core.errors import suggestion
from decon_storage.inputs.matrices import Matrix, read_pairs
from decon_storage.inputs.names import positions
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import read_table

# pha-4, or pha4 before a fluorophore, or a sequence name such as F21D5.9
_REPORTER = re.compile(
    r"(?<![A-Za-z\d])(?:([a-z]{3,4})(?:-|(?=\d+(?i:gfp|yfp|rfp|m?cherry)))(\d+(?:\.\d+)?)"
    r"|([A-Z][A-Z\d]*\d[A-Z]?\.\d+))"
)


def read_imaging(files: Sequence[Source], reporters: Source | None) -> Matrix:
    """Cells × reporters: the mean over a reporter's embryos of each cell's mean over frames.

    `reporters` pairs files with their reporters, where the files' names do not tell them.
    """
    stated = {}
    if reporters is not None:
        stated = read_pairs(reporters, ("file", "series", "embryo"), ("reporter", "gene"))
    embryos = defaultdict(list)
    for file in files:
        embryos[_reporter(file, stated)].append(_intensities(file))
    means = {name: pd.concat(each, axis=1).mean(axis=1) for name, each in embryos.items()}
    atlas = pd.DataFrame(means)
    source = files[0] if len(files) == 1 else Source("imaging files")
    return Matrix(source, tuple(atlas.index), tuple(atlas.columns), atlas.to_numpy())


def _intensities(file: Source) -> pd.Series:
    """`blot` has the background subtracted, so it is often negative where a reporter is off."""
    table = read_table(file, ("blot",))
    table.check_whole()
    cell, blot = table.require("cell"), table.require("blot")
    values = table.numbers([blot])
    table.refuse(np.isinf(values), [blot], "is not a finite number. Correct it.")
    if np.isnan(values).all():
        raise file.error("there are no intensities. Export the embryo again.")
    return pd.Series(values[:, 0], table.text(cell)).groupby(level=0).mean()


def _reporter(file: Source, stated: dict[str, str]) -> str:
    name = PurePosixPath(file.label).name
    stem = re.sub(r"(\.(csv|tsv|txt|xlsx|gz))+$", "", name, flags=re.IGNORECASE)
    series = re.sub(r"^S?C[AD]", "", stem)
    found = positions([file.label, name, stem, series], list(stated))
    if (found >= 0).any():
        return list(stated.values())[found[found >= 0][0]]
    named = {
        f"{stem}-{number}" if stem else other for stem, number, other in _REPORTER.findall(series)
    }
    if len(named) != 1:
        raise file.error(
            "its name does not tell one reporter, as CD20120302_ceh-13_L2.csv does. List files "
            f"and their reporters in a table, and give it as --reporters.{suggestion(name, stated)}"
        )
    return named.pop()

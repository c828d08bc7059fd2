"""One Ct for each sample and gene, from the wells that an instrument lists."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from decon_core.arrays import Bools, Floats, Ints
from decon_storage import limits
from decon_storage.inputs.names import heading_key
from decon_storage.inputs.numbers import is_number
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import Table, frame_table

_UNDETECTED_WORDS = {
    *("undetermined", "undetected", "undet", "notdetected", "nd", "noct", "nocq", "noamp"),
    *("na", "nan", "inf", "neg", "negative", "fail", "failed"),
}
_CONTROL = re.compile(
    r"(ntc|nrt|nac|nort(ctrl|control)?|notemplate(control)?|(neg|pos)(ative|itive)?(ctrl|control)"
    r"|h2o|water|blank|empty|std|standard)\d*"
)


def is_control(name: str) -> bool:
    """Whether a sample's name, or a well's role, is that of a control."""
    return bool(_CONTROL.fullmatch(heading_key(name)))


def is_ct(text: str) -> bool:
    return is_number(text) or heading_key(text) in _UNDETECTED_WORDS


def table_of(
    source: Source,
    header: Sequence[str],
    lines: Sequence[int] | Ints,
    rows: Iterable[Sequence[str]],
) -> Table:
    frame = pd.DataFrame(rows, columns=list(header), dtype=object)
    return replace(frame_table(source, frame), lines=np.array(lines))


def without_words(table: Table, columns: Sequence[int]) -> Table:
    """The table with blanks where these columns have words such as `Undetermined`."""
    texts = [table.text(column) for column in range(len(table.header))]
    for column in columns:
        words = (field for field in set(texts[column]) if not is_number(field))
        blank = {word for word in words if heading_key(word) in {"", *_UNDETECTED_WORDS}}
        texts[column] = ["" if field in blank else field for field in texts[column]]
    return table_of(table.source, table.header, table.lines, zip(*texts, strict=True))


def failed_calls(table: Table, columns: Sequence[int]) -> Bools:
    """Rows × columns: where a quality call is `Fail`."""
    calls = [[call.lower().startswith("fail") for call in table.text(c)] for c in columns]
    return np.transpose(calls)


@dataclass(frozen=True, eq=False)
class WellList:
    """Each well's sample, gene and Ct (NaN if blank), and whether it failed its quality call."""

    samples: Sequence[str]
    genes: Sequence[str]
    ct: Floats
    failed: Bools

    @classmethod
    def of_matrix(
        cls, samples: Sequence[str], genes: Sequence[str], ct: Floats, failed: Bools | bool = False
    ) -> "WellList":
        of_wells = [sample for sample in samples for _ in genes]
        return cls(of_wells, [*genes] * len(samples), ct.ravel(), np.resize(failed, ct.size))

    def merged(self, ct: Floats, label: str) -> tuple[pd.DataFrame, int]:
        """Cleaned values as samples × genes, and how many pairs had several wells.

        Replicate wells give the mean of those detected. A pair with no well is NaN.
        """
        (row, samples), (column, genes) = (
            pd.factorize(np.array(names, object)) for names in (self.samples, self.genes)
        )
        size, pair = len(samples) * len(genes), row * len(genes) + column
        limits.MEASUREMENTS.check(size, label)
        detected = np.isfinite(ct)
        merged = np.where(np.bincount(pair, np.isinf(ct), size) > 0, np.inf, np.nan)
        counts = np.bincount(pair, detected, size)
        np.divide(
            np.bincount(pair, np.where(detected, ct, 0), size), counts, merged, where=counts > 0
        )
        frame = pd.DataFrame(merged.reshape(len(samples), -1), samples, genes)
        return frame, int((np.bincount(pair) > 1).sum())

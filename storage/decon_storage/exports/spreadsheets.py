"""Tables for spreadsheets, in which users' names stay text."""

import re
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# What a spreadsheet would run as a formula. A leading apostrophe marks the cell as text.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_ROWS_AT_ONCE = 10_000


def as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def csv_bytes(table: pd.DataFrame, **options: Any) -> bytes:
    """`table.to_csv(**options)`, with no label or cell that a spreadsheet would run."""
    safe = table.rename(index=as_text, columns=as_text)
    safe.index.names = [as_text(name) for name in safe.index.names]
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, safe.iloc[:, position].map(as_text))
    if options or safe.empty or safe.index.nlevels > 1:
        return safe.to_csv(**options).encode()
    parts = (safe.iloc[at : at + _ROWS_AT_ONCE] for at in range(0, len(safe), _ROWS_AT_ONCE))
    return b"".join([safe.iloc[:0].to_csv(lineterminator="\n").encode(), *map(_lines, parts)])


def _lines(table: pd.DataFrame) -> bytes:
    columns = [table.index.to_series(), *(column for _, column in table.items())]
    lines = pc.binary_join_element_wise(*map(_fields, columns), ",", null_handling="replace")
    return "\n".join([*lines.to_pylist(), ""]).encode()


def _fields(column: pd.Series) -> pa.Array:
    """Arrow writes decimals in full several times as fast as pandas."""
    if column.dtype.kind == "f":
        text = pa.array(column.to_numpy(), from_pandas=True).cast(pa.string())
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        return pc.if_else(is_whole, pc.binary_join_element_wise(text, ".0", ""), text)
    text = pa.array(list(map(str, column.tolist())), pa.string(), mask=column.isna().to_numpy())
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, '[,"\r\n]'), quoted, text)

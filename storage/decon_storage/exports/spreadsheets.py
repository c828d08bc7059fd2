"""Tables for spreadsheets, in which users' names stay text."""

import re
from typing import Any

import pandas as pd

# What a spreadsheet would run as a formula. A leading apostrophe marks the cell as text.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def csv_bytes(table: pd.DataFrame, **options: Any) -> bytes:
    """`table.to_csv(**options)`, with no label or cell that a spreadsheet would run."""
    safe = table.rename(index=as_text, columns=as_text)
    safe.index.names = [as_text(name) for name in safe.index.names]
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, safe.iloc[:, position].map(as_text))
    return safe.to_csv(**options).encode()

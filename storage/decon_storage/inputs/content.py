"""What parsed inputs hold, as plain values and arrays that can be hashed."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from decon_storage.inputs.sources import Source

_FOR_PEOPLE = {"notes", "warnings", "hashes", "gene_names"}  # no result depends on these


def fields_of(record: Any, *but: str) -> dict[str, Any]:
    names = (field.name for field in fields(record))
    return {name: getattr(record, name) for name in names if name not in {*_FOR_PEOPLE, *but}}


def content_of(value: Any) -> Any:
    """Without the names of the files that it came from."""
    if isinstance(value, Source):
        return None
    if is_dataclass(value):
        return content_of(fields_of(value))
    if isinstance(value, Mapping):
        return {str(name): content_of(item) for name, item in value.items()}
    if isinstance(value, set | frozenset):
        return content_of(sorted(value))
    if isinstance(value, list | tuple):
        return [item if type(item) is str else content_of(item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        missing = np.isnan(value)  # the sign of a NaN varies too
        return np.where(missing, np.nan, value) if missing.any() else value
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.dtype.hasobject):
        return content_of(value.tolist())
    return value

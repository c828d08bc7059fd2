"""Many ordinary lines of a text table split at once, with the result of reading them one by one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decon_core.arrays import Ints

_SPECIAL = "#`!\0"  # these mark comments, the end of GEO's table, and files that are not text
_NEWLINE, _QUOTE = b'\n"'


@dataclass(frozen=True, eq=False)
class Block:
    """Whole rows, flattened, with no space around their fields. `lines` are the rows' numbers."""

    lines: range
    fields: pa.Array


def trimmed(fields: list[str]) -> pa.Array:
    return pc.utf8_trim_whitespace(pa.array(fields, pa.string()))


def split_lines(text: str, separator: str, width: int) -> pa.Array | None:
    """The fields of whole lines, or None unless each is a named row of `width` plain fields."""
    if any(mark in text for mark in _SPECIAL):
        return None
    data = text.removesuffix("\n").encode() + b"\n"
    codes = np.frombuffer(data, np.uint8)
    is_newline = codes == _NEWLINE
    ends = np.flatnonzero(is_newline | (codes == ord(separator)))
    if len(ends) != width * np.count_nonzero(is_newline):
        return None
    if not is_newline[ends[width - 1 :: width]].all():
        return None
    lengths = np.diff(ends, prepend=-1) - 1
    if separator == " " and not lengths.all():  # several spaces are one separator
        return None
    if '"' in text:
        if (quoted := _quoted(np.flatnonzero(codes == _QUOTE), ends, lengths)) is None:
            return None
        lengths[quoted] -= 2
    offsets = np.zeros(len(ends) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    content = data.translate(None, f'{separator}\n"'.encode())
    fields = pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(content))
    if not content.isascii() or np.frombuffer(content, np.uint8).min(initial=255) <= ord(" "):
        fields = pc.utf8_trim_whitespace(fields)
    else:
        fields = pa.concat_arrays([fields])  # into Arrow's memory, which can be given back
    names = fields.take(np.arange(0, len(fields), width))
    return fields if pc.min(pc.binary_length(names)).as_py() else None


def _quoted(quotes: Ints, ends: Ints, lengths: Ints) -> Ints | None:
    """The fields that are in quotes, or None if a quote is anywhere but around a whole field."""
    opening, closing = quotes[::2], quotes[1::2]
    fields = np.searchsorted(ends, opening)
    starts, lasts = ends[fields] - lengths[fields], ends[fields] - 1
    return fields if np.array_equal(starts, opening) and np.array_equal(lasts, closing) else None

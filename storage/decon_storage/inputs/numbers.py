"""Text to numbers, as people and spreadsheets write them."""

import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decon_core.arrays import Floats

MISSING = ("", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>")

# What a spreadsheet shows for a formula that failed. #N/A alone is meant as a missing value.
FAILED_FORMULA = re.compile(r"#(DIV/0!|NAME\?|[A-ZÀ-Ý_¡]{3,12}[!?])|Err:\d{3}")

_GROUPING = r"[ '’\x{a0}\x{202f}\x{2009}](\d{3})"
_GROUPED = r"^[-+]?[1-9]\d{0,2}[%s]\d{3}$"  # 1,234 and 1.234 can be read two ways
_DECIMAL_COMMA = r",(\d{1,2}|\d{4,})$"
_MANY = 20
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?%?$"


class NumberError(Exception):
    """The text at a position, counted over all blocks, cannot be read."""

    def __init__(self, position: int, fault: str) -> None:
        self.position = position
        self.fault = fault


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+−]?[\d.,]*\d[\d.,\s']*([eE][-+]?\d+)?\s*%?", text.strip()))


def parse_numbers(blocks: Callable[[], Iterable[pa.Array]], count: int) -> Floats:
    """Missing values become NaN. One decimal mark is chosen for all the blocks together."""
    values = np.empty(count)
    try:
        for where, block in _placed(blocks()):
            values[where] = _plain(block)
    except pa.ArrowInvalid:
        if _fill_from_decimal_commas(values, blocks()):
            return values
        decimal = _decimal_mark(lambda: map(_ungrouped, blocks()))
        for where, block in _placed(blocks()):
            values[where] = _localised(_ungrouped(block), decimal, where.start)
    return values


def ambiguity(mark: str) -> str:
    return (
        f"could hold a decimal {mark} or a thousands separator. Save the table as xlsx, or with "
        "tabs, decimal points and no thousands separator."
    )


def doubtful_point(blocks: Iterable[pa.Array]) -> int | None:
    """The position of a value like 1.234, if all others are like it or whole and under 1000."""
    first, whole = None, False
    for where, block in _placed(blocks):
        grouped = pc.match_substring_regex(block, _GROUPED % ".")
        small = pc.match_substring_regex(block, r"^\d{1,3}$").true_count
        if grouped.true_count + small + _is_missing(block).true_count < len(block):
            return None
        whole |= small > 0
        if first is None and grouped.true_count:
            first = where.start + pc.index(grouped, True).as_py()
    return first if whole else None


def _placed(blocks: Iterable[pa.Array]) -> Iterator[tuple[slice, pa.Array]]:
    start = 0
    for block in blocks:
        yield slice(start, start + len(block)), block
        start += len(block)


def _is_missing(block: pa.Array) -> pa.Array:
    return pc.is_in(block, pa.array(MISSING))


def _plain(block: pa.Array) -> Floats:
    text = np.frombuffer(block.buffers()[2] or b"", np.uint8)
    # A missing value is blank or has letters, and looking for those is quicker.
    if text.max(initial=0) > ord("9") or not pc.min(pc.binary_length(block)).as_py():
        block = pc.if_else(_is_missing(block), None, block)
    return np.asarray(block.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _fill_from_decimal_commas(values: Floats, blocks: Iterable[pa.Array]) -> bool:
    """The quick way, which holds if commas are the only marks, and one cannot mark thousands."""
    is_certain = False
    for where, block in _placed(blocks):
        validity, offsets, text = block.buffers()
        if b"." in (text := bytes(text or b"")):
            return False
        buffers = [validity, offsets, pa.py_buffer(text.replace(b",", b"."))]
        pointed = pa.Array.from_buffers(block.type, len(block), buffers, offset=block.offset)
        try:
            values[where] = _plain(pointed)
        except pa.ArrowInvalid:
            return False
        is_certain = is_certain or pc.match_substring_regex(block, _DECIMAL_COMMA).true_count > 0
    return is_certain


def _ungrouped(block: pa.Array) -> pa.Array:
    block = pc.replace_substring_regex(pc.replace_substring(block, "−", "-"), _GROUPING, r"\1")
    return pc.replace_substring_regex(block, r"[\s\x{a0}]%$", "%")


def _pattern(decimal: str) -> str:
    """Numbers with this decimal mark, whose thousands the other mark may group."""
    group = "," if decimal == "." else "."
    whole = rf"(\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)"
    return rf"^[-+]?{whole}([{decimal}]\d*)?([eE][-+]?\d+)?%?$"


def _decimal_mark(blocks: Callable[[], Iterable[pa.Array]]) -> str:
    """The mark under which more values are numbers."""
    fitting = dict.fromkeys(".,", 0)
    for block in blocks():
        for mark in fitting:
            fitting[mark] += pc.match_substring_regex(block, _pattern(mark)).true_count
    if fitting["."] != fitting[","]:
        return max(fitting, key=fitting.__getitem__)
    unclear, whole = [], False
    for where, block in _placed(blocks()):
        unclear += [where.start + np.flatnonzero(pc.match_substring_regex(block, _GROUPED % ","))]
        whole |= pc.match_substring_regex(block, r"^[1-9]\d{0,2}$").true_count > 0
    positions = np.concatenate(unclear)
    # Decimals would not all have three digits, in a table that writes whole numbers with none.
    if len(positions) and not (whole and len(positions) >= _MANY):
        raise NumberError(positions[0], ambiguity("comma"))
    return "."


def _localised(block: pa.Array, decimal: str, start: int) -> Floats:
    plain = pc.replace_substring(block, "," if decimal == "." else ".", "")
    plain = pc.replace_substring(plain, ",", ".")
    fits = pc.and_(
        pc.match_substring_regex(block, _pattern(decimal)), pc.match_substring_regex(plain, _NUMBER)
    )
    if (bad := pc.index(pc.or_(fits, _is_missing(block)), False).as_py()) >= 0:
        raise NumberError(
            start + bad,
            "is not a number like the others. Correct it, or leave it blank if it is missing.",
        )
    percent = pc.ends_with(plain, "%").to_numpy(zero_copy_only=False)
    return _plain(pc.utf8_rtrim(plain, "%")) / np.where(percent, 100, 1)

"""Markdown in which users' names stay text."""

import re
from collections.abc import Iterable


def markdown_text(value: object) -> str:
    """Character references keep a name from being read as Markdown or HTML."""
    if value is None:
        return ""
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return re.sub(r"[\\`*_\[\]<>|&#~!$:@\r\n]", lambda found: f"&#{ord(found[0])};", text)


def markdown_table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """The cells are Markdown already."""
    header = list(header)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])

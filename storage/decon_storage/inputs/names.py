"""Headings and lists of names. `decon_core.lineage.spelling` says when two names match."""

import re
from collections import Counter
from collections.abc import Sequence

from decon_core.lineage.spelling import folded, positions

__all__ = ["folded", "heading_key", "one_spelling", "positions", "repeated"]


def heading_key(heading: str) -> str:
    """`Stage from (min)`, `stage-from` and `stage_from` are one heading."""
    return re.sub(r"\(.*\)|[\W_]", "", heading.casefold())


def one_spelling(names: Sequence[str]) -> list[str]:
    """Names that differ only in letter case, all spelt as the first is."""
    spellings: dict[str, str] = {}
    return [spellings.setdefault(folded(name), name) for name in names]


def repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]

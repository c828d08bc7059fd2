"""Matching names across files, which people type in different ways."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from decon_core.arrays import Ints

_DASHES = str.maketrans("‐‑‒–—−\xa0", "------ ")


def folded(name: str) -> str:
    """A name without its letter case, or the dashes that word processors put in."""
    return name.translate(_DASHES).casefold()


def heading_key(heading: str) -> str:
    """`Stage from (min)`, `stage-from` and `stage_from` are one heading."""
    return re.sub(r"\(.*\)|[\W_]", "", heading.casefold())


def positions(wanted: Sequence[str], among: Sequence[str]) -> Ints:
    """Where each name is, or -1. Spelling is forgiven only where that leaves one candidate."""
    exact = {name: position for position, name in enumerate(among)}
    found = np.array([exact.get(name, -1) for name in wanted], dtype=int)
    if (found < 0).any():
        keys = [folded(name) for name in among]
        counts, taken = Counter(keys), set(found.tolist())
        loose = {key: at for at, key in enumerate(keys) if counts[key] == 1 and at not in taken}
        for lost in np.flatnonzero(found < 0).tolist():
            found[lost] = loose.get(folded(wanted[lost]), -1)
    return found


def repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]

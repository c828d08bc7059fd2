"""The one rule by which names match, whether typed by a user or read from a file.

An exact match wins. Next come names that differ only in letter case, kind of dash or Ensembl
version, and last those of which one is what R's `make.names` makes of the other.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from decon_core.arrays import Ints
from decon_core.errors import InputError, listed, suggestion

_DASHES = str.maketrans("‐‑‒–—−\xa0", "------ ")
_VERSIONED = re.compile(
    r"(?:gene:|transcript:)?(ENS[A-Z]*\d+|[NX][MR]_\d+|WBGene\d+|FB[a-z]{2}\d+)(\.\d+)?(\|.*)?",
    re.IGNORECASE,
)
_NOT_IN_R = re.compile(r"[^\w.]")
_STARTS_WELL_IN_R = re.compile(r"[^\W\d_]|\.(?!\d)")


def folded(name: str) -> str:
    """A name without its letter case, or the dashes that word processors put in."""
    return name.lower() if name.isascii() else name.translate(_DASHES).casefold()


def is_database_id(name: str) -> bool:
    """Whether it is an id of Ensembl, RefSeq, WormBase or FlyBase."""
    return bool(_VERSIONED.fullmatch(name))


def unversioned(name: str) -> str:
    """Only databases' ids have versions; the .10 of Y110A7A.10 is part of the name."""
    match = _VERSIONED.fullmatch(name)
    return match[1] if match else name


def loosest(name: str) -> str:
    """Equal for any two names that can match, and for some that cannot. For counting matches."""
    key = _key(name)
    return key if key.isalnum() and key[0].isalpha() else _as_in_r(key)


def _key(name: str) -> str:
    return folded(unversioned(name))


def _as_in_r(key: str) -> str:
    return ("" if _STARTS_WELL_IN_R.match(key) else "x") + _NOT_IN_R.sub(".", key)


class Names:
    """Positions by name. Among equally good matches, an earlier list wins over a later."""

    def __init__(self, kind: str, *lists: Sequence[str]) -> None:
        self.kind, self.lists = kind, lists
        self._by_key: dict[str, list[tuple[int, int]]] = {}
        for rank, names in enumerate(lists):
            for position, name in enumerate(names):
                if name:
                    self._by_key.setdefault(_key(name), []).append((rank, position))

    @cached_property
    def _by_r_name(self) -> dict[str, list[tuple[int, int]]]:
        found: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for key, places in self._by_key.items():
            found[_as_in_r(key)] += places
        return found

    def spelt_alike(self, name: str) -> list[int]:
        return self._best(name, self._by_key.get(_key(name), []))

    def altered_by_r(self, name: str) -> list[int]:
        key = _key(name)
        if (altered := _as_in_r(key)) == key:
            return self._best(name, self._by_r_name.get(key, []))
        if f"{altered}.1" in self._by_key:  # R made one name of two, as of elt-2+ and elt-2-
            return []
        return self._best(name, self._by_key.get(altered, []))

    def _best(self, name: str, places: list[tuple[int, int]]) -> list[int]:
        if len(places) < 2:
            return [position for _, position in places]
        fits = [(self.lists[rank][position] != name, rank) for rank, position in places]
        best = min(fits)
        return [position for (_, position), fit in zip(places, fits, strict=True) if fit == best]

    def every(self, name: str, cure: str = "Check its spelling.") -> list[int]:
        """The positions that bear a name, which is at least one."""
        name = name.strip()
        if found := self.spelt_alike(name) or self.altered_by_r(name):
            return found
        hint = suggestion(name, (known for names in self.lists for known in names if known))
        raise InputError(f"There is no {self.kind} {name!r} in this run.{hint or ' ' + cure}")

    def one(self, name: str) -> int:
        first, *others = self.every(name)
        if others:
            meant = listed(self.lists[0][position] for position in (first, *others))
            raise InputError(f"{name!r} names more than one {self.kind}. Give one of {meant}.")
        return first


def positions(wanted: Sequence[str], among: Sequence[str]) -> Ints:
    """Where each name is, or -1. Spelling is forgiven only where that leaves one candidate."""
    exact = {name: position for position, name in enumerate(among)}
    found = [exact.get(name, -1) for name in wanted]
    if -1 in found and len(taken := set(found) - {-1}) < len(among):
        names = Names("name", among)
        for match in (names.spelt_alike, names.altered_by_r):
            lost = {name for name, at in zip(wanted, found, strict=True) if at < 0}
            claims = {name: at[0] for name in lost if len(at := match(name)) == 1}
            claimants = Counter(at for _, at in {(_key(name), at) for name, at in claims.items()})
            free = {name: at for name, at in claims.items() if claimants[at] == 1}
            free = {name: at for name, at in free.items() if at not in taken}
            found = [free.get(name, at) for name, at in zip(wanted, found, strict=True)]
            taken |= set(free.values())
    return np.array(found, dtype=int)

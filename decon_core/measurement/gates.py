"""Sorting gates: the reporters that a cell must show, and those that it must not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats
from decon_core.errors import InputError

_UNSORTED = ("all", "unsorted")
_MINUS = str.maketrans("‐‑‒–—−⁻⁺", "-------+")
# Names hold hyphens too, so a minus is a sign only in brackets or at the end of a word.
_TERM = re.compile(
    r"([^+(),;/&]+?)\s*(?:\(\s*([+-])\s*\)|(\+|-(?=$|[\s,;/&])))[\s,;/&]*(?:and\s+)?"
)


@dataclass(frozen=True)
class Gate:
    """Pairs of a reporter and whether it is on. With none, the gate is `all`."""

    terms: tuple[tuple[str, bool], ...] = ()

    @classmethod
    def of(cls, reporter: str) -> "Gate":
        """The cells in which one reporter is on."""
        return cls(((reporter, True),))

    @classmethod
    def parse(cls, text: str) -> "Gate":
        """Read `all`, `pha-4+`, `pha-4 (-)` or `ceh-6+ hlh-16-`."""
        text = " ".join(text.translate(_MINUS).split())
        if text.lower() in _UNSORTED:
            return cls()
        signs: dict[str, bool] = {}
        start = 0
        while start < len(text) or not signs:
            term = _TERM.match(text, start)
            if term is None or len(text) > 1000:
                raise InputError(
                    "is not a gate. Write all, or reporters with their signs: pha-4+, pha-4- or "
                    "ceh-6+ hlh-16-."
                )
            positive = (term[2] or term[3]) == "+"
            if signs.setdefault(term[1], positive) != positive:
                raise InputError(f"asks for {term[1]!r} both on and off. Keep one sign.")
            start = term.end()
        return cls(tuple(sorted(signs.items())))

    def __str__(self) -> str:
        return " ".join(name + "-+"[positive] for name, positive in self.terms) or "all"

    @property
    def reporters(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.terms)

    def membership(self, on: Floats, reporters: Sequence[str]) -> Floats:
        """Each cell's chance to pass, from its chance to be on for each reporter."""
        passing = np.ones(len(on))
        for name, positive in self.terms:
            chance = on[:, reporters.index(name)]
            passing *= chance if positive else 1 - chance
        return passing

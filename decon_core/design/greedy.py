"""Gates picked one at a time, each the best addition to those before it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Protocol

import numpy as np

from decon_core.arrays import Floats
from decon_core.measurement.gates import Gate

_ANCHORS = 3  # the best reporters of a step, each then tried with every second colour
_SMALLEST_TWO_COLOUR = 0.01  # of the cells: a rarer gate would hold mostly mis-sorted ones
_SAME = 0.011  # rows this close are one gate, written with two decimals


class Criterion(Protocol):
    @property
    def correlation(self) -> float:
        """What to expect between estimate and truth, with the rows added so far."""

    def scores(self, gates: Sequence[Gate], rows: Floats) -> Floats:
        """For each candidate row, the correlation with it added, or less if it is far behind."""

    def add(self, gate: Gate, row: Floats) -> None: ...


@dataclass(frozen=True, eq=False)
class Candidates:
    """The gates that may be sorted. `on` is cells × reporters: each cell's chance to be on."""

    on: Floats
    reporters: tuple[str, ...]
    negative: bool = False
    two_colour: bool = False

    @property
    def signs(self) -> tuple[bool, ...]:
        return (True, False) if self.negative else (True,)

    def single(self) -> tuple[list[Gate], Floats]:
        """One-colour gates that pass some cells and stop others, and their rows."""
        divides = (self.on.max(axis=0) >= 0.5) & (self.on.min(axis=0) < 0.5)
        names = [name for name, useful in zip(self.reporters, divides, strict=True) if useful]
        return self._with_rows([Gate((term,)) for term in product(names, self.signs)])

    def paired(self, anchors: Sequence[str]) -> tuple[list[Gate], Floats]:
        """Two-colour gates on one of the anchors."""
        terms = product(product(anchors, self.signs), product(self.reporters, self.signs))
        pairs = {tuple(sorted(pair)) for pair in terms if pair[0][0] != pair[1][0]}
        gates, rows = self._with_rows([Gate(pair) for pair in sorted(pairs)])
        large = np.flatnonzero((rows >= 0.5).mean(axis=1) >= _SMALLEST_TWO_COLOUR)
        return [gates[index] for index in large], rows[large]

    def _with_rows(self, gates: list[Gate]) -> tuple[list[Gate], Floats]:
        on = np.asfortranarray(self.on)
        rows = [gate.membership(on, self.reporters) for gate in gates]
        return gates, np.reshape(rows, (len(gates), len(on)))


def greedy(
    criterion: Criterion, candidates: Candidates, start: Floats, barred: Collection[str] = ()
) -> Iterator[tuple[Gate, Floats]]:
    """Gates and their rows, best first, until none is left.

    The criterion holds the rows of `start` already, and is given each gate that follows.
    `barred` are names of rows, which a lab's own version of a gate may already have taken.
    """
    taken = list(start)
    singles, single_rows = candidates.single()
    while singles:
        gates, rows, scores = singles, single_rows, criterion.scores(singles, single_rows)
        if candidates.two_colour:
            leaders = dict.fromkeys(singles[index].reporters[0] for index in _best_first(scores))
            pairs, pair_rows = candidates.paired(list(leaders)[:_ANCHORS])
            gates, rows = gates + pairs, np.vstack([rows, pair_rows])
            scores = np.concatenate([scores, criterion.scores(pairs, pair_rows) if pairs else []])
        allowed = (index for index in _best_first(scores) if row_name(gates[index]) not in barred)
        fresh = (index for index in allowed if _is_new(rows[index], taken))
        if (best := next(fresh, None)) is None:
            return
        taken.append(rows[best].copy())
        criterion.add(gates[best], taken[-1])
        yield gates[best], taken[-1]


def row_name(gate: Gate) -> str:
    """What a sort matrix calls a gate: a positive one-colour gate goes by its reporter."""
    return str(gate).removesuffix("+") if len(gate.terms) == 1 else str(gate)


def _best_first(scores: Floats) -> Floats:
    # Rounded, so that gates of equal worth keep their order on every processor.
    return np.argsort(-np.round(scores, 12), kind="stable")


def _is_new(row: Floats, taken: list[Floats]) -> bool:
    return all(np.abs(row - other).max() > _SAME for other in taken)

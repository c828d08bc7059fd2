"""Whether the samples, the design and a single-cell reference agree.

A gate's contrast is each gene's log level there less its mean over the gates, which no platform
factor changes. It is correlated with the contrast that the reference predicts from the gate's
stated cells, and from its estimated make-up, which is the best that any cells could do.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.errors import InputError
from decon_core.measurement.calibration import Calibration
from decon_core.measurement.composition import Signatures, estimate_composition
from decon_core.measurement.estimated_sorting import gate_levels

_FEWEST_GENES = 20
_FLOOR = 0.2  # of a gene's average
_TYPED = 0.7  # share of a gate whose cells must have a type, for it to be judged
_INSIDE = 0.7  # share of a sample in its own cells, at which it is right whatever they weigh
_POOR, _GOOD = 0.3, 0.9  # of the estimate's correlation
_UNRELATED_LEVELS = 0.25  # a correlation; other platforms and stages reach 0.6
_FEW_GATES = 3  # so few can all be wrong by one swap


@dataclass(frozen=True, eq=False)
class ReferenceCheck:
    """`observed` is genes × gates, `profiles` genes × types; the shares are gates × types.

    A gate `is_doubtful` if much of its estimate lies outside its cells.
    """

    types: tuple[str, ...]
    observed: Floats
    profiles: Floats
    stated: Floats
    estimated: Floats
    is_doubtful: Bools

    @classmethod
    def of(cls, calibration: Calibration) -> "ReferenceCheck | None":
        """None if there are too few genes or gates to tell."""
        problem, sorting = calibration.problem, calibration.sorting
        design, reference = problem.design, problem.reference
        if reference is None or len(sorting.first) < 2 or not design.sizes.all():
            return None
        read_size = calibration.read_size * problem.per_unit / design.sizes
        values = problem.totals / design.sizes
        levels, read_size = gate_levels(values, read_size, sorting.replicate, problem.uncounted)
        signatures = calibration.signatures or Signatures.of(reference, levels)
        observed = levels[signatures.genes]
        if (whole := ~np.isnan(observed).any(axis=1)).sum() < _FEWEST_GENES:
            return None
        if calibration.composition is not None:
            stated = estimated = calibration.composition[sorting.first]
            inside = np.ones(len(stated))
        else:
            members = reference.type_of_cell[:, None] == np.arange(len(reference.types))
            stated = (design.matrix / design.sizes[:, None])[sorting.first] @ members
            estimated = estimate_composition(
                levels, read_size, signatures, with_errors=False
            ).shares
            passing = sorting.membership[sorting.first] @ members / members.sum(axis=0).clip(1)
            inside = np.vecdot(estimated, np.where(members.any(axis=0), passing, 1))
        return cls(
            reference.types,
            observed[whole],
            signatures.mean[whole],
            stated,
            estimated,
            inside < _INSIDE,
        )

    @property
    def _every_gate(self) -> Bools:
        return np.ones(len(self.stated), dtype=bool)

    def correlations(self, shares: Floats, trusted: Bools | None = None) -> Floats:
        """Of each gate's contrast with the `trusted` ones, found and predicted."""
        trusted = self._every_gate if trusted is None else trusted
        contrasts = (_contrasts(x, trusted) for x in (self.observed, self.profiles @ shares.T))
        return _correlations(*contrasts)

    def agreement(self, trusted: Bools | None = None) -> Floats:
        """By the stated cells: as they are, or with each type as abundant as the samples show."""
        kept = self._every_gate if trusted is None else trusted
        typed = self.stated.sum(axis=1, keepdims=True)
        average = self.stated.sum(axis=0) / max(self.stated.sum(), 1e-300)
        reweighted = stated = self.stated + (1 - typed) * average + 1e-9
        for _ in range(10):
            found = self.estimated[kept].sum(axis=0) + 1e-6
            reweighted = reweighted * found / reweighted[kept].sum(axis=0)
            reweighted /= reweighted.sum(axis=1, keepdims=True)
        return np.maximum(*(self.correlations(shares, kept) for shares in (stated, reweighted)))

    @property
    def _by_chance(self) -> float:
        """A bound on the correlation that an estimate reaches with unrelated profiles."""
        free = (self.estimated > 1e-3).sum(axis=1).mean()
        return min(0.08 + 1.5 * float(np.sqrt(free / len(self.observed))), 0.7)

    @property
    def explains_nothing(self) -> bool:
        """Whether no make-up, stated or estimated, explains how the samples differ."""
        if np.median(self.correlations(self.estimated)) > self._by_chance:
            return False
        noise = 0.03 + 2 / np.sqrt(len(self.observed))
        return self.stated is self.estimated or np.median(self.correlations(self.stated)) < noise

    @property
    def level_correlation(self) -> float:
        """Of the genes' overall log levels, in the samples and in the reference."""
        both = self.observed, self.profiles @ self.estimated.T
        return float(_correlations(*(np.log(x.mean(axis=1, keepdims=True)) for x in both))[0])

    @property
    def confirmed(self) -> Bools:
        """The gates whose own cells explain them nearly as well as any could."""
        found = self.agreement()
        return (found > self._by_chance) & (found > _GOOD * self.correlations(self.estimated))

    def disagreeing(self) -> Ints | None:
        """The gates whose cells are not the stated ones, or None if most are such.

        The worst is dropped and the rest are judged again, since it spoils their contrasts.
        """
        trusted = self._every_gate
        judged = self.stated.sum(axis=1) >= _TYPED
        while True:
            best, found = self.correlations(self.estimated, trusted), self.agreement(trusted)
            clear = judged & self.is_doubtful & trusted & (best > self._by_chance)
            poor = clear & (found < _POOR * best) & (best - found > 3 / np.sqrt(len(self.observed)))
            if judged.sum() <= _FEW_GATES:
                return np.flatnonzero(poor)
            if 2 * (~trusted).sum() > judged.sum() or poor.sum() > max(0.75 * judged.sum(), 3):
                return None
            if not poor.any():
                return np.flatnonzero(~trusted)
            trusted[np.argmax(poor * (best - found))] = False

    def unexpected(self, gate: int) -> list[str]:
        """The few types that a gate holds most of beyond what is stated."""
        excess = self.estimated[gate] - self.stated[gate]
        order = np.argsort(-excess, kind="stable")[:3]
        return [self.types[at] for at in order if excess[at] >= excess.max() / 4]


def refuse_unrelated(calibration: Calibration) -> None:
    """A make-up that is estimated from an unrelated reference would be noise."""
    check = ReferenceCheck.of(calibration)
    if check and check.explains_nothing and check.level_correlation < _UNRELATED_LEVELS:
        raise InputError(
            "The reference does not agree with the samples at all: it predicts neither which genes "
            "are strong nor how the samples differ, so their make-up cannot be estimated from it. "
            "Check that its gene names are on the right rows, and that it is of the same tissue."
        )


def _contrasts(levels: Floats, trusted: Bools) -> Floats:
    logs = np.log(levels / levels.mean(axis=1, keepdims=True) + _FLOOR)
    return logs - logs[:, trusted].mean(axis=1, keepdims=True)


def _correlations(first: Floats, second: Floats) -> Floats:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    squares = (first**2).sum(axis=0) * (second**2).sum(axis=0)
    return np.asarray((first * second).sum(axis=0) / np.sqrt(squares + 1e-12))

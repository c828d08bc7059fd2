"""Whether the samples, the design and a single-cell reference agree.

A gate's contrast is each gene's log level there less its mean over the gates, which no platform
factor changes. It is correlated with the contrast that the reference predicts: from the gate's
stated cells, and from its estimated make-up, which is the best that any cells could do.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.measurement.calibration import Calibration
from decon_core.measurement.composition import Signatures
from decon_core.measurement.estimated_sorting import GateLevels

FEWEST_GENES = 50
_FLOOR = 0.2  # of a gene's average


@dataclass(frozen=True, eq=False)
class ReferenceFit:
    """For each gate: correlations, and the stated and estimated shares of the types.

    `levels` is the correlation of the genes' overall log levels with the reference's.
    """

    by_design: Floats
    by_estimate: Floats
    stated: Floats
    estimated: Floats
    levels: float
    genes: int

    @classmethod
    def of(cls, calibration: Calibration) -> "ReferenceFit | None":
        """None if there are too few genes to tell."""
        problem, sorting = calibration.problem, calibration.sorting
        design, reference = problem.design, problem.reference
        assert reference is not None
        sizes = np.maximum(design.sizes, 1e-300)
        read_size = calibration.read_size * problem.per_unit / sizes
        gates = GateLevels.of(problem.totals / sizes, read_size, sorting.replicate, problem.uncounted)
        composition = calibration.composition or gates.composition(reference)
        signatures = composition.signatures
        observed = gates.levels[signatures.genes]
        whole = ~np.isnan(observed).any(axis=1)
        members = reference.type_of_cell[:, None] == np.arange(len(reference.types))
        stated = (design.matrix / sizes[:, None])[sorting.first] @ members
        estimated = composition.shares
        observed, profiles = observed[whole], signatures.mean[whole]
        # Cells with no type are taken to be like the average of the others.
        filled = stated + (1 - stated.sum(axis=1, keepdims=True)) * stated.sum(axis=0) / stated.sum()
        found = _contrasts(observed)
        by_design, by_estimate = (_correlations(found, _contrasts(profiles @ s.T)) for s in (filled, estimated))
        levels = _correlations(*(np.log(x.mean(axis=1, keepdims=True)) for x in (observed, profiles @ estimated.T)))
        return cls(by_design, by_estimate, stated, estimated, float(levels[0]), int(whole.sum()))


def _contrasts(levels: Floats) -> Floats:
    logs = np.log(levels / levels.mean(axis=1, keepdims=True) + _FLOOR)
    return logs - logs.mean(axis=1, keepdims=True)


def _correlations(first: Floats, second: Floats) -> Floats:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    squares = (first**2).sum(axis=0) * (second**2).sum(axis=0)
    return np.asarray((first * second).sum(axis=0) / np.sqrt(squares + 1e-12))

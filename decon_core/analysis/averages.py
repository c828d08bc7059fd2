"""Each gate's measured level, with its noise: what the data say before any method sees them.

A gate's average over its replicates has the variance `dispersion × level² + read_size × level`.
The transform `2 asinh(√(dispersion × level / read_size)) / √dispersion` makes that 1.
"""

from dataclasses import dataclass, replace

import numpy as np

from decon_core.arrays import Floats
from decon_core.numerics.blocks import by_blocks
from decon_core.problem import Noise, Problem

_LEAST_VARIATION = 0.02  # of one sample, which even exact data are allowed
_LEAST_LEVEL = 0.01  # of a gene's average: ratios between smaller levels mean nothing
_PRIOR_DEGREES = 10  # the weight of the common noise against a gene's own replicates
_OUTLIER = 9.0  # times the expected variance
_ANSCOMBE = 3 / 8  # of a read, which steadies the transform near 0


@dataclass(frozen=True, eq=False)
class GateAverages:
    """Genes × gates, in the units of the result. A level that was not measured is NaN.

    Attributes
    ----------
    rows, membership
        Gates × cells: each cell's share of the gate, and its chance to pass.
    common
        The variance of a relative error that all gates share, as batches cause.
    """

    level: Floats
    dispersion: Floats
    read_size: Floats
    rows: Floats
    membership: Floats
    common: float
    samples: list[str]  # the first of each gate

    @classmethod
    def of(cls, problem: Problem) -> "GateAverages":
        design = problem.design
        kept = np.flatnonzero(design.sizes > 0)
        noise = (design.noise or Noise.independent(0, len(design.matrix))).subset(kept)
        sizes = design.sizes[kept]
        members = (noise.replicate[:, None] == np.unique(noise.replicate)).astype(float)
        averaging = members / members.sum(axis=0)
        between = averaging.T @ noise.dispersion @ averaging
        gates = len(between)
        common = (between.sum() - np.trace(between)) / max(gates * (gates - 1), 1)
        of_one = np.maximum(np.diag(noise.dispersion), _LEAST_VARIATION**2) @ averaging
        of_all = np.maximum(np.diag(between) - common, _LEAST_VARIATION**2 / members.sum(axis=0))

        def by_gene(genes: slice) -> tuple[Floats, Floats, Floats]:
            values = problem.totals[genes, kept] / sizes
            known, values = ~np.isnan(values), np.nan_to_num(values)
            count = np.maximum(known @ members, 1)
            level = values @ members / count
            least = _LEAST_LEVEL * level.mean(axis=1, keepdims=True) * of_one + 1e-150
            one_read = np.maximum((noise.read_size / sizes) @ averaging, least)
            squares = (known * (values - level @ members.T) ** 2) @ members
            expected = of_one * level**2 + one_read * (level + one_read)
            excess = _excess(squares / expected, count - 1)
            return (
                np.where(known @ members > 0, level, np.nan),
                excess * of_all * members.sum(axis=0) / count,
                excess * one_read / count,
            )

        level, dispersion, read_size = by_blocks(by_gene, len(problem.totals))
        membership = design.matrix if problem.membership is None else problem.membership
        return cls(
            level,
            dispersion,
            read_size,
            averaging.T @ (design.matrix[kept] / sizes[:, None]),
            averaging.T @ membership[kept],
            float(common),
            [problem.samples[at] for at in kept[members.argmax(axis=0)]],
        )

    def of_genes(self, genes: slice) -> "GateAverages":
        names = ("level", "dispersion", "read_size")
        return replace(self, **{name: getattr(self, name)[genes] for name in names})


def of_genes(problem: Problem, genes: slice) -> Problem:
    """Some of the measurements."""
    return replace(problem, genes=problem.genes[genes], totals=problem.totals[genes])


def _excess(chi_square: Floats, degrees: Floats) -> Floats:
    """How much noisier a gene's replicates are than is typical, at least 1.

    A gate with an outlying replicate has its own factor, and leaves the other gates alone.
    """
    own = chi_square / np.maximum(degrees, 1)
    chi_squares = np.minimum(own, _OUTLIER) * degrees
    pooled = (_PRIOR_DEGREES + chi_squares.sum(axis=1)) / (_PRIOR_DEGREES + degrees.sum(axis=1))
    return np.where(own > _OUTLIER, own, np.maximum(pooled, 1)[:, None])


def stabilised(level: Floats, dispersion: Floats, read_size: Floats) -> Floats:
    """Levels on a scale where their noise has a standard deviation of 1."""
    reads = level / read_size + _ANSCOMBE
    return 2 * np.arcsinh(np.sqrt(dispersion * reads)) / np.sqrt(dispersion)

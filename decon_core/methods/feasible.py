"""Data that some non-negative expression can give: the measured totals, or the best stand-in.

Exact totals b become the `A x` of least `‖A x − b‖` with `x ≥ 0`. Noisy ones become `A x` at the
posterior mode of `shrinkage`'s model.
"""

from dataclasses import dataclass, replace

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.methods.base import Block, Status
from decon_core.methods.shrinkage import FlatPrior, Shrunk
from decon_core.numerics.distinct import Distinct
from decon_core.numerics.linalg import apply
from decon_core.numerics.projection import Projector
from decon_core.numerics.tiles import apply_to_each
from decon_core.problem import Design

# As shares of a gene's largest total: a misfit below the first is always put down to rounding,
# and one above the second never is, however few digits the data have.
_ROUNDING = (1e-5, 1e-3)


@dataclass(frozen=True, eq=False)
class Fit:
    """Feasible data for a block, with the expression of least norm that gives them.

    Attributes
    ----------
    levels
        Genes × distinct cells; `levels[:, distinct.of_column]` has every cell.
    totalling
        Rank × distinct cells: the sum of the columns of the cells that each stands for.
    shrunk
        How noisy data were weighed, and what that leaves uncertain.
    """

    levels: Floats
    totalling: Floats
    status: Ints
    shrunk: Shrunk | None = None

    @property
    def data(self) -> Floats:
        """`design.basis.rows @ x`, genes × rank."""
        return apply_to_each(self.totalling, self.levels)


class Feasible:
    """Moves exact data to the nearest feasible totals, and denoises noisy data."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.distinct = Distinct.columns(design.matrix)
        self._root_counts = np.sqrt(self.distinct.counts)
        self._projector = Projector(design.basis.rows[:, self.distinct.first] * self._root_counts)
        self._totalling = self._projector.rows * self._root_counts
        self._prior = FlatPrior(design, self._projector.gram)

    def fit(self, block: Block) -> Fit:
        return self._exact(block) if self.design.noise is None else self._denoised(block)

    def _project(self, data: Floats) -> Fit:
        return self._fit_of(*self._projector.project(data, guess=data))

    def _fit_of(self, points: Floats, converged: Bools) -> Fit:
        status = np.where(converged, Status.OK, Status.NOT_CONVERGED)
        return Fit(points / self._root_counts, self._totalling, status)

    def _denoised(self, block: Block) -> Fit:
        shrunk = self._prior.weigh(block)
        flat = np.outer(shrunk.level, self._root_counts)
        fit = self._fit_of(
            *self._projector.project(shrunk.data, shrunk.dual, shrunk.softness, flat)
        )
        return replace(fit, shrunk=shrunk)

    def _exact(self, block: Block) -> Fit:
        basis = self.design.basis
        fit = self._project(block.reduced(self.design)[0])
        misfit = abs(apply(basis.loadings, fit.data) - block.totals).max(axis=1)
        missed = np.flatnonzero(misfit > _ROUNDING[0] * block.totals.max(axis=1))
        if len(missed):
            totals = block.totals[missed]
            nearest = self._nearest(totals)
            again = self._project(apply(basis.coordinates, nearest))
            moved = abs(nearest - totals).max(axis=1) / totals.max(axis=1)
            adjusted = moved > _rounding_of(totals * block.scale[missed, None])
            again.status[adjusted & (again.status == Status.OK)] = Status.ADJUSTED
            fit.levels[missed], fit.status[missed] = again.levels, again.status
        return fit

    def _nearest(self, totals: Floats) -> Floats:
        """The feasible totals with the least sum of squared differences."""
        from scipy.optimize import nnls  # slow to import, and feasible data never need it

        matrix = np.ascontiguousarray(self.design.matrix[:, self.distinct.first])
        return np.array(
            [matrix @ nnls(matrix, gene, maxiter=100 * matrix.size)[0] for gene in totals]
        )


def _rounding_of(totals: Floats) -> Floats:
    """The last written digit of each gene's largest total, as a share of that total."""
    magnitude = 10 ** np.floor(np.log10(np.where(totals > 0, totals, 1)))
    leading = (totals / magnitude)[np.arange(len(totals)), totals.argmax(axis=1)]
    share = np.zeros(len(totals))
    for decimals in range(5, -1, -1):
        written = totals / magnitude
        short = (abs(written - written.round(decimals)) < 1e-11).all(axis=1)
        share[short] = 10.0**-decimals / leading[short]
    return share.clip(*_ROUNDING)

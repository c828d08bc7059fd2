"""One gene's distribution in a standard form, the same for exact and noisy data.

Cells with equal columns are one variable, their sum, which a Dirichlet draw splits again. In the
units of its centre, each variable is Gamma(shape, 1) and each error is standard normal, and they
are independent but for linear constraints.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.methods.mcmc.centre import Centre, find_centre
from decon_core.numerics.linalg import whitening

_RANK_TOLERANCE = 1e-9
_PINNED = 1e-11  # a variable with less of its variance left is fixed by the data


@dataclass(frozen=True, eq=False)
class Target:
    """Gamma variables and then errors, with `columns.T @ values` held at its value for `start`.

    Attributes
    ----------
    support
        Which distinct column each gamma variable is. The others are forced to zero.
    counts, cell_shape
        The number of cells in each gamma variable, and the shape of one cell's distribution.
    unit
        The expression that one unit of each gamma variable stands for.
    columns
        Variables × constraints, such that the constraints have unit covariance. Error k enters
        constraint k alone.
    """

    support: Ints
    counts: Ints
    cell_shape: float
    unit: Floats
    columns: Floats
    start: Floats

    @property
    def errors(self) -> int:
        return len(self.columns) - len(self.support)

    @property
    def cells_in(self) -> Ints:
        """The number of cells in every variable, which for an error is 0."""
        return np.append(self.counts, np.zeros(self.errors, int))

    @property
    def variances(self) -> Floats:
        """Of every variable, were it not constrained. A gamma variable's is its shape."""
        return np.concatenate([self.counts * self.cell_shape, np.ones(self.errors)])

    @property
    def leverage(self) -> Floats:
        """The share of each variable's variance that the constraints remove."""
        return self.variances * (self.columns**2).sum(axis=1)

    @property
    def is_pinned(self) -> Bools:
        return self.leverage[: len(self.support)] > 1 - _PINNED

    def values_at(self, expression: Floats) -> Floats:
        """Every variable, given the expression that the gamma variables stand for."""
        gammas = len(self.support)
        values = expression / self.unit
        if not self.errors:
            return values
        misfit = (self.start[:gammas] - values) @ self.columns[:gammas]
        return np.concatenate([values, misfit / self.columns[gammas:].diagonal()])


def uniform_target(rows: Floats, counts: Ints, data: Floats, coverage: Floats) -> Target:
    """The uniform distribution on `rows @ x = data, x ≥ 0`, which must not be empty.

    `coverage` is a positive combination of the rows.
    """
    support = np.arange(len(counts))
    kept_rows = rows
    while True:
        rate = coverage[support] / coverage[support].mean()
        centre = find_centre(kept_rows, data, np.empty((len(data), 0)), counts[support], rate)
        if not centre.forced.any():
            return _standard_form(centre, support, counts[support], 1.0)
        support = support[~centre.forced]
        _, strength, kept_rows = np.linalg.svd(rows[:, support], full_matrices=False)
        kept_rows = kept_rows[strength > _RANK_TOLERANCE * strength[0]]
        data = kept_rows @ centre.point[~centre.forced]


def posterior_target(
    rows: Floats, counts: Ints, data: Floats, covariance: Floats, shape: float, means: Floats
) -> Target:
    """Gamma priors of one `shape` and given `means`, with `data ~ N(rows @ x, covariance)`."""
    errors = np.linalg.cholesky(covariance)
    centre = find_centre(rows, data, errors, shape * counts, shape / means)
    return _standard_form(centre, np.arange(len(counts)), counts, shape)


def _standard_form(centre: Centre, support: Ints, counts: Ints, shape: float) -> Target:
    rows, errors = centre.rows / centre.rate, centre.errors
    whitener = whitening((rows * (counts * shape)) @ rows.T + errors @ errors.T)
    columns = (whitener @ rows).T
    if errors.size:
        axes, strength, _ = np.linalg.svd(whitener @ errors)
        columns = np.vstack([columns @ axes, np.diag(strength)])
    start = np.concatenate([centre.point * centre.rate, np.zeros(errors.shape[1])])
    return Target(support, counts, shape, 1 / centre.rate, np.ascontiguousarray(columns), start)

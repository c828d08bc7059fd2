"""What the rival models of a gene are given, and what each gives back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Explanation:
    """One model's account of one gene.

    `evidence` is the log density of the data. `moments` gives the cells' means and the variances
    of all targets (cells, then groups), and is called only if the model has some weight.
    """

    evidence: float
    moments: Callable[[], tuple[Floats, Floats]]


def log_density(precision_form: Floats, log_determinant: Floats, dimensions: Ints | int) -> Floats:
    """Of a normal law, from `rᵀ Σ⁻¹ r` and `log det Σ`."""
    return -(precision_form + log_determinant + dimensions * np.log(2 * np.pi)) / 2


def normalised(log_odds: Floats) -> tuple[Floats, float]:
    """Probabilities, and the logarithm of the sum of the odds."""
    top = log_odds.max()
    odds = np.exp(log_odds - top)
    total = odds.sum()
    return odds / total, float(top + np.log(total))


def row_sums(left: Floats, right: Floats) -> Floats:
    """The dot product of each pair of rows."""
    return np.einsum("...c,...c->...", left, right)

"""Many small non-negative least-squares problems, solved from their normal equations.

For `min ‖A x − y‖` over `x ≥ 0`, these have `G = Aᵀ A` and `b = Aᵀ y`.
"""

import numpy as np

from decon_core.arrays import Floats
from decon_core.numerics.accelerate import kernel
from decon_core.numerics.factorisations import cholesky_solve

_DEPENDENT = 1e-13  # a column with less than this share of its own is left at 0
_GRADIENT = 1e-13  # of the terms that a gradient is the difference of


def nonnegative(grams: Floats, targets: Floats) -> Floats:
    """Minimise `xᵀ G x / 2 − bᵀ x` over `x ≥ 0` for each row b of `targets`.

    `grams` is one G for all rows, or one for each. G may be singular.
    """
    size = targets.shape[1]
    solutions = np.zeros(targets.shape)
    grams = np.ascontiguousarray(grams, dtype=float).reshape(-1, size, size)
    _active_set(grams, np.ascontiguousarray(targets, dtype=float), solutions)
    return solutions


@kernel
def _active_set(grams: Floats, targets: Floats, solutions: Floats) -> None:
    """Lawson and Hanson's method, started from the positive part of the free solution."""
    size = targets.shape[1]
    factor, trial, free = np.empty((size, size)), np.empty(size), np.empty(size, np.int64)
    for problem in range(len(targets)):
        gram = grams[problem if len(grams) > 1 else 0]
        target, solution = targets[problem], solutions[problem]
        for index in range(size):
            free[index] = index
        count, feasible = size, False
        for _ in range(10 * size + 10):
            for row in range(count):
                trial[row] = target[free[row]]
                for column in range(row + 1):
                    factor[row, column] = gram[free[row], free[column]]
            cholesky_solve(factor, trial, count, 0.0, _DEPENDENT)
            step, blocking = 1.0, -1
            for index in range(count if feasible else 0):
                now = solution[free[index]]
                if trial[index] <= 0 and now <= step * (now - trial[index]):
                    step, blocking = now / (now - trial[index]) if now > 0 else 0.0, index
            kept = 0
            for index in range(count):
                column = free[index]
                solution[column] += step * (trial[index] - solution[column])
                if index == blocking or solution[column] <= 0:
                    solution[column] = 0
                else:
                    free[kept] = column
                    kept += 1
            if kept < count:
                count = kept
                continue
            feasible = True
            steepest, entering = 0.0, -1
            for column in range(size):
                if solution[column] == 0:
                    gradient = target[column] - _GRADIENT * abs(target[column])
                    for index in range(count):
                        gradient -= gram[column, free[index]] * solution[free[index]]
                    if gradient > steepest:
                        steepest, entering = gradient, column
            if entering < 0:
                break
            free[count] = entering
            count += 1

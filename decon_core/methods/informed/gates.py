"""The distinct gates behind a problem's samples."""

import numpy as np

from decon_core.arrays import Floats
from decon_core.problem import Problem


def gate_signs(problem: Problem) -> Floats:
    """Samples × gates: 1 for a gate's replicates, and -1 for those of its complement."""
    rows = _membership(problem)
    centred = rows - rows.max() / 2
    lengths = np.maximum(np.linalg.norm(centred, axis=1), 1e-12)
    cosine = centred @ centred.T / np.outer(lengths, lengths)
    tied = abs(cosine) > 1 - 1e-5
    return (np.sign(cosine) * tied)[:, np.unique(tied.argmax(axis=1))]


def gates_as_atlas(problem: Problem) -> Floats:
    """Cells × gates. A gate is a reporter called on or off, so gates make a rough atlas.

    Where both sides of a gate were sorted, the smaller is taken to be the lit one.
    """
    rows = _membership(problem)
    sizes = np.where(gate_signs(problem).T != 0, rows.sum(axis=1), np.inf)
    return rows[sizes.argmin(axis=1)].T


def _membership(problem: Problem) -> Floats:
    return problem.design.matrix if problem.membership is None else problem.membership

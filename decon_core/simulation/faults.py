"""What goes wrong between an embryo and a table of fractions."""

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy


def wrong_entries(
    matrix: Floats, anatomy: Anatomy, share: float, rng: np.random.Generator
) -> Floats:
    """Each entry α becomes 1 − α in random sublineages of single fractions.

    `share` is of all entries. An unsorted row has no gate to get wrong, and is spared.
    """
    gated = np.flatnonzero((matrix < 1).any(axis=1))
    wrong = np.zeros(matrix.shape, dtype=bool)
    wrong[gated] = _random_sublineages(anatomy, len(gated), round(share * matrix.size), rng)
    return np.where(wrong, 1 - matrix, matrix)


def lost_cells(matrix: Floats, anatomy: Anatomy, share: float, rng: np.random.Generator) -> Floats:
    """Random sublineages, `share` of the cells in all, vanish from every fraction."""
    return matrix * ~_random_sublineages(anatomy, 1, round(share * len(anatomy)), rng)


def noisy(totals: Floats, sd: float, rng: np.random.Generator, model: str = "lognormal") -> Floats:
    """Genes × fractions, each times a factor with mean 1 and standard deviation `sd`.

    `lognormal` and `normal` (the paper's text, cut at 0) draw a factor for each measurement.
    `per-gene` draws one for all of a gene's fractions, as the authors' script does; its sign is
    dropped, since negative totals have no solution.
    """
    if model == "per-gene":
        return totals * np.abs(rng.normal(1, sd, (len(totals), 1)))
    if model == "normal":
        return totals * np.maximum(rng.normal(1, sd, totals.shape), 0)
    variance = np.log1p(sd**2)
    return totals * rng.lognormal(-variance / 2, np.sqrt(variance), totals.shape)


def read_counts(totals: Floats, depths: Floats, rng: np.random.Generator) -> Ints:
    """Genes × samples: libraries of about `depths` reads, shared out among these genes."""
    libraries = totals.sum(axis=0)
    return rng.poisson(totals * (depths / np.where(libraries > 0, libraries, 1)))


def _random_sublineages(
    anatomy: Anatomy, rows: int, entries: int, rng: np.random.Generator
) -> Bools:
    """Rows × cells with `entries` marked, in whole sublineages, or single cells with no tree."""
    start, stop = anatomy.lineage_start, anatomy.lineage_stop
    if anatomy.tree is None:
        start, stop = np.arange(len(anatomy)), np.arange(len(anatomy)) + 1
    marked = np.zeros((rows, len(anatomy)), dtype=bool)
    for choice in rng.permutation(rows * len(start)):
        if not entries:
            break
        row, lineage = divmod(choice, len(start))
        cells = marked[row, start[lineage] : stop[lineage]]
        if (fresh := int(np.count_nonzero(~cells))) <= entries:
            cells[:] = True
            entries -= fresh
    return marked

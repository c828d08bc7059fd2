"""The study's genes and gates, and the problem that one case poses for some of its genes."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.measurement.sorting import with_purity
from decon_core.problem import Design, Noise, Problem
from decon_core.simulation import faults
from decon_core.simulation.datasets import Genes, correlation_based, imaged, lineage_based
from decon_core.simulation.patterns import Levels
from decon_core.simulation.streams import stream
from decon_core.study.cases import GAMMA_MEAN, RANDOM_GATES, Case

_NOISE_MODELS = {"noise": "normal", "noise-modelled": "normal", "noise-per-gene": "per-gene"}


@dataclass(frozen=True, eq=False)
class StudyData:
    """Everything that the study's results depend on, but for the cases.

    Attributes
    ----------
    gates
        The sort matrix: the unsorted sample, then every gate in the order that it would be used.
    gated_on
        Reporters × rows of `gates`: whether the row was sorted on the reporter.
    atlas, traced
        Cells × reporters: intensities, and which were imaged rather than filled in.
    given, given_names
        The user's further patterns, genes × cells. There may be none.
    given_reporter
        For each of those, the reporter of the same name, or -1.
    thresholds
        The intensity above which a cell is on: for each reporter, then for the given patterns.
    """

    anatomy: Anatomy
    gates: Floats
    gated_on: Bools
    reporters: tuple[str, ...]
    atlas: Floats
    traced: Bools
    given: Floats
    given_names: tuple[str, ...]
    given_reporter: Ints
    thresholds: Floats
    seed: int

    def genes(self, case: Case) -> Genes:
        return _genes(self, case.dataset, case.level if case.fault == "gamma" else None)

    def reporter_of(self, case: Case) -> Ints:
        """For each gene, its own column of the atlas, or -1."""
        if case.dataset == "measured":
            return np.arange(len(self.reporters))
        return (
            self.given_reporter if case.dataset == "given" else np.full(len(self.genes(case)), -1)
        )

    def problem(self, case: Case, part: Ints) -> Problem:
        """Measurements of the genes at `part`, none of which is in the atlas.

        A gene skips the gates on its own reporter, and takes the next on the list in their place.
        The rows that it does not take are missing values.
        """
        genes, own = self.genes(case), self.reporter_of(case)
        order = np.arange(len(self.gates))
        if case.fault == RANDOM_GATES:
            stream(self.seed, case.fault, case.repeat).shuffle(order[1:])
        allowed = ~(self.gated_on[own] & (own >= 0)[:, None])[:, order]
        taken = allowed & (allowed.cumsum(axis=1) <= case.fractions + 1)
        rows = order[taken.any(axis=0)]
        believed, totals = self._measured(case, genes.truth, self.gates[rows])
        totals = np.where(taken[:, taken.any(axis=0)], totals, np.nan)[part]
        used = ~np.isnan(totals).all(axis=0)
        modelled = case.fault == "noise-modelled"
        noise = Noise.independent(case.level, used.sum()) if modelled else None
        return Problem(
            Design(believed[used], self.anatomy, noise),
            tuple(map(str, rows[used])),
            genes[part].names,
            totals[:, used],
            np.ones(used.sum()),
            atlas=np.delete(self.atlas, own[part][own[part] >= 0], axis=1),
        )

    def _measured(self, case: Case, truth: Floats, matrix: Floats) -> tuple[Floats, Floats]:
        """The sort matrix as the methods are told it, and every gene's totals.

        The draws ignore the method and the level, so that comparisons are paired.
        """
        model = _NOISE_MODELS.get(case.fault)
        rng = stream(self.seed, model or case.fault, case.repeat)
        real = matrix
        if case.fault == "wrong-entries":
            real = faults.wrong_entries(matrix, self.anatomy, case.level, rng)
        elif case.fault == "lost-cells":
            real = faults.lost_cells(matrix, self.anatomy, case.level, rng)
        elif case.fault == "mis-sorting":
            purity = np.full(len(matrix), 1 - case.level)
            real = matrix = with_purity(matrix, np.ones(matrix.shape), purity, per_cell=True)
        totals = truth @ real.T
        return matrix, faults.noisy(totals, case.level, rng, model) if model else totals


@lru_cache(maxsize=4)
def _genes(data: StudyData, dataset: str, shape: float | None) -> Genes:
    if dataset == "measured":
        return imaged(data.reporters, data.atlas.T, data.thresholds[:-1, None])
    if dataset == "given":
        return imaged(data.given_names, data.given, data.thresholds[-1])
    if dataset == "correlated":
        return correlation_based(data.atlas, data.seed)
    levels = Levels((shape, GAMMA_MEAN / shape) if shape else None)
    return lineage_based(dataset, data.anatomy, levels, data.seed)

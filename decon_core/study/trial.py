"""One case solved and scored for some of its genes."""

import time
from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Arrays, Floats, Ints
from decon_core.methods.base import Status
from decon_core.methods.resumable import Resumable
from decon_core.methods.solver import Solver
from decon_core.numerics import scores
from decon_core.study.cases import CHAIN_LENGTH, Case
from decon_core.study.data import StudyData

VERSION = 1  # raise it when a trial's outcome changes, so that stored ones are not reused
_CHAINS_TOGETHER = 8
_FAR = 4  # standard deviations: the paper's mark of an interval that missed
DETAILS = ("cell_mean", "cell_variance", "lineage_mean", "lineage_variance")


@dataclass(frozen=True)
class Trial:
    """`part` holds positions in the data set. A `detailed` trial keeps its estimates too."""

    case: Case
    part: tuple[int, ...]
    detailed: bool = False


def parts(
    data: StudyData, case: Case, genes: Ints, folds: int, chains: int | None
) -> list[tuple[int, ...]]:
    """Genes to solve together. Those of the atlas go in folds, each left out of its own prior.

    `chains` is the number of genes that one trial samples.
    """
    count = 1
    if issubclass(case.solver, Resumable):
        count = -(-len(genes) // (chains or _CHAINS_TOGETHER))
    elif case.solver.uses_atlas:
        held_out = int(np.count_nonzero(data.reporter_of(case)[genes] >= 0))
        count = max(-(-held_out // max(len(data.reporters) // folds, 1)), 1)
    return [tuple(genes[start::count].tolist()) for start in range(count)]


def run_trial(data: StudyData, trial: Trial) -> Arrays:
    """A value for each gene of every score, and the estimates if they are wanted."""
    case, part = trial.case, np.array(trial.part)
    problem, settings = data.problem(case, part), case.settings(data.seed)
    start = time.thread_time()
    learnt = case.solver.learn(problem, settings)
    learning = time.thread_time()
    solver = Solver(case.solver, settings, learnt, problem.design, problem.per_unit)
    result = solver.solve(problem.genes, problem.totals)
    solved = time.thread_time()
    outcome = _scored(data, case, part, result) | {
        "gene": np.array(problem.genes),
        "status": result["status"],
        "seconds": np.full(len(part), (solved - learning) / len(part)),
        "learning_seconds": np.full(len(part), (learning - start) / len(part)),
    }
    outcome |= {
        name: result[name]
        for name in ("ess", "median_ess", "rhat", "chain_length")
        if name in result
    }
    if trial.detailed or case.fault == CHAIN_LENGTH:
        outcome |= {name: result[name].astype("f4") for name in DETAILS}
    return outcome


def _scored(data: StudyData, case: Case, part: Ints, result: Arrays) -> Arrays:
    genes, anatomy = data.genes(case)[part], data.anatomy
    # A gene that failed, like a cell in no fraction, is scored as a guess with no skill.
    mean = np.nan_to_num(result["cell_mean"])
    outcome = {
        "correlation": scores.correlation(genes.truth, mean),
        "auc": scores.auc(genes.on, mean),
    }
    if case.dataset == "measured":
        traced = zip(genes.truth, mean, data.traced.T[part], strict=True)
        outcome["traced_correlation"] = np.array([_on_traced(*gene) for gene in traced])
    if case.solver.has_variance:
        z = scores.z_scores(genes.truth, result["cell_mean"], result["cell_variance"])
        averages = anatomy.group_means(genes.truth)[:, : len(anatomy.lineages)]
        outcome |= {
            "z_rms": np.sqrt(np.mean(np.minimum(z**2, scores.Z_LIMIT**2), axis=1)),
            "far_share": np.where(
                result["status"] == Status.FAILED, np.nan, (np.abs(z) > _FAR).mean(axis=1)
            ),
            "cell_coverage": scores.coverage(z),
            "mean_sd": np.sqrt(result["cell_variance"]).mean(axis=1),
        }
        if anatomy.lineages:
            z = scores.z_scores(averages, result["lineage_mean"], result["lineage_variance"])
            outcome["lineage_coverage"] = scores.coverage(z)
    return outcome


def _on_traced(truth: Floats, mean: Floats, traced: Floats) -> float:
    return float(scores.correlation(truth[traced], mean[traced])) if traced.any() else np.nan

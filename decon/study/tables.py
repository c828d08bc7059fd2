"""The study's tidy tables."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

from decon_core.numerics.scores import Z_LIMIT
from decon_core.study.cases import CHAIN_LENGTH, NO_FAULT
from decon_flows.evaluate.results import Results

SETTING = ["dataset", "fractions", "fault", "level"]
SCORES = ("auc", "correlation")
PAPER_METHODS = ("pinv", "constrained", "constrained-cov", "ep")
SIGNIFICANT = 0.05
_Z_EDGES = np.linspace(-Z_LIMIT - 0.05, Z_LIMIT + 0.05, 102)


def tables(results: Results) -> dict[str, pd.DataFrame]:
    return {
        "scores": results.scores,
        "summary": summary(results),
        "tests": paired_tests(results),
        "z_scores": z_histograms(results),
        "convergence": convergence(results),
        "times": times(results),
    }


def _by_gene(results: Results) -> pd.DataFrame:
    """Repeats are averaged first: they are not independent genes."""
    scores = results.scores.drop(columns=["repeat", "status"])
    return scores.groupby([*SETTING, "method", "gene"], sort=False).mean()


def summary(results: Results) -> pd.DataFrame:
    """Means over genes, with the standard errors of the two main scores."""
    groups = _by_gene(results).groupby([*SETTING, "method"], sort=False)
    errors = groups[list(SCORES)].sem().add_suffix("_se")
    return pd.concat([groups.size().rename("genes"), groups.mean(), errors], axis=1).reset_index()


def paired_tests(results: Results) -> pd.DataFrame:
    """Every pair of methods in every setting, by a paired t-test over genes.

    As in the paper, p is multiplied by the number of settings with that fault. A method is only
    called best if it beats every other, which needs no further correction.
    """
    rows = []
    for setting, genes in _by_gene(results).groupby(SETTING, sort=False):
        for score in SCORES:
            wide = genes[score].droplevel(SETTING).unstack("method")
            for first, second in combinations(wide.columns, 2):
                pair = wide[[first, second]].dropna().to_numpy().T
                with warnings.catch_warnings(action="ignore"):  # equal scores, or too few: NaN
                    t, p = ttest_rel(*pair)
                    difference = np.mean(pair[0] - pair[1])
                rows.append((*setting, score, first, second, pair.shape[1], difference, t, p))
    columns = [*SETTING, "score", "method", "other", "genes", "difference", "t", "p"]
    tests = pd.DataFrame(rows, columns=columns)
    settings = tests[SETTING].drop_duplicates()["fault"].value_counts()
    return tests.assign(p_bonferroni=np.minimum(tests["p"] * tests["fault"].map(settings), 1))


def significant_best(
    tests: pd.DataFrame, score: str, dataset: str, fractions: int, among: tuple[str, ...]
) -> str | None:
    """The method, if any, that beats all the others of `among` with no fault."""
    here = tests[
        (tests["score"] == score)
        & (tests["dataset"] == dataset)
        & (tests["fractions"] == fractions)
        & (tests["fault"] == NO_FAULT)
        & tests["method"].isin(among)
        & tests["other"].isin(among)
    ]
    rivals = len({*here["method"], *here["other"]}) - 1
    decided = here[here["p_bonferroni"] < SIGNIFICANT]
    wins = decided["method"].where(decided["difference"] > 0, decided["other"]).value_counts()
    return next((str(method) for method, count in wins.items() if count == rivals), None)


def z_histograms(results: Results) -> pd.DataFrame:
    rows = []
    centres = ((_Z_EDGES[1:] + _Z_EDGES[:-1]) / 2).round(2)
    for method in results.detailed_methods:
        for group, estimates in results.by_group_size(method).items():
            counts, _ = np.histogram(estimates.z, _Z_EDGES)
            rows += [(method, group, *bar) for bar in zip(centres, counts, strict=True)]
    return pd.DataFrame(rows, columns=["method", "group", "z", "count"])


def convergence(results: Results) -> pd.DataFrame:
    """The paper's Table 1, for every method and fault."""
    scores = results.scores[results.scores["fault"] != CHAIN_LENGTH]
    ended = {name: scores["status"] == name for name in ("adjusted", "not_converged", "failed")}
    counts = scores.assign(solved=1, **ended).groupby([*SETTING, "method"], sort=False)
    return counts[["solved", *ended]].sum().reset_index()


def times(results: Results) -> pd.DataFrame:
    """The paper's Table 2. Medians pass over the trials that also compiled a kernel."""
    by_case = results.rows().groupby(["method", "fractions"], sort=False)
    return by_case[["seconds", "learning_seconds"]].median().reset_index()

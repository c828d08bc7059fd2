"""Each claim of Burdick and Murray 2013, beside this study's figure.

A verdict follows from the rule beside it. A claim is left out if the study did not test it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from decon.study.evidence import Evidence, Untested, series
from decon.study.tables import PAPER_METHODS, significant_best
from decon_core.numerics.scores import correlation
from decon_core.simulation.datasets import LINEAGE_PATTERNS
from decon_core.study.cases import MCMC_OFFSET, RANDOM_GATES
from decon_flows.evaluate.results import Results

_REAL_LIKE, _LINEAGES = ("measured", "correlated"), ("one-lineage", "symmetric-pair")
_ROBUST = 0.1  # the share of its correlation that a method may lose and still be called robust


class Finding(NamedTuple):
    ours: str
    agrees: bool | np.bool_


Claim = Callable[[Evidence, str], Finding]  # given the method that it is asked about
_CLAIMS: list[tuple[str, str, Claim, bool]] = []


def _claim(text: str, about: str = "ep", of_informed: bool = True) -> Callable[[Claim], Claim]:
    def register(claim: Claim) -> Claim:
        _CLAIMS.append((text, about, claim, of_informed))
        return claim

    return register


def claims(results: Results, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    evidence, rows = Evidence(results, tables), []
    for text, about, claim, of_informed in _CLAIMS:
        with suppress(Untested):
            finding, informed = claim(evidence, about), ""
            with suppress(Untested):
                informed = claim(evidence, "informed").ours if of_informed else ""
            rows.append((text, finding.ours, "agrees" if finding.agrees else "differs", informed))
    return pd.DataFrame(rows, columns=["claim", "here", "verdict", "informed"])


@_claim("There are 371 one-lineage patterns, and 245 symmetric pairs", of_informed=False)
def _counts(evidence: Evidence, method: str) -> Finding:
    counts = [len(make(evidence.results.data.anatomy)[0]) for make in LINEAGE_PATTERNS.values()]
    return Finding(series(counts, "d"), counts == [371, 245])


@_claim(
    "The first 30 reporters are nearly orthogonal: mean absolute r 0.15, against 0.17 for all",
    of_informed=False,
)
def _orthogonal(evidence: Evidence, method: str) -> Finding:
    gates = evidence.results.data.gates[1:]
    if evidence.grid.baseline < 2:
        raise Untested
    among = np.abs([correlation(gates, gate) for gate in gates])
    first, every = (
        among[np.triu_indices(n, 1)].mean() for n in (evidence.grid.baseline, len(gates))
    )
    return Finding(f"{first:.2f}, against {every:.2f}", first <= every)


@_claim("The greedy choice is slightly better than a random one", "pinv", of_informed=False)
def _greedy(evidence: Evidence, method: str) -> Finding:
    chosen = evidence.mean(method, dataset="one-lineage")
    random = evidence.mean(method, dataset="one-lineage", fault=RANDOM_GATES)
    return Finding(f"pinv on one-lineage: r {chosen:.3f}, against {random:.3f}", chosen > random)


def _ranking(evidence: Evidence, method: str, score: str, datasets: tuple[str, ...]) -> Finding:
    if method == "informed":
        return Finding(evidence.across(method, score, datasets), True)
    best = evidence.best(score, datasets)
    ours = evidence.leaders(score, datasets)
    if set(best) != {method}:
        ours += f" ({method}: {evidence.across(method, score, datasets)})"
    return Finding(ours, set(best) == {method})


@_claim("EP has the best AUC on every data set (Figure 3a)")
def _best_auc(evidence: Evidence, method: str) -> Finding:
    return _ranking(evidence, method, "auc", _REAL_LIKE + _LINEAGES)


@_claim(
    "The constrained pseudoinverse has the best r on measured and correlated patterns (Figure 3b)",
    "constrained",
)
def _best_on_real(evidence: Evidence, method: str) -> Finding:
    return _ranking(evidence, method, "correlation", _REAL_LIKE)


@_claim("EP has significantly the best r on one- and two-lineage patterns (Figure 3b)")
def _best_on_lineages(evidence: Evidence, method: str) -> Finding:
    ours = _ranking(evidence, method, "correlation", _LINEAGES).ours
    among, counts = (*PAPER_METHODS, method), evidence.grid.fractions
    stars = [
        significant_best(evidence.tables["tests"], "correlation", dataset, count, among) == method
        for dataset in _LINEAGES
        for count in counts
    ]
    return Finding(
        f"{ours}; significant in {sum(stars)} of {len(stars)} settings", np.mean(stars) > 0.5
    )


@_claim("The covariance does not help, and harms lineage patterns", of_informed=False)
def _covariance(evidence: Evidence, method: str) -> Finding:
    gains = {
        dataset: evidence.mean("constrained-cov", dataset=dataset)
        - evidence.mean("constrained", dataset=dataset)
        for dataset in _REAL_LIKE + _LINEAGES
    }
    ours = "; ".join(f"{dataset} {gain:+.3f}" for dataset, gain in gains.items())
    return Finding(f"change in r: {ours}", max(gains.values()) < 0.01)


@_claim("Most of the gain comes by 30 fractions, and very little after 50")
def _plateau(evidence: Evidence, method: str) -> Finding:
    at = {count: evidence.mean(method, fractions=count) for count in (10, 30, 50, 100)}
    ours = f"r {series(at.values())} at {series(at, 'd')} fractions"
    return Finding(ours, at[30] - at[10] > at[100] - at[30] and at[100] - at[50] < 0.03)


@_claim("EP fails to converge on 22% of measured patterns at 100 fractions (Table 1)")
def _convergence(evidence: Evidence, method: str) -> Finding:
    status = evidence.results.rows(method=method, dataset="measured", fractions=100)["status"]
    if status.empty:
        raise Untested
    failures = status.isin(["not_converged", "failed"])
    return Finding(f"{failures.sum()} of {len(status)}", failures.mean() > 0.1)


@_claim("EP is slower than the naïve pseudoinverse, and faster than the rest (Table 2)")
def _times(evidence: Evidence, method: str) -> Finding:
    times = evidence.tables["times"]
    seconds = times[times["fractions"] == evidence.grid.baseline].set_index("method")["seconds"]
    if not {*PAPER_METHODS, "mcmc", method} <= set(seconds.index):
        raise Untested
    if method == "informed":
        return Finding(f"{seconds[method] / seconds['ep']:.0f} times ep's time", True)
    order = list(seconds[[*PAPER_METHODS, "mcmc"]].sort_values().index)
    return Finding(f"fastest first: {', '.join(order)}", order[:2] == ["pinv", "ep"])


@_claim("With gamma levels, low noise changes little and high noise costs much (Figure S2)")
def _gamma(evidence: Evidence, method: str) -> Finding:
    normal = evidence.mean(method, dataset="one-lineage")
    low, high = (
        evidence.mean(method, dataset="one-lineage", fault="gamma", level=s) for s in (10, 1)
    )
    ours = f"r {normal:.3f} with normal levels, {low:.3f} at shape 10, {high:.3f} at shape 1"
    return Finding(ours, low > (1 - _ROBUST) * normal > high)


@_claim("Sampling is overconfident: 10% of cells have z above 4 (Figure 6)", "mcmc")
def _overconfident(evidence: Evidence, method: str) -> Finding:
    far, covered = (evidence.mean(method, score) for score in ("far_share", "cell_coverage"))
    return Finding(f"{far:.1%} beyond 4 sd, {covered:.1%} within 2", far > 0.05)


@_claim("Intervals are narrower for larger lineages (Figure 7a)")
def _narrower(evidence: Evidence, method: str) -> Finding:
    evidence.needs(method)
    groups = evidence.results.by_group_size(method)
    if len(groups) < 2:
        raise Untested
    level = groups["1 cell"].truth.mean(axis=1, keepdims=True)
    widths = [
        np.nanmedian(group.sd / np.where(level > 0, level, np.nan)) for group in groups.values()
    ]
    ours = f"median sd {series(widths, '.2f')} of the gene's mean, from cells to large lineages"
    return Finding(ours, widths[-1] < widths[0])


@_claim("EP is conservative: z has sd under 0.31, in small and large groups (Figure 7b)")
def _conservative(evidence: Evidence, method: str) -> Finding:
    evidence.needs(method)
    sds = [np.nanstd(group.z) for group in evidence.results.by_group_size(method).values()]
    return Finding(f"sd {series(sds, '.2f')}, from cells to large lineages", max(sds) < 0.31)


@_claim(
    "Sampling's sd is about half of EP's; means and sds correlate at 0.96 and 0.93 (Figure S4)",
    of_informed=False,
)
def _sampling_against_ep(evidence: Evidence, method: str) -> Finding:
    evidence.needs("ep", "mcmc", MCMC_OFFSET)
    results, said, ratios = evidence.results, [], []
    ep = results.cells(results.baseline_case("ep"))
    for sampler in ("mcmc", MCMC_OFFSET):
        drawn = results.cells(results.baseline_case(sampler))
        known = np.isfinite(drawn.sd) & (ep.sd > 0)
        ratios.append(np.median(drawn.sd[known] / ep.sd[known]))
        pairs = (drawn.mean[known], ep.mean[known]), (drawn.sd[known], ep.sd[known])
        said.append(f"ratio {ratios[-1]:.2f}, r {series((correlation(*p) for p in pairs), '.2f')}")
    return Finding(f"{said[0]}; given EP's offset, {said[1]}", 1 / 3 < ratios[0] < 2 / 3)


@_claim(
    "R-hat is typically under 1.1, after 50 million draws (Figure S6)", "mcmc", of_informed=False
)
def _rhat(evidence: Evidence, method: str) -> Finding:
    evidence.needs(method)
    rows = evidence.results.rows(method=method)
    mixed, draws = rows["rhat"] < 1.1, rows["chain_length"].median()
    ours = f"in all cells of {mixed.sum()} of {len(rows)} genes, at a median {draws:,.0f} draws"
    return Finding(ours, mixed.mean() > 0.5)


@_claim("1% of wrong sort entries costs 3% of AUC and 16% of r (Figure 8a)")
def _wrong_entries(evidence: Evidence, method: str) -> Finding:
    auc, r = (evidence.loss(method, "wrong-entries", 0.01, s) for s in ("auc", "correlation"))
    return Finding(f"{auc:.1%} of AUC, {r:.1%} of r", 0.08 < r < 0.32)


def _robust(fault: str, level: float) -> Claim:
    def claim(evidence: Evidence, method: str) -> Finding:
        before, after = evidence.mean(method), evidence.mean(method, fault=fault, level=level)
        return Finding(f"r {before:.3f} to {after:.3f}", after > (1 - _ROBUST) * before)

    return claim


for _fault, _level, _text in (
    ("mis-sorting", 0.15, "Known random mis-sorting does little harm (here of 15% of cells)"),
    ("lost-cells", 0.25, "EP is fairly robust to losing 25% of cells (Figure 8b)"),
    ("noise-per-gene", 1, "EP is very robust to noise of sd 1 (Figure 8c), one factor per gene"),
    ("noise", 1, "The same with independent noise, as the paper's text has it"),
    ("noise", 0.2, "The same with independent noise of sd 0.2"),
    ("noise-modelled", 0.2, "The same with independent noise of sd 0.2, modelled"),
):
    _claim(_text)(_robust(_fault, _level))


@_claim("The naïve pseudoinverse is more sensitive to noise than EP", of_informed=False)
def _pinv_noise(evidence: Evidence, method: str) -> Finding:
    pinv, ep = (evidence.loss(name, "noise", 0.2) for name in ("pinv", "ep"))
    return Finding(f"at independent sd 0.2, pinv loses {pinv:.0%} of r and ep {ep:.0%}", pinv > ep)

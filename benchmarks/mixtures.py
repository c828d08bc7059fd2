"""Accuracy, speed and memory of `decon mixtures`, each beside its target."""

import time
import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import decon
from benchmarks.harness import WORM_DATA, Row, cpu_seconds, report
from decon_core.mixtures.cell_types import find_types
from decon_core.mixtures.evaluation import simulate_mixtures
from decon_core.mixtures.reference import Reference
from decon_core.mixtures.signatures import Multiplicative, least_squares
from decon_storage.inputs.mixtures.qpcr import read_ct
from decon_storage.inputs.sources import Source

DATA = WORM_DATA.parent
LINDSAY = {"proportions": "qp", "signatures": "least-squares"}


def table(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / name, sep="\t" if ".tsv" in name else ",", index_col=0)


def error(result, truth: pd.DataFrame) -> float:
    return float((result.proportions - truth).abs().to_numpy().mean())


def coverage(result, truth: pd.DataFrame) -> float:
    ends = result.proportion_intervals
    true = truth.loc[result.proportions.index, result.proportions.columns].to_numpy().ravel()
    return float(((ends["lower"] <= true) & (true <= ends["upper"])).mean())


def qpcr() -> Iterator[Row]:
    raw, published = "qpcr/moignard2015_raw_ct.csv", table("qpcr/moignard2015_dct.csv")
    options = {"housekeeping": "Eif2b1,Mrpl19,Polr2a,Ubc", "undetected": 25}
    dct = decon.mixtures(table(raw)[:20], DATA / raw, units="ct", types=3, **options).dct
    differences = (dct - published).to_numpy()[published > -14]
    yield Row(
        "Moignard: largest difference from the published dCt",
        np.abs(differences).max(),
        "",
        at_most=1e-6,
    )
    layouts = "biomark_table_48x48.csv", "biomark_heatmap_inlet_view.csv"
    one, other = (np.minimum(read_ct(Source(str(DATA / "qpcr" / n))).values, 999) for n in layouts)
    yield Row(
        "Biomark: largest difference between the layouts",
        np.abs(one - other).max(),
        "",
        at_most=1e-6,
    )


def guo() -> Iterator[Row]:
    labels = table("qpcr/guo2010_labels.csv").query("stage == '64C'")["label"]
    ct = table("qpcr/guo2010_raw_ct.csv").loc[labels.index]
    found = decon.mixtures(ct, ct, units="ct").cell_types.query("dropped == ''")["type"]
    yield Row("Guo: clusters", found.nunique(), "")
    yield Row(
        "Guo: adjusted Rand index",
        adjusted_rand_score(labels[found.index], found),
        "",
        at_least=0.95,
    )

    linear = np.exp2(ct.rsub(ct[["Actb", "Gapdh"]].mean(axis=1), axis=0)).where(ct < 28, 0)
    errors, covered = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        held = labels.groupby(labels).sample(frac=0.5, random_state=seed)
        pools = {kind: linear.loc[cells.index].to_numpy() for kind, cells in held.groupby(held)}
        values, shares = simulate_mixtures(list(pools.values()), 50, rng)
        values *= np.exp(rng.normal(0, 1.5, values.shape[1]))
        counts = rng.poisson(1e5 * values / values.sum(axis=1, keepdims=True))
        names = [f"m{number}" for number in range(len(counts))]
        result = decon.mixtures(
            pd.DataFrame(counts, names, ct.columns),
            ct.drop(held.index),
            labels=labels,
            units="counts",
            single_cell_units="ct",
        )
        truth = pd.DataFrame(shares, names, list(pools))
        errors.append(error(result, truth))
        covered.append(coverage(result, truth))
    yield Row("Guo as Ct against counts: mean error of 10 splits", np.mean(errors), "", at_most=0.1)
    yield Row("Guo as Ct against counts: error of the worst split", max(errors), "", at_most=0.1)
    yield Row(
        "Guo as Ct against counts: coverage of 95% intervals", np.mean(covered), "", at_least=0.95
    )


def _scored(
    name: str, result, truth: pd.DataFrame, most: float, least: float, merged: dict | None = None
) -> Iterator[Row]:
    """`merged` adds types up, after which the proportions are shares of those that are scored."""
    ends = result.proportion_intervals.pivot(columns="type")
    tables = [ends[part].loc[truth.index] for part in ("proportion", "lower", "upper")]
    if merged:
        tables = [pd.DataFrame({k: t[v].sum(axis=1) for k, v in merged.items()}) for t in tables]
    found, lower, upper = (t[truth.columns].div(tables[0].sum(axis=1), axis=0) for t in tables)
    mean_error = (found - truth).abs().mean(axis=None)
    covered = ((lower <= truth) & (truth <= upper)).mean(axis=None)
    width = (upper - lower).mean(axis=None) / mean_error
    yield Row(f"{name}: mean error", mean_error, "", at_most=most)
    yield Row(
        f"{name}: a type's mean correlation", found.corrwith(truth).mean(), "", at_least=least
    )
    yield Row(f"{name}: coverage of 95% intervals", covered, "", at_least=0.85)
    yield Row(f"{name}: their mean width", width, "× the error", at_most=6)


def _shares(counts: pd.DataFrame) -> pd.DataFrame:
    return counts.div(counts.sum(axis=1), axis=0)


def _with_newmans_cells(study: str):
    cells = DATA / "mixtures/newman2019"
    return decon.mixtures(
        DATA / "mixtures" / study / "bulk.tsv.gz",
        cells / "sc_counts.tsv.gz",
        labels=cells / "sc_labels.tsv.gz",
        units="tpm",
        single_cell_units="counts",
    )


def newman() -> Iterator[Row]:
    truth = _shares(table("mixtures/newman2019/proportions.tsv.gz"))
    result = _with_newmans_cells("newman2019")
    yield from _scored("Newman", result, truth, 0.04, 0.888)
    unknown = result.fit["unknown_rna"].mean()
    yield Row("Newman: unknown RNA; haemoglobin is 0.45", unknown, "", at_least=0.35)


def monaco() -> Iterator[Row]:
    flow = table("mixtures/monaco2019/proportions.tsv.gz")
    merged = {"T.Cells": ["CD4T", "CD8T"], "B.Cells": ["B"], "NK": ["NK"]}
    merged |= {"Monocytes": ["Monocytes"]}
    result = _with_newmans_cells("monaco2019")
    yield from _scored("Monaco", result, _shares(flow[list(merged)]), 0.085, 0.837, merged)
    folder = DATA / "mixtures/monaco2019"
    ready = decon.mixtures(
        folder / "bulk.tsv.gz", reference=folder / "sorted_signature.tsv.gz", units="tpm"
    )
    truth = _shares(flow[ready.proportions.columns])
    yield from _scored("Monaco, its own 17 signatures", ready, truth, 0.017, 0.7)


def blood_speed() -> Iterator[Row]:
    for study in ("newman2019", "monaco2019"):
        took = cpu_seconds(partial(_with_newmans_cells, study), 2)
        yield Row(f"{study}, from its files", took, "s", at_most=3)


def cellbench() -> Iterator[Row]:
    folder = DATA / "mixtures/cellbench"
    truth = _shares(
        table("mixtures/cellbench/cellmix3.metadata.csv.gz")[["H1975", "H2228", "HCC827"]]
    )
    inputs = folder / "cellmix3.count.csv.gz", folder / "sc_celseq2.count.csv.gz"
    options = {
        "labels": folder / "sc_celseq2.metadata.csv.gz",
        "label_column": "cell_line_demuxlet",
        "expression": False,
    }
    result = decon.mixtures(*inputs, units="counts", **options)
    yield from _scored("CellBench", result, truth, 0.109, 0.874)
    lindsay = decon.mixtures(*inputs, units="counts", **options, **LINDSAY)
    yield Row("CellBench: mean error of the plain QP", error(lindsay, truth), "", at_most=0.222)


def shen_orr() -> Iterator[Row]:
    arrays = table("mixtures/shenorr2010/expr_log2.csv.gz")
    known = table("mixtures/shenorr2010/proportions.csv").T
    labels, truth = known[:9].idxmax(axis=1), known[9:]
    pure = arrays[labels.index].T.groupby(labels).mean().T
    for name, options in {"Shen-Orr": {}, "Shen-Orr, plain fits": LINDSAY}.items():
        inputs = arrays[truth.index], arrays[labels.index]
        result = decon.mixtures(*inputs, labels=labels, units="log2", **options)
        logs = np.log2(result.signatures.clip(lower=1))
        centred = [each.sub(each.mean(axis=1), axis=0) for each in (logs, pure)]
        # The pure arrays have errors of their own: three of each tissue.
        variances = (
            result.signature_variances + (2 ** arrays[labels.index].T).groupby(labels).sem().T ** 2
        )
        held = (result.signatures - 2**pure) ** 2 <= 1.96**2 * variances
        figures = [
            *_scored(name, result, truth, 0.038, 0.976),
            Row(f"{name}: worst tissue's signature", logs.corrwith(pure).min(), "", at_least=0.95),
            Row(
                f"{name}: the same, genes centred",
                centred[0].corrwith(centred[1]).min(),
                "",
                at_least=0.9,
            ),
            Row(f"{name}: coverage of the signatures", held.mean(axis=None), "", at_least=0.75),
        ]
        yield from (Row(row.what, row.value, row.unit) if options else row for row in figures)


def neurons() -> Iterator[Row]:
    """Types that were sorted twice: one sort is the reference, and the other is mixed."""
    counts, rng = table("neurons/counts_by_type_and_sort.tsv.gz"), np.random.default_rng(0)
    depths = counts.sum().loc[lambda total: total > 60_000].sort_values(ascending=False)
    sorts = depths.groupby(depths.index.str.split("__").str[0]).groups
    pairs = np.array([columns[:2] for columns in sorts.values() if len(columns) > 1])
    cpm, scores = 1e6 * counts / counts.sum(), []
    for chosen in rng.permutation(pairs)[:56].reshape(7, 8, 2):
        truth = pd.DataFrame(rng.dirichlet(np.full(8, 3), 10), list("abcdefghij"), chosen[:, 0])
        mixed = pd.DataFrame(
            cpm[chosen[:, 1]].to_numpy() @ truth.T.to_numpy(), cpm.index, truth.index
        )
        options = {"units": "cpm", "signatures": "least-squares", "expression": False}
        result = decon.mixtures(mixed, reference=cpm[chosen[:, 0]], **options)
        scores.append([error(result, truth), coverage(result, truth)])
    mean_error, covered = np.mean(scores, axis=0)
    yield Row("Neurons of another sort: mean error", mean_error, "", at_most=0.04)
    yield Row("Neurons of another sort: coverage of 95% intervals", covered, "", at_least=0.75)


def signatures() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    design = rng.dirichlet(np.ones(10), 300)
    truth = rng.lognormal(2, 1.5, (20_000, 10)) * (rng.random((20_000, 10)) > 0.3)
    values = truth @ design.T * rng.gamma(25, 1 / 25, (20_000, 300))
    ours = cpu_seconds(lambda: least_squares(design, values), 5)
    peer = cpu_seconds(lambda: [optimize.nnls(design, gene) for gene in values], 2)
    yield Row("Step 3, 20,000 x 300 x 10: least squares", ours, "s")
    yield Row("Step 3: least squares", peer / ours, "× a loop over SciPy's nnls", at_least=10)
    took = cpu_seconds(lambda: Multiplicative.learn(design, np.zeros(300), values).solve(values), 1)
    yield Row("Step 3: multiplicative fit", took, "s")


def cell_types() -> Iterator[Row]:
    rng, count = np.random.default_rng(0), 50_000
    truth = rng.integers(0, 8, count)
    panel = rng.lognormal(0, 2, (8, 96))[truth] * rng.lognormal(0, 0.5, (count, 96))
    rates = rng.lognormal(-4, 1.5, 20_000) * np.where(rng.random((8, 20_000)) < 0.1, 6, 1)
    parts = (rng.poisson(rates[kinds]).astype(np.float32) for kinds in np.split(truth, 100))
    counts = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    for name, cells, threshold in [("96 genes", panel, 0.95), ("20,000 sparse", counts, None)]:
        tracemalloc.start()
        start = time.process_time()
        labels = find_types(cells, sequenced=not threshold, min_correlation=threshold).labels
        Reference.average(cells, labels)
        took, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        kept = labels >= 0
        yield Row(
            f"Step 1, 50,000 cells x {name}: memory beyond the input", peak / 1e9, "GB", at_most=2
        )
        yield Row(f"Step 1, 50,000 cells x {name}: time", took, "s")
        yield Row(
            f"Step 1, 50,000 cells x {name}: ARI",
            adjusted_rand_score(truth[kept], labels[kept]),
            "",
        )


def run() -> Iterator[Row]:
    on_real_data = (
        (qpcr, guo, newman, monaco, cellbench, shen_orr, neurons, blood_speed)
        if DATA.is_dir()
        else ()
    )
    with threadpool_limits(1):
        for part in (*on_real_data, signatures, cell_types):
            yield from part()


if __name__ == "__main__":
    report(run())

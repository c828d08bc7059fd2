"""Accuracy and coverage of `informed` on real RNA: `python -m benchmarks informed_rna`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import truths
from benchmarks.harness import WORM_DATA, Row
from decon_core.numerics.scores import auc


def covering(what: str, scores: dict[str, float], peaks: float | None = None) -> Iterator[Row]:
    yield Row(f"{what}: cells covered", 100 * scores["cover"], "%", at_least=90)
    yield Row("the same", 100 * scores["cover"], "%", at_most=98)
    yield Row(f"{what}: peaks covered", 100 * scores["peaks"], "%", at_least=peaks)


def gut(genes: int | None = None) -> Iterator[Row]:
    result = truths.gut_sort(genes)
    others = result.drop_sel(tissue="intestine").sel(gene=result.tissue_mean.mean("tissue") > 10)
    mean = others.tissue_mean
    fold = (mean.max("tissue") / mean.min("tissue")).median()
    yield Row("gut sort: highest other tissue over lowest", float(fold), "times", at_most=1.25)
    ranked = ((mean - mean.median("tissue")) ** 2 > 4 * others.tissue_variance).any("tissue")
    yield Row("gut sort: genes that rank other tissues", 100 * float(ranked.mean()), "%", at_most=1)
    error = abs(result.cell_mean.sum("gene") / 1e6 - 1).max()
    yield Row("gut sort: a cell's CPM misses a million by", 100 * float(error), "%", at_most=15)


def founders(genes: int | None = None) -> Iterator[Row]:
    exact = truths.founders(genes=genes).scores()
    yield Row("founders, exact", exact["r"], "r", at_least=0.8)
    yield from covering("founders, exact", exact)
    truth = truths.founders(truths.NOISE, genes)
    result = truth.solve()
    noisy, early = truth.scores(result), truths.maternal(truth).scores(result)
    yield Row("founders, noisy", noisy["r"], "r", at_least=0.53)
    yield from covering("founders, noisy", noisy, peaks=None if genes else 80)
    if not genes:  # a few hundred genes cannot measure these
        yield Row("founders, noisy: genes reversed", 100 * noisy["reversed"], "%", at_most=4)
        yield Row("founders, noisy: early cells covered", 100 * early["cover"], "%", at_least=80)


def neurons(genes: int | None = None) -> Iterator[Row]:
    truth = truths.neurons(genes)
    result = truth.solve()
    scores = truth.scores(result)
    yield Row("neurons", scores["r"], "r", at_least=0.38)
    yield from covering("neurons", scores, peaks=70)
    if not genes:
        known = pd.read_csv(truths.NEURON_DATA / "known_expression.tsv.gz", sep="\t", index_col=0)
        known = known.loc[
            known.index.isin(result.gene.values), known.columns.isin(result.cell.values)
        ]
        area = np.nanmean(auc(known.to_numpy() > 0, truths.moments(result, known)[0]))
        yield Row("neurons, against reporters", area, "AUC", at_least=0.77)


def with_reference() -> Iterator[Row]:
    truth = truths.neurons(reference_share=0.01)
    reads, rng = truth.inputs["reference"], np.random.default_rng(0)
    for what, options, target in (
        ("1% of the reads as reference", {}, 0.55),
        ("the same, with no sort matrix", {"sort_matrix": None}, 0.52),
    ):
        scores = truth.given(**options).scores()
        yield Row(what, scores["r"], "r", at_least=target)
        yield from covering(what, scores, peaks=75)
    half = truth.levels.sample(frac=0.5, random_state=0)
    lacking = replace(truth, levels=truth.levels.drop(half.index))
    scores = lacking.given(reference=half, reference_units="cpm").scores()
    yield Row("genes that the reference lacks", scores["r"], "r", at_least=0.46)
    yield from covering("genes that the reference lacks", scores, peaks=75)
    shuffled = truth.given(reference=reads.set_axis(rng.permutation(reads.index))).scores()
    loss = truth.given(reference=None, reference_units=None).scores()["r"] - shuffled["r"]
    yield Row("loss from a reference with shuffled names", loss, "r", at_most=0.02)


def run() -> Iterator[Row]:
    if WORM_DATA.is_dir():
        for case in gut, founders, neurons, with_reference:
            yield from case()

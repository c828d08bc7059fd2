"""Whether what `decon top` finds is true: on simulated genes, real mRNA and sorted intestine."""

import numpy as np
import pandas as pd
import pytest

import decon
from decon.views.rankings import Question
from decon_core.analysis.enrichment import Comparison, compare
from decon_core.lineage.names import cells_named
from decon_core.simulation.embryo import Embryo
from decon_core.simulation.patterns import Levels, one_lineage
from decon_storage.results.contrasts import averaged
from decon_storage.results.held import run_of
from decon_storage.results.published import Result
from tests.support.planted import WORM, lineage

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::decon.QualityWarning")]

FDR = 0.05
LINEAGES = [
    lineage(name) for name, at in zip(WORM.lineages, WORM.tree.depth, strict=True) if 1 <= at <= 5
]
EQUAL_WEIGHTS = pd.DataFrame({"cell": WORM.cells, "weight": 1.0})


def patterns(each):
    """Equal numbers of flat genes, genes on in one lineage, and realistic genes."""
    rng = np.random.default_rng(0)
    flat = rng.lognormal(2, 1, (each, 1)) * np.ones(len(WORM))
    masks = rng.permutation(one_lineage(WORM)[1])[:each]
    values = np.vstack([flat, Levels().draw(masks, rng), Embryo(WORM, seed=0).genes(each) / 1000])
    return pd.DataFrame(values, [f"g{at}" for at in range(len(values))], WORM.cells)


def is_higher(truth, here, there):
    return truth.loc[:, here].mean(axis=1) > truth.loc[:, there].mean(axis=1) * (1 + 1e-9)


def scored(question, targets, truth):
    """The number of true discoveries, and the share of all that are false."""
    verdicts = []
    for cells, table in zip(targets, question.genes_in(targets), strict=True):
        sides = (cells, ~cells) if question.direction == "higher" else (~cells, cells)
        verdicts += is_higher(truth, *sides)[table.gene[table.enriched]].tolist()
    return sum(verdicts), 1 - np.mean(verdicts or [True])


EXACT, NOISY = {"noise": 0}, {"noise": 0.2}
COUNTS = {"noise": 0.2, "units": "counts", "replicates": 2}
MISSED = pytest.mark.xfail(strict=True, reason="ep's intervals are too narrow on exact data: 0.053")


@pytest.mark.parametrize(
    ("method", "data"),
    [
        *(("informed", data) for data in (EXACT, NOISY, COUNTS)),
        pytest.param("ep", EXACT, marks=MISSED),
        *(("ep", data) for data in (NOISY, COUNTS)),
    ],
)
def test_the_false_discovery_rate_on_simulated_genes(tmp_path, method, data):
    truth = patterns(150)
    folder = decon.simulate(tmp_path, patterns=truth, **data)
    run = decon.run(config=f"{folder}/decon.toml", method=method, workers=1)
    if "units" in data:
        truth = truth / truth.sum()
    tissues = [cells_named(WORM, tissues=[name]) for name in WORM.tissues]
    found, rate = scored(Question(Result.of(run), FDR), LINEAGES + tissues, truth)
    print(f"{method}, {data}: {found} true discoveries at a rate of {rate:.3f}")
    assert rate <= FDR and found > 50


@pytest.fixture(scope="module")
def founders(founder_truth, worm_table):
    truth, gates = founder_truth.iloc[::3][list(WORM.cells)], worm_table("sort_matrix_30.tsv")
    levels = truth @ gates.T / gates.sum(axis=1)
    levels *= np.random.default_rng(0).lognormal(0, 0.2, levels.shape)
    return truth, decon.deconvolve(levels, gates, units="cpm", cell_weights=EQUAL_WEIGHTS)


def test_lineage_questions_on_real_mrna_beat_the_bound(founders):
    truth, result = founders[0], Result.of(run_of(founders[1]))
    bounded = 0
    for cells in LINEAGES:
        both = averaged(result, [cells, ~cells], exact=False)
        sides = Comparison(both[:, 0], both[:, 1], -np.ones(len(truth)))
        found = compare(sides, result.testable, False).q_value <= FDR
        bounded += is_higher(truth, cells, ~cells)[np.array(result.genes)[found]].sum()
    for direction, least in (("higher", 1.5 * bounded), ("lower", 1000)):
        found, rate = scored(Question(result, FDR, direction=direction), LINEAGES, truth)
        print(f"{direction}: {found} true at a rate of {rate:.3f}; the bound has {bounded} higher")
        assert rate <= FDR and found >= least


def test_the_scan_of_sisters_on_real_mrna(founders):
    truth, verdicts = founders[0], []
    for pair, rows in decon.top(founders[1], scan="sisters").groupby(["lineage", "against"]):
        verdicts += is_higher(truth, *map(lineage, pair))[rows.gene].tolist()
    print(f"{sum(verdicts)} true at a rate of {1 - np.mean(verdicts):.3f}")
    assert sum(verdicts) > 500 and np.mean(verdicts) >= 1 - FDR


def test_losses_and_gains_in_a_mutant(founder_truth, worm_table, tmp_path):
    """In each lineage 20 genes fall tenfold and 20 rise fivefold, among 1,500."""
    rng, gates = np.random.default_rng(0), worm_table("sort_matrix_30.tsv")[:21]
    wild = founder_truth.sample(1500, random_state=0)[list(WORM.cells)]
    wild = wild / wild.sum() * 1e6
    mutant, changed, free = wild.copy(), {}, wild.mean(axis=1) < 1500
    for name in ("ABal", "ABar", "ABpr", "MS", "E", "C"):
        plain = (wild.loc[:, lineage(name)].mean(axis=1) / wild.mean(axis=1)).between(0.7, 1.5)
        for direction, fold in (("lower", 0.1), ("higher", 5)):
            changed[direction, name] = genes = wild.index[plain & free][:20]
            mutant.loc[genes, lineage(name)] *= fold
            free[genes] = False
    truths = {"wild": wild, "mutant": mutant / mutant.sum() * 1e6}
    levels = pd.concat(
        [t @ gates.T / gates.sum(axis=1) for t in truths.values() for _ in "ab"], axis=1
    )
    sheet = pd.DataFrame({"gate": levels.columns, "condition": np.repeat(list(truths), 42)})
    sheet["sample"] = "s" + sheet.index.astype(str)
    counts = rng.poisson(3 * levels * rng.lognormal(0, 0.15, levels.shape))
    inputs = {"samples": sheet, "sort_matrix": gates, "cell_weights": EQUAL_WEIGHTS}
    counts = pd.DataFrame(counts, wild.index, sheet["sample"])
    decon.run(counts, **inputs, units="counts", out=tmp_path, workers=1)
    result = decon.open_result(tmp_path, condition="mutant").isel(estimator=0)
    rows = []
    for (direction, name), genes in changed.items():
        table = decon.top(tmp_path, versus="wild", lineage=name, direction=direction, min_fold=1.25)
        found, stored = table.gene[table.enriched], result.sel(gene=list(genes), lineage=name)
        error = stored.lineage_mean.values - truths["mutant"].loc[genes, lineage(name)].mean(axis=1)
        covered = (error.abs() <= 2 * stored.lineage_variance.values**0.5).mean()
        rows.append(
            (direction, found.isin(genes).sum() / 20, 1 - found.isin(genes).mean(), covered)
        )
    scores = pd.DataFrame(rows, columns=["direction", "found", "false", "covered"])
    print(scores := scores.groupby("direction").mean().round(3))
    assert scores.found["lower"] >= 0.75 and scores.found["higher"] >= 0.95
    assert (scores.false <= 0.1).all() and (scores.covered >= 0.85).all()


def sorted_intestine(worm_table, stages, out):
    counts = worm_table("intestine_facs_counts.tsv.gz").filter(regex=f"({stages})_(GFP|cells)")
    gates = {"GFPplus": "elt-2+", "GFPminus": "elt-2-", "cells": "all"}
    rows = [(name, gates[name.split("_")[1]], name.split("_")[0], name[-1]) for name in counts]
    sheet = pd.DataFrame(rows, columns=["sample", "gate", "condition", "batch"])
    return decon.run(counts, samples=sheet, units="counts", out=out, workers=1)


def test_sorted_intestine_has_discoveries_in_the_gut_alone(worm_table, tmp_path):
    run = sorted_intestine(worm_table, "embryo|L3", tmp_path)
    embryo, larva = (Result.of(run, name) for name in ("embryo", "L3"))
    tissues = [cells_named(WORM, tissues=[name]) for name in WORM.tissues]
    for result, versus in ((embryo, None), (larva, None), (larva, embryo)):
        for direction in ("higher", "lower"):
            tables = Question(result, FDR, versus=versus, direction=direction).genes_in(tissues)
            found = {n: t.enriched.sum() for n, t in zip(WORM.tissues, tables, strict=True)}
            print(result.condition, direction, in_gut := found.pop("intestine"))
            assert not any(found.values()) and (in_gut > 0 or direction == "lower")


def test_gut_genes_lead_in_sorted_intestine(worm_table, tmp_path):
    sorted_intestine(worm_table, "embryo", tmp_path)
    table = decon.top(tmp_path, lineage="E")
    gut = table[table.gene_name.isin(["elt-2", "ges-1", "ifb-2"])]
    print(gut.to_string(), table.enriched.sum())
    assert len(gut) == 3 and gut.enriched.all() and gut.index.max() < 0.05 * len(table)
    like = decon.similar(tmp_path, "myo-3").set_index("gene_name").similarity
    print("myo-3 and pgl-1", like["pgl-1"])
    assert like.max() <= 0.5

"""Counts simulated here, independently of the product's model, and real counts."""

import json

import numpy as np
import pandas as pd
import pytest

from decon_core.measurement.dispersion import estimate_dispersion
from decon_core.methods import method_named
from decon_core.methods.solver import Solver
from decon_core.numerics.scores import correlation
from decon_core.settings import MethodOptions


def solved(problem, name, rows):
    """A few genes of a problem that was calibrated on them all."""
    method = method_named(name)
    settings = method.settings_from(MethodOptions())
    learnt = method.learn(problem, settings)
    solver = Solver(method, settings, learnt, problem.design, problem.per_unit)
    return solver.solve([problem.genes[row] for row in rows], problem.totals[list(rows)])


@pytest.mark.parametrize(
    ("own", "shared", "duplication"), [(0.1, 0, 1), (0.3, 0.2, 1), (0.2, 0, 20)]
)
def test_dispersion_is_recovered(own, shared, duplication):
    rng = np.random.default_rng(1)
    replicate, batch = np.tile(np.arange(4), 3), np.repeat(np.arange(3), 4)
    level = rng.lognormal(7, 1.5, (8000, 1)) * rng.lognormal(0, 0.5, (8000, 4))[:, replicate]
    level *= rng.lognormal(0, own, level.shape) * rng.lognormal(0, shared, (8000, 3))[:, batch]
    counts = duplication * rng.poisson(level / duplication).astype(float)
    counts[rng.random(counts.shape) < 0.02] = np.nan
    found = estimate_dispersion(counts, np.ones(12), replicate, batch)
    assert found.variation == pytest.approx(own, rel=0.12)
    assert found.batch_variation == pytest.approx(shared, abs=0.03)
    assert found.duplication == pytest.approx(duplication, rel=0.35)


def test_copied_columns_do_not_pass_for_exact_data():
    values = np.repeat(np.arange(1.0, 99)[:, None], 2, axis=1)
    found = estimate_dispersion(values, np.zeros(2), np.zeros(2, int), np.full(2, -1))
    assert (found.variation, found.basis) == (0.2, "assumed")


@pytest.fixture(scope="module")
def sorted_embryo(worm_table, sequence):
    """Thirty gates in both signs at 85% purity; 62 real patterns among 900 made from them."""
    on = worm_table("sort_matrix_30.tsv").drop("all")
    patterns = worm_table("patterns.tsv.gz")[on.columns].to_numpy()
    patterns = patterns / patterns.mean(axis=1, keepdims=True)
    rng = np.random.default_rng(2)
    truth = np.vstack([patterns, rng.gamma(0.05, 1, (800, 62)) @ patterns + 0.02])
    truth = np.vstack(
        [truth, np.tile(truth.sum(axis=0).max() * 1.1 - truth.sum(axis=0), (100, 1)) / 100]
    )
    gates = ["all", *(on.index + "+"), *(on.index + "-")]
    inside = np.vstack([on, 1 - on])

    def experiment(content=1.0, per_cell=False, seed=0):
        parts = [inside * content, (1 - inside) * content]
        if not per_cell:
            parts = [part / part.sum(axis=1, keepdims=True) for part in parts]
        rows = np.vstack([np.ones(on.shape[1]) * content, 0.85 * parts[0] + 0.15 * parts[1]])
        counts = pd.DataFrame(sequence(truth, rows, seed=seed), columns=gates).rename(
            index="g{}".format
        )
        return {
            "fractions": counts,
            "samples": pd.DataFrame({"sample": gates, "gate": gates, "purity": 0.85}),
            "atlas": worm_table("atlas.tsv.gz"),
            "cell_weights": pd.DataFrame({"weight": 1.0}, on.columns),
            "units": "counts",
        }

    return experiment, truth / truth.sum(axis=0) * 1e6, on


@pytest.mark.parametrize("per_cell", [False, True])
def test_a_design_that_fits_is_left_as_it_is(read, sorted_embryo, per_cell):
    experiment = read(**sorted_embryo[0](per_cell=per_cell))
    calibration = experiment.calibrations[""]
    assert calibration.purity_per_cell == per_cell
    assert (calibration.content == 1).all()
    quality = json.loads(json.dumps(experiment.quality(""), allow_nan=False))
    assert quality["warnings"] == []


def test_shares_follow_the_cells_true_content(read, sorted_embryo):
    simulate, _, on = sorted_embryo
    content = (1 + 3 * on.loc["pha-4"]).to_numpy()
    rows = pd.DataFrame(read(**simulate(content)).quality("")["samples"]).set_index("sample")
    expected = on @ content / content.sum()
    np.testing.assert_allclose(rows["share"][on.index + "+"], expected, atol=0.03)
    assert not rows["flag"].any()


@pytest.mark.parametrize("method", ["ep", "informed"])
def test_counts_with_purity_recover_the_truth(read, sorted_embryo, method):
    simulate, truth, _ = sorted_embryo
    found = solved(read(**simulate(), noise=0.1).problems[""], method, range(62))["cell_mean"]
    print(method, "mean correlation", accuracy := correlation(truth[:62], found).mean())
    assert accuracy > 0.65
    assert np.median(found.mean(axis=1) / truth[:62].mean(axis=1)) == pytest.approx(1, abs=0.1)


def flags(experiment):
    return {row["sample"]: row["flag"] for row in experiment.quality("")["samples"] if row["flag"]}


@pytest.mark.parametrize("reporter", ["tbx-38", "pha-4", "pax-3", "cep-1"])
def test_a_swapped_pair_is_flagged_alone(read, sorted_embryo, reporter):
    given, pair = sorted_embryo[0](), [reporter + "+", reporter + "-"]
    given["fractions"][pair] = given["fractions"][pair[::-1]].to_numpy()
    assert flags(read(**given)) == dict.fromkeys(pair, "swapped")


@pytest.mark.slow
def test_how_often_faults_are_flagged(read, sorted_embryo, worm_table):
    simulate, _, on = sorted_embryo
    counts = {"false alarms": 0, "swaps": 0, "wrong reporters": 0}
    spare = worm_table("sort_matrix_100.tsv.gz").index[31:]
    for seed, reporter in enumerate(on.index):
        given, pair = simulate(seed=seed), [reporter + "+", reporter + "-"]
        counts["false alarms"] += bool(flags(read(**given)))
        wrong = given["atlas"].assign(**{reporter: given["atlas"][spare[seed]]})
        counts["wrong reporters"] += pair[0] in flags(read(**given | {"atlas": wrong}))
        given["fractions"][pair] = given["fractions"][pair[::-1]].to_numpy()
        counts["swaps"] += pair[0] in flags(read(**given))
    print("of 30:", counts)
    assert counts["false alarms"] <= 1 and counts["swaps"] >= 29 and counts["wrong reporters"] >= 20


def test_a_wrong_row_of_the_sort_matrix_is_flagged_alone(read, worm_table):
    sort, totals = worm_table("sort_matrix_30.tsv"), worm_table("fractions_30.tsv")
    assert flags(read(totals, sort_matrix=sort, units="totals")) == {}
    sort.loc["pha-4"] = worm_table("sort_matrix_100.tsv.gz").loc["elt-2"]
    assert list(flags(read(totals, sort_matrix=sort, units="totals"))) == ["pha-4"]


@pytest.fixture(scope="module")
def intestine(shared_data, worm_table):
    counts = worm_table("intestine_facs_counts.tsv.gz").filter(regex="embryo_(GFP|cells)")
    gates = {"cells": "all", "GFPplus": "elt-2+", "GFPminus": "elt-2-"}
    rows = [(name, gates[name.split("_")[1]], name[-1]) for name in counts]
    return {
        "fractions": counts,
        "samples": pd.DataFrame(rows, columns=["sample", "gate", "batch"]),
        "atlas": str(shared_data / "worm" / "atlas.tsv.gz"),
        "gene_names": str(shared_data / "worm" / "gene_names.tsv"),
        "units": "counts",
    }


def test_real_counts_give_the_gate_its_share(read, intestine):
    quality = read(**intestine).quality("")
    assert all(0.06 < row["share"] < 0.16 for row in quality["samples"] if row["gate"] == "elt-2+")
    print(quality["noise"], {row["gate"]: row["share"] for row in quality["samples"]})
    assert 0.15 < quality["noise"]["variation"] < 0.3
    assert quality["warnings"] == []


def test_mislabelled_real_samples_are_flagged(read, intestine):
    counts, pair = intestine["fractions"], ["embryo_GFPplus_rep2", "embryo_GFPminus_rep2"]
    one_pair = counts.rename(columns=dict(zip(pair, pair[::-1], strict=True)))
    assert flags(read(**intestine | {"fractions": one_pair})) == dict.fromkeys(pair, "mislabelled")
    signs = intestine["samples"].replace({"elt-2+": "elt-2-", "elt-2-": "elt-2+"})
    assert set(flags(read(**intestine | {"samples": signs}))) == set(counts.filter(like="GFP"))


@pytest.mark.parametrize("method", ["ep", "informed"])
def test_gut_genes_come_out_in_the_gut(read, intestine, method):
    experiment = read(**intestine)
    problem, ids = experiment.problems[""], {v: k for k, v in experiment.gene_names.items()}
    names = ("elt-2", "ges-1", "ifb-2", "myo-3", "unc-54")
    rows = [problem.genes.index(ids[name]) for name in names]
    result, lineages = solved(problem, method, rows), problem.design.anatomy.lineages
    gut, other = (result["lineage_mean"][:, lineages.index(name)] for name in ("E", "AB"))
    print(method, "E / AB", gut / other)
    assert (gut / other)[:3].min() > 10 and (gut / other)[3:].max() < 1
    unsorted = ["cells" in sample for sample in problem.samples]
    observed = (problem.totals[rows] / problem.per_unit)[:3, unsorted].mean(axis=1)
    assert np.abs(np.log2(result["fitted"][:3, unsorted].mean(axis=1) / observed)).max() < 1

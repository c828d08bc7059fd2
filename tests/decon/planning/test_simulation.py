import numpy as np
import pandas as pd
import pytest

import decon
from decon_core.numerics.scores import correlation
from decon_core.simulation import faults
from decon_core.simulation.datasets import correlated
from decon_core.simulation.embryo import Embryo, bare_anatomy
from decon_core.simulation.patterns import Levels, one_lineage, symmetric_pairs


def read(folder, name):
    if name == "truth":
        return pd.read_parquet(f"{folder}/truth.parquet").set_index("gene").astype(float)
    return pd.read_csv(f"{folder}/{name}.tsv", sep="\t", index_col=0)


def test_the_worm_has_the_published_number_of_lineages(worm):
    names, on = one_lineage(worm)
    assert len(names) == 371
    assert on[names.index("E")].sum() == 39  # 20 gut cells and their ancestors
    assert len(symmetric_pairs(worm)[0]) == 154


@pytest.mark.parametrize(
    ("levels", "mean", "variance"), [(Levels(), 11, 2), (Levels((4, 2.5)), 10, 25)]
)
def test_levels_have_their_stated_moments(levels, mean, variance, rng):
    drawn = levels.draw(np.ones(100_000, dtype=bool), rng)
    assert (drawn.mean(), drawn.var()) == pytest.approx((mean, variance), rel=0.03)


def test_correlated_patterns_follow_the_shrunken_correlation(rng):
    atlas = rng.gamma(1, size=(5, 8))
    on = correlated(atlas, 100_000, rng) > 0
    shrunk = 0.95 * np.corrcoef(atlas) + 0.05 * np.eye(5)
    both_positive = 0.25 + np.arcsin(shrunk.clip(-1, 1)) / (2 * np.pi)  # Sheppard's formula
    assert 1.0 * on.T @ on / len(on) == pytest.approx(both_positive, abs=0.006)


def test_a_gene_is_the_same_in_any_range():
    embryo = Embryo(bare_anatomy(30))
    assert np.array_equal(embryo.genes(600)[250:520], embryo.genes(270, start=250))


def test_sort_faults_hit_whole_sublineages_in_the_stated_share(worm, rng):
    matrix = np.vstack([np.ones(len(worm)), rng.random((9, len(worm))) < 0.3])
    wrong = faults.wrong_entries(matrix, worm, 0.02, rng) != matrix
    lost = faults.lost_cells(np.ones(matrix.shape), worm, 0.25, rng) == 0
    assert (wrong.sum(), wrong[0].sum()) == (round(0.02 * matrix.size), 0)
    assert (lost.sum(axis=1) == round(0.25 * len(worm))).all()
    for marked in (wrong, lost):
        assert (marked[:, 1:] >= marked[:, worm.tree.parent[1:]]).all()


@pytest.mark.parametrize("model", ["lognormal", "normal", "per-gene"])
def test_noise_has_mean_one_and_the_stated_sd(model, rng):
    factors = faults.noisy(np.ones((50_000, 2)), 0.2, rng, model)
    assert (factors.mean(), factors.std()) == pytest.approx((1, 0.2), abs=0.004)
    assert np.corrcoef(factors.T)[0, 1] == pytest.approx(float(model == "per-gene"), abs=0.02)


@pytest.mark.parametrize(
    "patterns", ["realistic", "measured", "correlated", "one-lineage", "symmetric-pair"]
)
def test_exact_files_are_the_truth_summed_through_the_sort_matrix(patterns, atlas, tmp_path):
    folder = decon.simulate(tmp_path, atlas=atlas, patterns=patterns, genes=3, fractions=5, noise=0)
    truth, matrix = read(folder, "truth"), read(folder, "sort_matrix")
    assert matrix.shape == (6, len(atlas))
    pd.testing.assert_frame_equal(
        read(folder, "fractions"), truth @ matrix.T, check_names=False, check_dtype=False
    )
    assert not set(truth.index) & {*matrix.index, *read(folder, "atlas").columns}


def test_unknown_faults_change_the_data_and_not_the_written_design(atlas, tmp_path):
    common = {"atlas": atlas, "genes": 4, "fractions": 5, "noise": 0}
    clean = decon.simulate(tmp_path / "clean", **common)
    for fault in ("wrong_entries", "lost_cells"):
        faulty = decon.simulate(tmp_path / fault, **common, **{fault: 0.1})
        assert read(faulty, "sort_matrix").equals(read(clean, "sort_matrix"))
        assert not np.allclose(read(faulty, "fractions"), read(clean, "fractions"))


def test_counts_with_impure_gates_of_both_signs_are_recovered(tmp_path):
    folder = decon.simulate(
        tmp_path,
        cells=12,
        genes=300,
        fractions=24,
        hard=True,
        negative=True,
        replicates=2,
        units="counts",
        purity=0.85,
        noise=0.01,
    )
    truth = read(folder, "truth")
    assert truth.sum().values == pytest.approx(1e6)
    result = decon.deconvolve(
        f"{folder}/fractions.tsv",
        f"{folder}/sort_matrix.tsv",
        samples=f"{folder}/samples.tsv",
        units="counts",
        method="constrained",
    )
    found = result["cell_mean"].sel(estimator="constrained").to_pandas().reindex_like(truth)
    matrix = read(folder, "sort_matrix").values
    resolvable = truth.values @ np.linalg.pinv(matrix) @ matrix
    assert np.median(correlation(resolvable, found.values)) > 0.99


def test_a_simulation_replaces_another_but_never_a_labs_files(tmp_path):
    decon.simulate(tmp_path / "again", cells=20, genes=2, fractions=2)
    decon.simulate(tmp_path / "again", cells=20, genes=3, fractions=2, truth=False)
    assert not (tmp_path / "again/truth.parquet").exists()
    (tmp_path / "atlas.tsv").write_text("years of imaging")
    with pytest.raises(decon.InputError, match="already holds 'atlas"):
        decon.simulate(tmp_path, cells=20, genes=2, fractions=2)
    assert (tmp_path / "atlas.tsv").read_text() == "years of imaging"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patterns": "one-linage"}, "Did you mean 'one-lineage'"),
        ({"patterns": "one-lineage"}, "no one-lineage pattern"),
        ({"gamma": (2, 5)}, "gamma sets the levels"),
        ({"fractions": 50, "reporters": 5}, "distinct gates"),
        ({"genes": 10**7}, "limit"),
        ({"cells": 10**9}, "limit"),
        ({"replicates": 10**9}, "replicates"),
        ({"purity": 85}, "purity"),
    ],
)
def test_bad_options_write_nothing(options, message, tmp_path):
    with pytest.raises(decon.InputError, match=message):
        decon.simulate(tmp_path / "out", **{"cells": 20, **options})
    assert not (tmp_path / "out").exists()

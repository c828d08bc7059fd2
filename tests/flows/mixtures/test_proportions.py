"""Proportions and their intervals, where the mixtures are not what the reference promises."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls

import decon
from benchmarks.mixtures import coverage
from decon import InputError
from decon.cli import main
from decon_core.mixtures import model
from tests.support.tissue import Tissue

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def tissue():
    return Tissue.make(genes=1000, panel=1000, mixtures=12)


@pytest.mark.parametrize("panel", [30, 1000])
@pytest.mark.parametrize("mixtures", [1, 12])
def test_one_wild_marker_is_named_and_moves_nothing(panel, mixtures):
    tissue = Tissue.make(genes=1000, panel=panel, mix=[[0.3, 0.15, 0.55]] * mixtures)
    gene = tissue.signatures["A"].iloc[:panel:10].idxmax()
    wild = tissue.mixtures.copy()
    wild.loc[gene, "m0"] *= 100
    result = tissue.run(mixtures=wild)
    np.testing.assert_allclose(result.proportions, tissue.run().proportions, atol=0.03)
    assert list(result.fit["outliers"]) == [gene] + [""] * (mixtures - 1)
    assert any(repr(gene) in warning for warning in result.warnings)


def test_a_marker_that_is_wild_in_every_mixture_moves_nothing(tissue):
    wild = tissue.mixtures.copy()
    wild.loc[tissue.signatures["A"].iloc[::10].idxmax()] *= 100
    assert tissue.error(tissue.run(mixtures=wild)) < 0.01


@pytest.mark.parametrize("types", [2, 4, 10])
def test_proportions_survive_a_factor_for_each_gene(types):
    errors, covered = [], []
    for seed in range(3):
        tissue = Tissue.make(types, genes=1000, panel=1000, cells=20, mixtures=15, seed=seed)
        factors = np.random.default_rng(100 + seed).lognormal(0, 1, (1000, 1))
        result = tissue.run(mixtures=(tissue.mixtures * factors).round())
        errors.append(tissue.error(result))
        covered.append(coverage(result, tissue.proportions))
        assert result.fit["converged"].all() and result.fit["unknown_rna"].mean() < 0.1
    assert np.mean(errors) < 0.03 and np.mean(covered) > 0.95


def test_arrays_with_background_and_saturation_beat_least_squares_and_are_covered():
    ours, plain, covered = [], [], []
    for seed in range(4):
        tissue, rng = (
            Tissue.make(4, genes=2000, mixtures=12, seed=seed),
            np.random.default_rng(100 + seed),
        )
        pure, shares = tissue.signatures.to_numpy(), tissue.proportions.to_numpy()
        grown_apart = pure * rng.lognormal(0, 0.2, pure.shape) * rng.lognormal(0, 0.1, 4)
        rna = np.c_[pure.repeat(3, axis=1), grown_apart @ shares.T] * rng.lognormal(
            0, 0.7, (2000, 1)
        )
        signal = (5 + rna / (1 + rna / 800)) * rng.lognormal(0, 0.1, rna.shape)
        logs = pd.DataFrame(np.log2(signal), tissue.signatures.index)
        reference = logs.iloc[:, :12].set_axis(tissue.signatures.columns.repeat(3), axis=1)
        mixtures = logs.iloc[:, 12:].set_axis(tissue.proportions.index, axis=1)
        result = decon.mixtures(mixtures, reference=reference, units="log2")
        means = signal[:, :12].reshape(-1, 4, 3).mean(axis=2)
        fits = np.array([nnls(means, column)[0] for column in signal[:, 12:].T])
        ours.append(tissue.error(result))
        plain.append(np.abs(fits / fits.sum(axis=1, keepdims=True) - shares).mean())
        covered.append(coverage(result, tissue.proportions))
    assert np.mean(ours) < np.mean(plain) and np.mean(covered) > 0.9


def test_rna_from_no_known_type_is_a_share_of_its_own():
    unknown = np.linspace(0, 0.5, 11)
    known = np.random.default_rng(0).dirichlet(np.full(3, 3), 11)
    tissue = Tissue.make(4, 1000, 1000, mix=np.c_[known * (1 - unknown[:, None]), unknown])
    result = tissue.run(labels=tissue.labels[tissue.labels != "D"])
    np.testing.assert_allclose(result.fit["unknown_rna"], unknown, atol=0.08)
    np.testing.assert_allclose(result.proportions, known, atol=0.04)
    assert any("no known type" in warning for warning in result.warnings)


def test_a_gene_that_no_cell_expresses_is_unknown_rna(tissue):
    mixtures = tissue.mixtures.T.assign(HBB=tissue.mixtures.sum())
    result = tissue.run(mixtures=mixtures, single_cells=tissue.cells.assign(HBB=0))
    np.testing.assert_allclose(result.fit["unknown_rna"], 0.5, atol=0.02)
    assert tissue.error(result) < 0.01


@pytest.mark.parametrize("copies", [True, False])
def test_types_that_cannot_be_told_apart_are_named_and_span_their_sum(tissue, copies):
    cells, labels = tissue.cells.copy(), tissue.labels.copy()
    labels.iloc[:20] = "A2"
    if copies:
        cells.iloc[:20] = cells.iloc[20:40].to_numpy()
    result = tissue.run(single_cells=cells, labels=labels)
    assert "'A', 'A2' cannot be told apart" in result.warnings[0]
    ends = result.proportion_intervals.pivot(columns="type").loc[tissue.proportions.index]
    assert (ends["lower"][["A", "A2"]] == 0).all(axis=None)
    for twin in ("A", "A2"):
        np.testing.assert_allclose(ends["upper"][twin], tissue.proportions["A"] + 0.03, atol=0.04)
    assert (ends["upper"] - ends["lower"])[["B", "C"]].max(axis=None) < 0.12
    assert result.signatures["A"].equals(result.signatures["A2"])
    assert result.signatures.notna().all(axis=None)


def test_similar_types_that_do_differ_are_not_merged(tissue):
    twins = tissue.cells.iloc[:40].rename(index="{}b".format)
    twins.iloc[:, 5::50] *= 6
    labels = pd.concat([tissue.labels, pd.Series("A2", twins.index)])
    result = tissue.run(single_cells=pd.concat([tissue.cells, twins]), labels=labels)
    assert not any("told apart" in warning for warning in result.warnings)
    assert result.proportions["A2"].max() < 0.05


def test_differences_between_donors_widen_the_intervals():
    covered = {None: [], "donor": []}
    for seed in range(8):
        tissue = Tissue.make(genes=300, panel=300, mixtures=8, seed=seed)
        rng, donor = np.random.default_rng(100 + seed), np.arange(120) % 4
        # Each donor's cells of a type have more or less of that type's markers.
        effects = np.where(
            np.arange(300) % 10 < 3, rng.lognormal(0, 0.4, (4, 10))[:, np.arange(300) % 10], 1
        )
        cells = (tissue.cells * effects[donor] * (1 + donor[:, None])).round()
        labels = tissue.labels.to_frame().assign(donor=donor)
        for column, values in covered.items():
            result = tissue.run(single_cells=cells, labels=labels, donor_column=column)
            values.append(coverage(result, tissue.proportions))
    assert np.mean(covered["donor"]) > max(0.93, np.mean(covered[None]))


def test_a_fit_that_stops_early_says_so(tissue, monkeypatch):
    assert tissue.run().fit["converged"].all()
    monkeypatch.setattr(model, "_ITERATIONS", 2)
    result = tissue.run()
    assert not result.fit["converged"].any()
    assert any("did not converge" in warning for warning in result.warnings)


def test_signature_variances_include_the_error_of_the_proportions():
    held = []
    for seed in range(6):
        tissue = Tissue.make(genes=400, mixtures=100, seed=seed)
        factors = np.random.default_rng(100 + seed).lognormal(0, 0.8, 60)
        result = tissue.run(single_cells=(tissue.cells * factors).round(), expression=False)
        truth = tissue.signatures * 1e6 / tissue.signatures.sum()
        held.append((result.signatures - truth) ** 2 < 1.96**2 * result.signature_variances)
    assert np.mean(held) > 0.93


def test_a_signature_matrix_keeps_its_names(tissue, tmp_path):
    signatures = (1e6 * tissue.signatures / tissue.signatures.sum())[["C", "A", "B"]]
    signatures.rename_axis("Gene symbol").to_csv(tmp_path / "matrix.tsv", sep="\t")
    tissue.mixtures.to_csv(tmp_path / "bulk.csv")
    arguments = [str(tmp_path / "bulk.csv"), "--reference", str(tmp_path / "matrix.tsv")]
    arguments += ["--units", "counts", "--reference-units", "cpm", "--out", str(tmp_path / "out")]
    main(["mixtures", *arguments])
    found = pd.read_csv(tmp_path / "out/proportions.csv", index_col=0)
    pd.testing.assert_frame_equal(
        found, tissue.proportions[["C", "A", "B"]], atol=0.02, check_names=False
    )
    assert not (tmp_path / "out/warnings.txt").exists()


def test_the_depth_of_pure_samples_is_not_taken_for_rna_content():
    tissue = Tissue.make(genes=5000, mixtures=6)
    pure = tissue.signatures[[*"AABBCC"]] * [20, 30, 200, 100, 50, 50]
    result = tissue.run(single_cells=None, labels=None, reference=pure.round())
    assert tissue.error(result) < 0.01 and "shares of RNA" in result.warnings[0]


def test_the_types_come_from_one_source(tissue):
    for given in ({"reference": tissue.signatures}, {"single_cells": None}):
        with pytest.raises(InputError, match="either --single-cells or --reference"):
            tissue.run(**given)

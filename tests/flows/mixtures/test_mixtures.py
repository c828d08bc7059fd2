"""`decon.mixtures` and its command, on made-up tissues."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import decon
from decon import InputError
from decon.cli import main
from tests.support.tissue import Tissue


@pytest.fixture(scope="module")
def tissue():
    return Tissue.make()


@pytest.fixture(scope="module")
def plain(tissue):
    return tissue.run()


def same(one, other):
    for name in ("proportions", "signatures"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), rtol=1e-3, atol=1e-4)


def test_proportions_and_unseen_genes_are_recovered(tissue, plain):
    assert tissue.error(plain) < 0.02 and not plain.warnings
    np.testing.assert_allclose(plain.proportions.sum(axis=1), 1)
    ratios = np.log(plain.signatures / tissue.signatures).iloc[60:].to_numpy()
    assert np.median(np.abs(ratios - np.median(ratios))) < 0.1
    assert plain.signatures.sum().median() == pytest.approx(1e6, rel=0.05)


def test_the_default_beats_lindsay_et_al_and_its_intervals_hold():
    errors, covered = [], []
    for seed in range(6):
        tissue = Tissue.make(seed=seed, cells=15)
        result = tissue.run()
        lindsay = tissue.run(proportions="qp", signatures="least-squares")
        errors.append([tissue.error(result), tissue.error(lindsay)])
        ends, truth = result.proportion_intervals, tissue.proportions.to_numpy().ravel()
        covered += [*((ends["lower"] <= truth) & (truth <= ends["upper"]))]
    ours, theirs = np.mean(errors, axis=0)
    assert ours < theirs < 0.06
    assert 0.88 < np.mean(covered) < 0.999


def test_proportions_count_cells_unless_rna_is_asked_for():
    tissue = Tissue.make(content=[1, 4, 1], panel=200)
    assert tissue.error(tissue.run()) < 0.02
    assert [tissue.run(rna_content=way).shares_of for way in ("measured", "equal")] == [
        "cells",
        "RNA",
    ]
    shares = tissue.proportions * [1, 4, 1]
    found = tissue.run(rna_content="equal").proportions
    np.testing.assert_allclose(found, shares.div(shares.sum(axis=1), axis=0), atol=0.06)
    cpm = 1e6 * tissue.cells.div(tissue.cells.sum(axis=1), axis=0)
    given = {"single_cells": cpm, "single_cell_units": "cpm"}
    assert tissue.error(tissue.run(**given, rna_content="a=1, B=4, C=1")) < 0.02


def test_ct_cells_serve_for_sequenced_mixtures(tissue):
    skewed = Tissue.make(mix=np.random.default_rng(1).dirichlet([5, 2, 1], 40))
    factors = np.exp(np.random.default_rng(0).normal(0, 1.5, 60))
    with np.errstate(divide="ignore"):
        ct = (28 - np.log2(skewed.cells * factors)).replace(np.inf, 999).assign(Gapdh=15, ACTB=16)
    result = skewed.run(single_cells=ct, single_cell_units="ct", min_correlation=0.5)
    assert skewed.error(result) < 0.03
    assert list(result.dct.columns) == list(ct.columns) and result.mixtures_dct is None


def test_housekeeping_ct_can_stand_for_rna_content():
    tissue = Tissue.make(content=[1, 4, 1])
    with np.errstate(divide="ignore"):
        ct = (28 - np.log2(tissue.cells)).assign(Gapdh=np.where(tissue.labels == "B", 13, 15))
    given = {
        "single_cells": ct.replace(np.inf, 999),
        "single_cell_units": "ct",
        "min_correlation": 0,
    }
    assert tissue.error(tissue.run(**given, rna_content="housekeeping")) < 0.03
    assert tissue.error(tissue.run(**given)) > 0.1


def test_a_type_missing_from_the_cells_lowers_the_fit():
    rng = np.random.default_rng(0)
    mix = np.c_[rng.dirichlet(np.ones(3), 20), np.repeat([0, 0.4], [15, 5])]
    tissue = Tissue.make(4, mix=mix / mix.sum(axis=1, keepdims=True))
    result = tissue.run(labels=tissue.labels[tissue.labels != "D"])
    assert list(result.fit["poor_fit"]) == [False] * 15 + [True] * 5
    assert "may be missing" in result.warnings[0]
    assert not tissue.run().fit["poor_fit"].any()


@pytest.mark.parametrize(
    ("mix", "cause"),
    [([[0.2, 0.3, 0.5], [0.7, 0.2, 0.1]], "too few"), ([[0.2, 0.3, 0.5]] * 200, "too alike")],
)
def test_unsolvable_signatures_leave_proportions_and_no_stale_file(tissue, tmp_path, mix, cause):
    tissue.run(out=tmp_path)
    (tmp_path / "dct.csv").write_text("the user's own")
    hard = Tissue.make(mix=mix)
    result = hard.run(out=tmp_path)
    assert hard.error(result) < 0.04 and result.signatures is None
    assert cause in (tmp_path / "warnings.txt").read_text()
    assert not (tmp_path / "signatures.csv").exists() and (tmp_path / "dct.csv").exists()
    assert len(pd.read_csv(tmp_path / "proportions.csv")) == len(mix)


def test_a_type_absent_from_every_mixture_blanks_only_its_own_signature():
    share = np.linspace(0, 1, 20)
    result = Tissue.make(mix=np.c_[share, 1 - share, 0 * share]).run()
    assert list(result.signatures.isna().mean()) == [0, 0, 1]
    assert "No signature for 'C'" in result.warnings[-1]


def test_an_empty_mixture_and_gaps_do_not_spoil_the_rest(tissue):
    mixtures = tissue.mixtures.astype(float).assign(blank=0)
    mixtures.iloc[::9, 3] = np.nan
    result = tissue.run(mixtures=mixtures)
    assert result.proportions.loc["blank"].isna().all() and "'blank'" in result.warnings[0]
    assert (result.proportions - tissue.proportions).abs().mean().max() < 0.02
    assert result.signatures.notna().all(axis=None)


def test_orientation_case_order_and_spike_ins_change_nothing(tissue, plain):
    cells = tissue.cells.iloc[:, ::-1].rename(columns=str.upper).assign(**{"ERCC-00002": 9999}).T
    mixtures = tissue.mixtures.T.assign(**{"ERCC-00002": 50000})
    labels = pd.DataFrame({"plate": 1, "Cell type": tissue.labels}).rename(index=str.upper)
    same(tissue.run(mixtures=mixtures, single_cells=cells, labels=labels[::-1]), plain)


def test_annotation_columns_are_not_taken_for_mixtures(tissue, plain):
    result = tissue.run(mixtures=tissue.mixtures.assign(Length=1500, symbol="x"))
    same(result, plain)
    assert "'Length', 'symbol'" in result.warnings[0]


def test_log2_values_are_linear_ones(tissue):
    logs = {"mixtures": np.log2(tissue.mixtures + 0.5), "single_cells": np.log2(tissue.cells + 1)}
    same(
        tissue.run(**logs, units="log2"), tissue.run(mixtures=tissue.mixtures + 0.5, units="linear")
    )


def test_sparse_h5ad_with_its_own_labels(tissue, plain, tmp_path):
    anndata = pytest.importorskip("anndata")
    counts = sparse.csr_matrix(tissue.cells.to_numpy(np.int32))
    genes = pd.DataFrame(index=tissue.cells.columns)
    anndata.AnnData(counts, tissue.labels.to_frame("leiden"), genes).write_h5ad(tmp_path / "c.h5ad")
    same(tissue.run(single_cells=tmp_path / "c.h5ad", labels=None, label_column="Leiden"), plain)


def test_clustering_finds_the_labels(tissue):
    found = tissue.run(labels=None).cell_types["type"]
    assert len(set(zip(found, tissue.labels, strict=True))) == 3
    assert tissue.run(labels=None, types=2).proportions.shape == (24, 2)


def test_names_shared_both_ways_need_the_users_word(tissue):
    given = {"mixtures": tissue.cells, "labels": None}
    with pytest.raises(InputError, match="--genes-in"):
        tissue.run(**given)
    assert len(tissue.run(**given, genes_in="columns").proportions) == len(tissue.cells)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: {"units": None}, "--units"),
        (lambda t: {"mixtures": t.mixtures.rename(index="x{}".format)}, "share no gene"),
        (lambda t: {"mixtures": t.mixtures.iloc[58:]}, "too few for 3 types"),
        (lambda t: {"mixtures": t.mixtures - 30}, "negative"),
        (lambda t: {"single_cells": np.log1p(t.cells)}, "logarithms"),
        (lambda t: {"units": "log2"}, "too large"),
        (lambda t: {"undetected": 28}, "for Ct"),
        (lambda t: {"labels": t.labels.rename("x{}".format)}, "none of the cells"),
        (lambda t: {"labels": t.labels[:5]}, "only one type"),
        (lambda t: {"labels": pd.DataFrame({"x": t.labels, "y": "A"})}, "--label-column"),
        (lambda t: {"labels": None, "single_cells": t.cells * 0 + range(60)}, "cells differ"),
        (lambda t: {"types": 4}, "Drop --types"),
        (lambda t: {"labels": None, "min_correlation": 1}, "--min-correlation"),
        (lambda t: {"rna_content": "A=1,B=2"}, "every type"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tissue, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        tissue.run(**change(tissue), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_input_is_never_overwritten(tissue, tmp_path):
    tissue.run(out=tmp_path)
    with pytest.raises(InputError, match="one of the inputs"):
        tissue.run(labels=tmp_path / "cell_types.csv", out=tmp_path)


def test_names_stay_text_in_the_tables(tissue, tmp_path):
    tissue.run(labels=tissue.labels.replace("A", "=1+1"), out=tmp_path)
    assert (tmp_path / "proportions.csv").read_text().startswith("mixture,'=1+1,B,C")


def test_the_command_resumes_and_repairs_its_chunks(tissue, plain, tmp_path):
    arguments, out = [*tissue.save(tmp_path), "--chunk-size", "64"], tmp_path / "out"
    main(arguments)
    records = {path: path.read_bytes() for path in sorted(out.glob("work/*/records/*"))}
    next(out.glob("estimates/*/signature_mean/c/0/0")).write_bytes(b"damaged")
    main(arguments)
    assert [path.read_bytes() == data for path, data in records.items()] == [
        False,
        True,
        True,
        True,
    ]
    assert [run.kind for run in decon.status(out).runs] == ["mixtures"]
    main(["verify", str(out)])
    for name in ("proportions", "signatures", "signature_variances"):
        written = pd.read_csv(out / f"{name}.csv", index_col=0)
        pd.testing.assert_frame_equal(written, getattr(plain, name))
    stored = decon.open_result(out)["signature_mean"]
    np.testing.assert_allclose(stored, plain.signatures, rtol=1e-6)  # the store keeps 20 bits


def test_the_evaluation_needs_no_mixtures(tmp_path):
    result = Tissue.make(panel=14, cells=60).run(mixtures=None, evaluate=True, out=tmp_path)
    scores = result.evaluation.groupby(["estimator", "mixtures"]).mean().loc["default"]
    assert (scores.index.min(), scores.index.max()) == (10, 300)
    assert scores["proportion_concordance"].min() > 0.95
    assert scores["signature_concordance"].min() > 0.8
    assert (tmp_path / "evaluation.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.parametrize("how", [{"workers": 2}, {"prefect": True}])
def test_a_cluster_and_the_flow_give_the_same_result(tissue, plain, tmp_path, monkeypatch, how):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    same(tissue.run(out=tmp_path / "out", chunk_size=50, **how), plain)

"""`top`, `plot` and `export` on a run on mixtures."""

import numpy as np
import pandas as pd
import pytest

import decon
from decon import InputError
from decon.cli import main
from tests.support.tissue import Tissue


@pytest.fixture(scope="module")
def tissue():
    return Tissue.make(genes=600)


@pytest.fixture(scope="module")
def result(tissue, tmp_path_factory):
    groups = pd.Series(["well", "ill"] * 12, tissue.proportions.index)
    return tissue.run(groups=groups, out=tmp_path_factory.mktemp("mixtures"))


@pytest.fixture(scope="module")
def out(result):
    return result.run.store.location


def discoveries(table):
    return table["gene"][table["enriched"]]


@pytest.mark.parametrize("way", ["type", "cell", "lineage"])
def test_top_finds_a_types_markers_and_little_else(tissue, out, way):
    found, truth = discoveries(decon.top(out, **{way: "b"})), tissue.signatures
    assert set(truth.index[1::10]) <= set(found)
    assert (truth.loc[found].idxmax(axis=1) == "B").mean() > 0.95


def test_top_compares_with_a_named_type_in_either_direction(tissue, out):
    lower = discoveries(decon.top(out, type="A", against="B", direction="lower", min_fold=5))
    assert set(lower) == set(tissue.signatures.index[1::10])
    both = discoveries(decon.top(out, type="A", against="B", direction="both", min_fold=3))
    assert {int(gene[1:]) % 10 for gene in both} == {0, 1}


def test_top_says_in_which_type_a_gene_is(out, capsys):
    table = decon.top(out, gene="G102")
    assert list(table["type"][table["enriched"]]) == ["C"]
    main(["top", out, "--gene", "g102"])
    assert "1 of 3 are enriched" in capsys.readouterr().out


def test_a_dataset_stands_for_the_folder(out):
    some = decon.open_result(out).isel(gene=slice(0, 20))
    assert set(discoveries(decon.top(some, type="A", min_fold=3))) == {"g0", "g10"}
    assert decon.plot(some, "g10").axes[0].get_title("left").startswith("g10")


def test_without_signatures_the_reference_gives_the_levels(tmp_path):
    alike = Tissue.make(panel=200, mix=[[0.2, 0.3, 0.5]] * 4)
    assert alike.run(out=tmp_path).signatures is None
    table = decon.top(tmp_path, type="A")
    assert {int(gene[1:]) % 10 for gene in discoveries(table)} == {0}
    assert "reference" in table.attrs["method"]
    alike.run(out=tmp_path, expression=False)
    with pytest.raises(InputError, match="--expression"):
        decon.export(tmp_path, out=tmp_path / "levels.csv")
    assert not (tmp_path / "levels.csv").exists()


def test_plot_draws_each_type_and_each_group(result, out, tmp_path):
    axes = decon.plot(out, "g11", out=tmp_path / "g11.png", log=True).axes[0]
    overall, well, ill = axes.get_lines()
    np.testing.assert_allclose(overall.get_xdata(), result.signatures.loc["g11"])
    each = result.expression["expression_mean"].sel(gene="g11").to_numpy()
    np.testing.assert_allclose(ill.get_xdata(), each[1::2].ravel())
    assert well.get_label() == "well" and (tmp_path / "g11.png").stat().st_size > 1000


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx", "h5ad"])
@pytest.mark.parametrize("by_mixture", [False, True])
def test_export_writes_what_was_estimated(result, out, tmp_path, ending, by_mixture):
    path = tmp_path / f"types.{ending}"
    decon.export(out, out=path, gene=["g7", "g2"], type=["C", "A"], by_mixture=by_mixture)
    wanted = {"gene": ["g7", "g2"], "type": ["C", "A"]}
    variable = "expression_mean" if by_mixture else "signature_mean"
    expected = decon.open_result(out)[variable].sel(wanted).to_numpy().reshape(2, -1)
    if ending == "h5ad":
        data = pytest.importorskip("anndata").read_h5ad(path)
        values = data.X.T
        assert not by_mixture or data.obs.loc["m1:A", "group"] == "ill"
    elif ending == "xlsx":
        values = pd.read_excel(path).iloc[:, 3:]
    else:
        table = pd.read_csv(path) if ending == "csv" else pd.read_parquet(path)
        values = table["mean"].to_numpy().reshape(2, -1)
        assert list(table["type"][:2]) == ["C", "A"] and ("mixture" in table) == by_mixture
    np.testing.assert_allclose(values, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "--type with one of 'A', 'B', 'C'"),
        ({"type": "D"}, "no type 'D'"),
        ({"type": ["A", "B", "C"]}, "No type is left"),
        ({"type": "A", "versus": "ill"}, "expression_tests.csv"),
        ({"scan": "sisters"}, "Leave out --scan"),
    ],
)
def test_top_refuses_what_a_run_on_mixtures_cannot_answer(out, options, cause):
    with pytest.raises(InputError, match=cause):
        decon.top(out, **options)

"""One file, of a bounded size, from which every value comes back as precisely as it says."""

import fsspec
import numpy as np
import pytest

import decon
from decon.cli import main
from decon.views.report import packing
from tests.support.lab import Lab

_EVERY_GENE = """async ([name, length]) => {
  const genes = await Promise.all(data.ids.map((_, gene) => valuesOfGene(data.views[0], gene)));
  return genes.map((values) => indices(length).map((at) => values(name, at)));
}"""
_EVERY_COLUMN = """async ([name, length]) => {
  const columns = await Promise.all(indices(length).map((at) => valuesAt(data.views[0], name, at)));
  return data.ids.map((_, gene) => columns.map((column) => column[gene]));
}"""


@pytest.fixture(scope="module")
def many_genes(tmp_path_factory):
    """More genes than one tile holds. One gene is absent, and one lacks a sample."""
    lab = Lab.make(tmp_path_factory.mktemp("many"), genes=1100, samples=5, founder="C")
    lab.fractions.iloc[3], lab.fractions.iloc[1090, 2] = 0, np.nan
    lab.save()
    lab.run(method=["ep", "pinv"], noise=0.1, chunk_size=512)
    return lab


@pytest.mark.parametrize("script", [_EVERY_GENE, _EVERY_COLUMN], ids=["genes", "columns"])
def test_every_value_reaches_the_page(reader, patchy, tmp_path, script):
    page, stored = (
        reader.open(decon.report(patchy.out, out=tmp_path / "r.html")).page,
        patchy.dataset(),
    )
    stored["cell_sd"] = stored.cell_variance**0.5
    assert stored.cell_mean.isnull().any()
    for name in ("cell_mean", "cell_sd", "tissue_mean", "fitted", "observed"):
        shown = page.evaluate(script, [name, stored[name].shape[1]])
        np.testing.assert_allclose(shown, stored[name], rtol=1e-3, atol=1e-4)


def test_a_tight_size_is_kept_and_its_rounding_is_stated(reader, many_genes, tmp_path):
    out = tmp_path / "r.html"
    decon.report(many_genes.out, out=out, max_size=0.5, method="ep")
    assert 0.2e6 < out.stat().st_size <= 0.5e6
    page = reader.open(out, "page=methods").page
    step = page.evaluate("data.views[0].rotated && data.views[0].step")
    assert 1e-3 < step < 0.15 and f"{100 * step:.2g}%" in reader.text("#rounding")
    stored = decon.open_result(many_genes.out).sel(estimator="ep").load()
    level = stored.cell_mean.mean("cell").values[:, None]
    for name in ("cell_mean", "observed"):
        values = stored[name].values
        shown = np.array(page.evaluate(_EVERY_COLUMN, [name, values.shape[1]]), float)
        np.testing.assert_array_equal(np.isnan(shown), np.isnan(values))
        assert (shown[3] == 0).all()
        errors = np.nan_to_num(abs(shown - values) / (values + packing.FLOOR * level + 1e-30))
        assert np.quantile(errors, 0.999) < step and errors.max() < 2.5 * step
    last = page.evaluate(
        "valuesOfGene(data.views[0], 1099).then((values) => values('cell_mean', 9))"
    )
    assert last == pytest.approx(float(stored.cell_mean[1099, 9]), rel=2 * step)


def test_every_method_is_there_or_the_page_says_why(reader, many_genes, tmp_path):
    def report(**options):
        return decon.report(many_genes.out, out=tmp_path / "r.html", **options)

    assert reader.open(report(), "method=pinv").page.is_visible("#tree svg")
    reader.open(report(max_size=0.4))
    assert reader.texts("#method option") == ["ep", "pinv (not in this file)"]
    assert "to keep it under 0.4 MB" in reader.choose("#method", "pinv").text(".problem")
    assert "made with --method pinv" in reader.open(report(method="PINV"), "method=ep").text()


def test_the_command_says_what_to_send(many_genes, tmp_path, capsys):
    main(["report", str(many_genes.out), "--out", str(tmp_path / "r.html"), "--max-size", "0.1"])
    printed = capsys.readouterr().out
    assert "This one file is all that a reader needs" in printed and "over --max-size" in printed
    assert [path.name for path in tmp_path.iterdir()] == ["r.html"]


def test_a_report_goes_to_a_url_and_comes_from_a_dataset(reader, worm, tmp_path):
    filesystem = fsspec.filesystem("memory")
    decon.report(worm.out, out="memory://reports/1/index.html")
    assert filesystem.find("/reports") == ["/reports/1/index.html"]
    assert b"gut-1" in filesystem.cat("/reports/1/index.html")
    filesystem.rm("/reports", recursive=True)
    one = decon.open_result(worm.out).sel(gene=["WB2"])
    assert reader.open(decon.report(one, out=tmp_path / "r.html")).page.title().startswith("skin-2")


def test_a_file_that_was_cut_short_says_so(reader, worm_page, tmp_path):
    with open(worm_page, "rb") as file:
        (cut := tmp_path / "cut.html").write_bytes(file.read()[:-200_000])
    reader.page.goto(cut.as_uri())
    assert "cut short" in reader.text("main")

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import decon
from decon.cli import main
from decon.views.figures.style import rendered
from decon.views.figures.tree import COLOUR_MAP

KINDS = ["tree", "cells", "lineages", "tissues", "groups", "resolution"]


def titles(figure):
    return [title for axes in figure.axes if (title := axes.get_title("left"))]


def test_the_tree_shows_the_stored_means_and_their_certainty(worm):
    figure = decon.plot(worm.out, "GUT-1", level="lineage")
    assert isinstance(figure, Figure)
    axes = next(axes for axes in figure.axes if axes.get_ylabel() == "Time (min)")
    stored, branches = worm.dataset().sel(gene="WB1"), axes.collections[-1]
    mean = stored.lineage_mean.values
    np.testing.assert_allclose(branches.get_colors(), COLOUR_MAP(mean / mean.max()))
    widths = pd.Series(branches.get_linewidths(), stored.lineage.values)
    assert widths["E"] > 2 * widths["ABpra"]
    assert {"AB", "MS", "E", "C", "D", "P4"} <= {text.get_text() for text in axes.texts}


def test_a_sublineage_names_its_terminal_cells(worm):
    figure = decon.plot(worm.out, "gut-1", lineage="ABalppp", axis="generation", log=True)
    assert "ASEL" in [label.get_text() for label in figure.axes[-1].get_xticklabels()]
    assert titles(decon.plot(worm.out, "gut-1", lineage="asel")) == ["gut-1 in ABalppppppa: ep"]


def test_panels_for_a_measured_pattern_methods_and_sd(worm, tmp_path):
    worm.truth.rename(index={"WB1": "gut-1"}).T.iloc[::-2].to_csv(tmp_path / "atlas.csv")
    options = {"method": ["ep", "pinv"], "sd": True, "lineage": "EMS"}
    figure = decon.plot(worm.out, "WB1", measured=tmp_path / "atlas.csv", **options)
    labels = ["measured", "ep", "ep, standard deviation", "pinv"]
    assert titles(figure) == [f"gut-1 in EMS: {label}" for label in labels]
    figure = decon.plot(worm.out, "WB1", kind="cells", measured=worm.truth.loc["WB1"][::-1])
    np.testing.assert_array_equal(figure.axes[0].lines[-1].get_ydata(), worm.truth.loc["WB1"])
    with pytest.raises(decon.InputError, match="no gene 'skin-2'"):
        decon.plot(worm.out, "WB2", measured=worm.truth.drop("WB2"))


def trees(figure):
    return [axes for axes in figure.axes if axes.get_ylabel() == "Time (min)"]


def test_panels_share_a_scale_and_only_intervals_set_thickness(worm):
    options = {"method": ["ep", "pinv"], "measured": 2 * worm.truth.loc["WB1"], "lineage": "EMS"}
    figure = decon.plot(worm.out, "WB1", **options)
    measured, ep, pinv = (axes.collections[-1] for axes in trees(figure))
    np.testing.assert_allclose(ep.get_colors()[-1], COLOUR_MAP(0.5), atol=0.03)
    np.testing.assert_allclose(measured.get_colors()[-1], COLOUR_MAP(1.0))
    assert len(set(pinv.get_linewidths())) == 1 < len(set(ep.get_linewidths()))
    assert "Expression" in [axes.get_ylabel() for axes in figure.axes if len(axes.lines) == 1]


def test_what_the_gates_cannot_resolve_is_marked(worm):
    figure = decon.plot(worm.out, "gut-1", lineage="EMS")
    unresolved, resolved = trees(figure)[0].collections[:2]
    assert len(resolved.get_segments()) == 1 and len(unresolved.get_segments()) == 112
    strip = next(axes for axes in figure.axes if "Groups" in str(axes.get_yticklabels()))
    group = worm.dataset().group
    assert [text.get_text() for text in strip.texts] == [
        str(group.sel(cell=cell).item()) for cell in ("MS", "Ea")
    ]
    (axes,) = decon.plot(worm.out, "gut-1", kind="tissues").axes
    styles = {label.get_text(): label.get_style() for label in axes.get_yticklabels()}
    assert styles["intestine"] == "normal" and styles["neuron"] == "italic"


def test_a_tree_of_group_averages(worm):
    figure = decon.plot(worm.out, "gut-1", level="group", measured=worm.truth.loc["WB1"])
    measured, estimated = (axes.collections[-1].get_colors() for axes in trees(figure))
    np.testing.assert_allclose(estimated, measured, atol=0.05)
    assert titles(figure)[1] == "gut-1: ep, group averages"


def test_lineage_intervals_are_the_stored_ones(worm):
    (axes,) = decon.plot(worm.out, "gut-1", kind="lineages", lineage="P1").axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    stored = worm.dataset().sel(gene="WB1", lineage=names)
    highs = [segment[1, 0] for segment in axes.collections[0].get_segments()]
    expected = stored.lineage_mean + 1.96 * stored.lineage_variance**0.5
    np.testing.assert_allclose(highs, expected, rtol=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_draws_with_gaps_zeros_and_awkward_names(patchy, kind):
    for gene, log in (("silent", True), (r"$\frac{a$", False)):
        figure = decon.plot(patchy.out, gene, kind=kind, log=log)
        assert rendered(figure, "png", dpi=30).startswith(b"\x89PNG")
        assert titles(figure)[0].replace("\\$", "$").startswith(gene)


def test_conditions_and_no_tree(two_conditions, treeless):
    assert sorted(titles(decon.plot(two_conditions.out, "WB2"))) == [
        "WB2: mutant, ep",
        "WB2: wild, ep",
    ]
    assert b"&lt;script&gt;" in rendered(decon.plot(treeless.out, "on"), "svg")
    with pytest.raises(decon.InputError, match="no lineages"):
        decon.plot(treeless.out, "on", kind="tree")


def test_files_stay_in_the_folder_whatever_the_gene_is_called(worm, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    for gene in worm.awkward[:3]:
        main(["plot", str(worm.out), gene, "--lineage", "P4"])
    names = {"_script_alert_1___script__P4.png", "_1+1_P4.png", "__x_P4.png"}
    assert set(tmp_path.rglob("*.png")) == {tmp_path / "here" / name for name in names}


def test_formats(worm, tmp_path):
    for name, start in {"a.PDF": b"%PDF", "b/c.svg": b"<?xml"}.items():
        decon.plot(worm.out, "gut-1", lineage="E", out=tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    with pytest.raises(decon.InputError, match=r"\.png, \.svg, \.pdf"):
        decon.plot(worm.out, "gut-1", out=tmp_path / "tree.gif")

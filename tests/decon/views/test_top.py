import numpy as np
import pandas as pd
import pytest

import decon
from decon.cli import main


def discoveries(table, column="gene"):
    return table.loc[table["enriched"], column].tolist()


def test_a_lineage_has_its_marker_and_the_stored_interval(worm):
    table = decon.top(worm.out, lineage="e")
    assert discoveries(table, "gene_name") == ["gut-1"]
    assert table.attrs["method"] == "ep" and len(table) == len(worm.truth)
    stored, best = worm.dataset().sel(gene="WB1", lineage="E"), table.iloc[0]
    assert best["mean"] == pytest.approx(stored.lineage_mean)
    assert best.high - best["mean"] == pytest.approx(
        1.96 * stored.lineage_variance.item() ** 0.5, 1e-4
    )
    assert best.fold_low < 100 < best.fold_high
    assert np.isnan(table.set_index("gene").q_value["silent"])


def test_tissues_cells_and_thresholds(worm):
    assert discoveries(decon.top(worm.out, tissue="intestine")) == ["WB1"]
    assert decon.top(worm.out, cell="Eala").gene[0] == "WB1"
    assert set(discoveries(decon.top(worm.out, lineage="C"))) == {"WB2", *worm.awkward}
    assert discoveries(decon.top(worm.out, lineage="C", min_fold=20)) == ["WB2"]
    assert len(decon.top(worm.out, lineage=["E", "C"], limit=3)) == 3


def test_the_reverse_question(worm, capsys):
    table = decon.top(worm.out, gene="SKIN-2")
    assert discoveries(table[table.overlaps == ""], "lineage") == ["C"]
    assert table.attrs["best"] == "lineage C" and table.explained[0] > 0.99
    assert table.set_index("name").overlaps["P2"] == "C"
    assert decon.top(worm.out, gene="WB2", level="group").attrs["best"].endswith("(lineage C)")
    main(["top", str(worm.out), "--gene", "flat5"])
    printed = capsys.readouterr().out
    assert "\n0 of " in printed and "Best" not in printed


def test_a_gene_is_described_by_its_tissue_or_pair(patterned, capsys):
    best = {gene: decon.top(patterned.out, gene=gene).attrs["best"] for gene in ("myo", "mirror")}
    assert best["myo"] in ("tissue muscle", "tissue body wall muscle")
    assert best["mirror"] == "left-right pair ABplp + ABprp"
    main(["top", str(patterned.out), "--gene", "no-ms", "--direction", "lower"])
    assert "Best description: lineage MS." in capsys.readouterr().out


def test_depletion_and_two_sides(patterned):
    def found(**options):
        return sorted(discoveries(decon.top(patterned.out, min_fold=1.5, **options)))

    assert "no-ms" in found(lineage="MS", direction="lower")
    assert "no-ms" not in found(lineage="MS")
    assert found(lineage="ABplp", against="ABprp") == ["left"]
    assert found(lineage="ABprp", against="ABplp") == []
    assert found(lineage="ABprp", against="abplp", direction="lower") == ["left"]
    assert found(lineage="ABprp", against="ABplp", direction="both") == ["left"]
    assert "myo" in found(tissue="muscle", against="Intestine")
    inner, outer = (
        decon.top(patterned.out, lineage=one, against=other, direction=direction)
        for one, other, direction in (("MS", "EMS", "lower"), ("EMS", "MS", "higher"))
    )
    assert inner.attrs["question"] == "Genes lower in MS than in the rest of EMS"
    assert discoveries(inner) == discoveries(outer) == ["no-ms"]


def test_scans(patterned, tmp_path, capsys):
    table = decon.top(patterned.out, scan="left-right", min_fold=1.5, out=tmp_path / "genes.txt")
    assert table[["gene", "lineage", "against"]].values.tolist() == [["left", "ABplp", "ABprp"]]
    assert (tmp_path / "genes.txt").read_text() == "left\n"
    assert table.attrs["pairs"][0]["higher"] == 1 and not table.attrs["pairs"][-1]["resolved"]
    sisters = decon.top(patterned.out, scan="sisters", gene="no-ms", lineage="P1")
    assert sisters[["lineage", "against"]].values[0].tolist() == ["E", "MS"]
    assert not sisters.lineage.str.startswith("AB").any() and not sisters.enriched.all()
    main(["top", str(patterned.out), "--scan", "sisters"])
    assert " of the 670 pairs." in capsys.readouterr().out


def test_what_the_gates_cannot_resolve_is_no_discovery(worm, capsys):
    for options in ({"lineage": "Ea"}, {"cell": "Eala"}, {"lineage": "Ea", "against": "Ep"}):
        table = decon.top(worm.out, **options, direction="both", fdr=0.9)
        assert not table.enriched.any() and not table.attrs["resolved"]
        assert table.attrs["nearest"]["description"] == "lineages Ea, Ep"
    assert discoveries(decon.top(worm.out, cell="Eala", level="group")) == ["WB1"]
    main(["top", str(worm.out), "--cell", "Eala"])
    printed = capsys.readouterr().out
    assert "do resolve is: lineages Ea, Ep." in printed and "gut-1" not in printed


def test_unresolved_cells_are_named(worm, capsys):
    later, founder = decon.top(worm.out, lineage="E").attrs["unresolved"]
    assert len(later["cells"]) == 38 and not later["elsewhere"]
    assert founder["cells"] == ["E"] and "ABp" in founder["elsewhere"]
    main(["top", str(worm.out), "--lineage", "E"])
    printed = capsys.readouterr().out
    assert "cannot tell them apart:\n  lineages Ea, Ep (38 cells)\n" in printed
    assert printed.index("gut-1") < printed.index("flat")


def test_a_method_without_variances_ranks_but_claims_nothing(worm, capsys):
    table = decon.top(worm.out, lineage="E", method="pinv")
    assert table.gene[0] == "WB1" and not discoveries(table)
    main(["top", str(worm.out), "--gene", "gut-1", "--method", "pinv"])
    assert "takes variances" in capsys.readouterr().out


def test_unseen_cells_are_left_out(patchy):
    assert discoveries(decon.top(patchy.out, lineage="E")) == ["WB1"]
    assert decon.top(patchy.out, gene="WB1").lineage[0] == "E"
    with pytest.raises(decon.InputError, match="No cell of Epr is in any sample"):
        decon.top(patchy.out, lineage="Epr")


def test_no_tree(treeless, capsys):
    assert discoveries(decon.top(treeless.out, cell="=1+1")) == ["on"]
    main(["top", str(treeless.out), "--gene", "on"])
    assert "Best description: cell =1+1." in capsys.readouterr().out
    with pytest.raises(decon.InputError, match="no lineage tree"):
        decon.top(treeless.out, lineage="E")


def test_between_conditions(two_conditions):
    out = two_conditions.out
    assert discoveries(decon.top(out, lineage="C", versus="mutant")) == ["WB2"]
    assert discoveries(decon.top(out, versus="mutant")) == ["WB2"]
    assert not discoveries(decon.top(out, lineage="C", condition="mutant", versus="wild"))
    assert not discoveries(decon.top(out, lineage="D", versus="mutant"))
    assert "C" in discoveries(decon.top(out, gene="WB2", versus="mutant"), "lineage")
    with pytest.raises(decon.InputError, match="several conditions"):
        decon.top(out, lineage="C")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Say where to look"),
        ("--gene gut1", "Did you mean 'gut-1'"),
        ("--gene dup", "one of 'flat0', 'flat1'"),
        ("--gene TWIN", "one of 'Twin', 'twin'"),
        ("--gene gut-1 --lineage E", "not both"),
        ("--tissue bone", "'intestine'"),
        ("--against E", "Say where to look"),
        ("--gene gut-1 --against E", "needs the cells"),
        ("--lineage E --against E", "no cells to compare"),
        ("--lineage E --against Q7", "no lineage 'Q7'"),
        ("--lineage E --against MS --scan sisters", "only one of"),
        ("--scan sisters --cell ASEL", "no sisters pairs"),
        ("--gene gut-1 --out genes.txt", ".xlsx"),
        ("--lineage P0", "no cells to compare"),
        ("--lineage E --method mcmc", "no finished method"),
        ("--lineage E --versus other", "no condition"),
        ("--lineage E --run 7", "no run"),
        ("--lineage E --fdr 5", "less than 1"),
        ("--lineage E --out top.doc", ".xlsx"),
    ],
)
def test_bad_questions(worm, capsys, arguments, message):
    with pytest.raises(SystemExit) as stop:
        main(["top", str(worm.out), *arguments.split()])
    assert stop.value.code == 2 and message in capsys.readouterr().err


def test_the_ranking_is_written(worm, tmp_path):
    table = decon.top(worm.out, lineage="C", out=tmp_path / "top.xlsx")
    decon.top(worm.out, lineage="C", out=tmp_path / "top.csv")
    assert pd.read_excel(tmp_path / "top.xlsx").gene.tolist() == table.gene.tolist()
    written = pd.read_csv(tmp_path / "top.csv")
    assert "'=1+1" in written.gene.tolist()
    np.testing.assert_allclose(written.fold_high, table.fold_high)

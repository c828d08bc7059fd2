"""A reference, from the options to the problem."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import decon
from decon_core.lineage.sulston import sulston_tree
from decon_core.methods import method_named
from tests.flows.service.test_watch import look
from tests.support.typed_sorts import TypedSorts, per_million, request_for, shares_of

FOUNDERS = ["AB", "MS", "E", "C", "D"]


@pytest.fixture
def sorts():
    return TypedSorts.make(genes=200, types=5, sorts=4)


def test_counts_keep_their_depth_and_lacking_genes_are_blank(sorts):
    given = sorts.reference.iloc[:150]
    found = sorts.problem(sort_matrix=sorts.sort_matrix, reference=given.iloc[::-1, ::-1]).reference
    assert np.array_equal(found.reads, given.reindex(sorts.counts.index), equal_nan=True)
    assert np.array_equal(found.depth, given.sum())
    assert found.type_of_cell.tolist() == list(range(5))


def test_a_gene_that_is_blank_for_a_type_is_lacking(sorts):
    given = sorts.reference.astype(float)
    given.loc["g3", "t01"] = np.nan
    experiment = sorts.experiment(reference=given)
    assert np.isnan(experiment.problems[""].reference.reads).sum(axis=1)[2:5].tolist() == [0, 5, 0]
    assert any("blank for some types: 'g3'" in note for note in experiment.notes)


@pytest.mark.parametrize("units", ["cpm", "log1p"])
def test_other_units_are_worth_the_reads_behind_them(units):
    sorts = TypedSorts.make(genes=1200, types=5, sorts=4)
    given = per_million(sorts.reference)
    given = np.log1p(given / 100) if units == "log1p" else given
    found = sorts.problem(reference=given, reference_units=units).reference
    assert found.reads == pytest.approx(sorts.reference.to_numpy(), rel=1e-4)


def test_exact_values_are_worth_a_million_reads(sorts):
    found = sorts.problem(reference=sorts.truth.iloc[:100], reference_units="cpm").reference
    assert found.depth.tolist() == [1e6] * 5
    assert found.reads[:100] == pytest.approx(sorts.truth.iloc[:100].to_numpy())


def test_single_cells_are_pooled_by_their_labels(sorts):
    parts = np.random.default_rng(0).multinomial(sorts.reference.T, [0.25] * 4)
    values = parts.transpose(0, 2, 1).reshape(20, -1)
    labels = pd.DataFrame({"cell_type": sorts.reference.columns.repeat(4)})
    labels.index = [f"cell{n}" for n in range(20)]
    table = pd.DataFrame(values, labels.index, sorts.reference.index)
    annotated = AnnData(sparse.csr_matrix(values), labels, sorts.reference[[]])
    for given in {"single_cells": annotated}, {"single_cells": table.T, "labels": labels}:
        found = sorts.problem(reference=None, reference_units=None, **given).reference
        assert np.array_equal(found.reads, sorts.reference)
    with pytest.raises(decon.InputError, match="--labels"):
        sorts.problem(reference=None, single_cells=table.T)


def test_a_type_holds_many_cells_and_a_cell_may_have_none(sorts):
    matrix = sorts.sort_matrix.assign(x=1.0, y=0.5).rename(columns={"t00": "w"})
    listed = pd.DataFrame({"cell": ["w", "x", "typo"], "type": "T00"})
    experiment = sorts.experiment(sort_matrix=matrix, reference_cells=listed)
    assert experiment.problems[""].reference.type_of_cell.tolist() == [0, 1, 2, 3, 4, 0, -1]
    assert any("unknown cells: 'typo'" in note for note in experiment.notes)
    assert any("1 of the 7 cells" in note for note in experiment.notes)


def test_listed_cells_divide_their_types_share_by_weight(sorts):
    listed = pd.DataFrame({"cell": ["a", "b"], "type": "t00"})
    weights = pd.Series(1.0, ["a", "b", *sorts.reference.columns[1:]], name="weight")
    weights["b"] = 3
    found = shares_of(sorts.problem(reference_cells=listed, cell_weights=weights))
    by_type = shares_of(sorts.problem())["t00"].to_numpy()
    assert found[["a", "b"]].to_numpy() == pytest.approx(np.outer(by_type, [0.25, 0.75]))


def test_worm_names_bring_the_lineage(sorts):
    problem = sorts.problem(reference=sorts.reference.set_axis(FOUNDERS, axis=1))
    assert problem.design.anatomy.cells == sulston_tree().names
    gut = shares_of(problem).filter(regex="^E[aplrdv]*$").sum(axis=1)
    assert gut.to_numpy() == pytest.approx(sorts.shares["t02"].to_numpy(), abs=0.07)


@pytest.mark.parametrize(("gate", "estimated"), [("elt-2+", False), ("my-gfp+", True)])
def test_gates_that_the_built_in_atlas_knows_still_use_it(sorts, gate, estimated):
    sheet = pd.DataFrame({"sample": sorts.counts.columns, "gate": ["all", "MS+", "pha-4+", gate]})
    experiment = sorts.experiment(
        samples=sheet, reference=sorts.reference.set_axis(FOUNDERS, axis=1)
    )
    assert (experiment.problems[""].composition_error is not None) == estimated
    assert any(repr(gate) in note for note in experiment.notes) == estimated


def test_the_reference_enters_only_the_keys_that_depend_on_it(sorts, monkeypatch):
    monkeypatch.setattr(method_named("ep"), "uses_reference", True)

    def keys(**changes):
        given = sorts.options(**{"sort_matrix": sorts.sort_matrix} | changes)
        return request_for(**given, method=["pinv", "ep"]).estimate_keys[""]

    baseline, deeper = keys(), 2 * sorts.reference
    assert keys(reference=sorts.reference.iloc[::-1, ::-1]) == baseline
    for other in keys(reference=deeper), keys(reference=None, reference_units=None):
        assert other["pinv"] == baseline["pinv"]
        assert other["ep"] != baseline["ep"]
    assert keys(sort_matrix=None)["pinv"] != keys(sort_matrix=None, reference=deeper)["pinv"]


REFUSALS = {
    "share no gene": lambda s: {"reference": s.reference.add_prefix("x", axis=0)},
    "only one type": lambda s: {"reference": s.reference.iloc[:, :1]},
    "log-scaled": lambda s: {"reference": np.log1p(s.reference)},
    "none of its types": lambda s: {
        "reference": s.reference.add_prefix("x"),
        "sort_matrix": s.sort_matrix,
    },
    "is among those": lambda s: {"reference_cells": pd.DataFrame({"cell": ["a"], "type": ["z"]})},
    "--reference-units": lambda s: {"reference_units": None},
    "describes a reference": lambda s: {"reference": None, "sort_matrix": s.sort_matrix},
    "either --reference": lambda s: {"single_cells": s.reference},
    "too few to estimate": lambda s: {"reference": s.reference.iloc[:4]},
    "does not agree": lambda s: {"reference": s.shuffled},
    "limit of 2,000": lambda s: {"reference": pd.DataFrame(1, s.counts.index, range(2001))},
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_reference_is_refused_before_any_write(sorts, tmp_path, message):
    with pytest.raises(decon.InputError, match=message):
        decon.run(out=tmp_path / "out", **sorts.options(**REFUSALS[message](sorts)))
    assert not (tmp_path / "out").exists()


def test_the_service_watches_the_reference(sorts, tmp_path):
    sorts.counts.to_csv(tmp_path / "counts.csv")
    (config := tmp_path / "decon.toml").write_text(
        'fractions = "counts.csv"\nunits = "counts"\nreference = "types.csv"\n'
        'reference_units = "counts"\nmethod = "pinv"\nout = "out"\nsettle = 0\n'
    )
    for depth, outcome in (1, "Published run 1."), (1, "Nothing new"), (2, "Published run 2."):
        (depth * sorts.reference).to_csv(tmp_path / "types.csv")
        assert look(config).startswith(outcome)


def test_sort_matrix_writes_the_estimate_that_a_run_uses(sorts, tmp_path):
    given = sorts.options()
    decon.sort_matrix(given.pop("fractions"), out=tmp_path / "sort.tsv", **given)
    from_file = sorts.problem(sort_matrix=tmp_path / "sort.tsv")
    assert from_file.design.matrix == pytest.approx(sorts.problem().design.matrix)
    with pytest.raises(decon.InputError, match="leave out --gate"):
        decon.sort_matrix(sorts.counts, gate="E+", **given)


@pytest.mark.filterwarnings("ignore::decon.QualityWarning")
def test_departures_are_in_rankings_and_exports(tmp_path):
    sorts = TypedSorts.make(genes=200, types=5, sorts=6, depth=1e6)
    changed = sorts.truth.div(sorts.truth.sum(axis=1), axis=0)["t01"].idxmax()
    reference = sorts.reference.drop(index="g0")
    reference.loc[changed] = np.roll(reference.loc[changed], 1)
    result = decon.deconvolve(**sorts.options(sort_matrix=sorts.sort_matrix, reference=reference))
    ranked = decon.top(result, cell="t01").set_index("gene")["reference_departure"]
    assert ranked.idxmax() == changed
    assert np.isnan(ranked["g0"])
    for name, read in {"genes.csv": pd.read_csv, "genes.xlsx": pd.read_excel}.items():
        decon.export(result, out=tmp_path / name)
        exported = read(tmp_path / name).groupby("gene")["reference_departure"].first()
        assert exported[ranked.index].tolist() == pytest.approx(ranked.tolist(), nan_ok=True)
    unaided = decon.deconvolve(sorts.counts, sorts.sort_matrix, units="counts")
    assert "reference_departure" not in decon.top(unaided, cell="t01")

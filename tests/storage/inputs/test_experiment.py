import hashlib

import numpy as np
import pandas as pd
import pytest

from decon_core.errors import InputError
from decon_core.lineage.sulston import sulston_tree
from decon_core.measurement.gates import Gate
from decon_storage import limits
from decon_storage.inputs.expression import MissingSamples
from decon_storage.store.problems import design_key

TREE = "cell,parent,birth,division\nr,,0,10\na,r,10,40\nb,r,10,\na1,a,40,\na2,a,40,\n"
ATLAS = pd.DataFrame({"x-1": [0, 9e3, 0, 0], "y-2": [0, 0, 9e3, 9e3]}, ["r", "a", "b", "a2"])


def test_order_case_and_format_do_not_change_the_problem(read, write, sort, totals):
    first = read(totals, sort_matrix=sort, units="totals")
    np.testing.assert_array_equal(first.problems[""].design.matrix, sort)
    shuffled = totals.iloc[:, ::-1].rename(columns=str.upper).assign(note="text")
    text = shuffled.to_csv(sep=";", decimal=",") + "Total;5,5;9;21;\n"
    second = read(path := write("d.csv", text), sort_matrix=sort[::-1], units="totals")
    one, other = first.problems[""], second.problems[""]
    assert (design_key(one), one.genes) == (design_key(other), other.genes)
    np.testing.assert_array_equal(one.totals, other.totals)
    assert second.hashes == {path: hashlib.sha256(text.encode()).hexdigest()}
    assert "unused columns: 'note'" in second.notes[0]


@pytest.mark.parametrize(
    ("data", "matrix", "message"),
    [
        (lambda t: t.T, None, "fractions.*transposed"),
        (None, lambda s: s.T, "sort_matrix.*transposed"),
        (lambda t: t.replace(4, -4), None, "row 'g2', column 'all', -4 is negative"),
        (lambda t: t.replace(3.5, "x"), None, "'x' is not a number"),
        (lambda t: t.rename(index={"g3": "g1"}), None, "duplicate names: 'g1'"),
        (lambda t: t.rename(columns={"left": "all"}), None, "duplicate columns for 'all'"),
        (lambda t: t.rename(columns={"left": "lfet"}), None, "'left'.*Did you mean 'lfet'"),
        (None, lambda s: s.replace(0.5, 50), r"row 'middle', column 'c3', 50 is outside \[0, 1\]"),
        (None, lambda s: s.replace(0.5, np.nan), "the blank is not a number"),
        (None, lambda s: s.set_axis(["Ea", "Ep", "Eal", "Eax"], axis=1), "'Eax', not in the lin"),
        (None, lambda s: s * 0, "no cell is in"),
    ],
)
def test_bad_input_is_named(read, sort, totals, data, matrix, message):
    totals, sort = data(totals) if data else totals, matrix(sort) if matrix else sort
    with pytest.raises(InputError, match=message) as caught:
        read(totals, sort_matrix=sort, units="totals")
    assert isinstance(caught.value, MissingSamples) == ("lfet" in message)


def test_units_have_no_default(read, sort, totals):
    with pytest.raises(InputError, match="--units"):
        read(totals, sort_matrix=sort)


def test_logarithms_are_refused_and_dates_named(read, sort, totals):
    counts = pd.DataFrame(np.random.default_rng(0).poisson(90, (50, 3)), columns=totals.columns)
    with pytest.raises(InputError, match="log-scaled"):
        read(np.log2(counts + 1), sort_matrix=sort, units="counts")
    totals.index = ["oct-1", "2-Oct", "Sep-01"]
    assert "names '2-Oct', 'Sep-01' look" in read(totals, sort_matrix=sort, units="tpm").notes[0]


def test_either_name_finds_a_gene(read, write, sort, totals):
    names = write("names.tsv", "id\tname\ng1\telt-2\nW9\tg2\nW8\tother\n")
    found = read(totals, sort_matrix=sort, units="totals", gene_names=names).gene_names
    assert found == {"g1": "elt-2", "g2": "W9"}


def test_part_of_the_lineage_and_cells_in_no_fraction(read, sort, totals):
    sort.columns = ["Ep", "eal", "Ea", "E"]
    experiment = read(totals, sort_matrix=sort.assign(Epl=0.0), units="totals")
    problem = experiment.problems[""]
    assert problem.design.anatomy.cells == ("E", "Ea", "Eal", "Ep", "Epl")
    assert problem.design.matrix[2].tolist() == [0, 0.5, 1, 0, 0]
    assert "'Epl'" in experiment.notes[0]


def test_an_atlas_is_filled_before_the_lineage_is_cut_down(read, sort, totals):
    sort.columns = ["Ea", "Ep", "Eal", "Ear"]
    atlas = pd.DataFrame({"left": [5.0, 7.0]}, ["EMS", "Eal"])
    problem = read(totals, sort_matrix=sort, atlas=atlas, units="totals").problems[""]
    assert problem.atlas[:, 0].tolist() == [5, 7, 5, 5]
    assert problem.filled.tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize(
    ("text", "standard"),
    [
        ("ALL", "all"),
        ("pha-4 (+)", "pha-4+"),
        ("pha-4-", "pha-4-"),
        ("pha–4 −", "pha-4-"),
        ("hlh-16- ceh-6+", "ceh-6+ hlh-16-"),
        ("ceh-6(+)/hlh-16(-)", "ceh-6+ hlh-16-"),
        ("ceh-6+F21D5.9-", "F21D5.9- ceh-6+"),
    ],
)
def test_gates_as_people_write_them(text, standard):
    assert str(Gate.parse(text)) == standard


@pytest.fixture
def sheeted(read, write):
    def experiment(sheet, units="cpm", **options):
        names = [line.split(",")[0] for line in sheet.splitlines()[1:]]
        data = pd.DataFrame(100.0, ["g1", "g2"], list(dict.fromkeys(names)))
        files = {"samples": write("sheet.csv", sheet), "lineage": write("tree.csv", TREE)}
        return read(data, atlas=ATLAS, units=units, **files, **options)

    return experiment


def composition(problem):
    return problem.design.matrix / problem.design.sizes[:, None]


def test_cells_weigh_as_long_as_they_live_in_the_window(sheeted):
    """The median cycle is 20 minutes, so cells that never divide last until minute 60."""
    whole = sheeted("sample,gate\ns,all\n").problems[""]
    assert whole.design.anatomy.cells == ("r", "a", "a1", "a2", "b")
    np.testing.assert_allclose(composition(whole)[0], np.array([10, 30, 20, 20, 50]) / 130)
    np.testing.assert_allclose(whole.totals, 100 * 5)
    late = sheeted("sample,gate,stage_from,stage_to\ns,all,30,100\n")
    np.testing.assert_allclose(composition(late.problems[""])[0], np.array([10, 60, 60, 70]) / 200)
    assert "'r'" in late.notes[0]


def test_purity_share_and_weights(sheeted):
    weights = pd.DataFrame({"weight": [1.0, 1, 1, 1, 4]}, ["r", "a", "a1", "a2", "b"])
    sheet = "sample,gate,purity,share\np,x-1+,80%,\nq,x-1+ y-2-,,\nu,all,0.5,\n"
    rows = composition(sheeted(sheet, cell_weights=weights).problems[""])
    np.testing.assert_allclose(rows[0], [0.2 / 6, 0.4, 0.4, 0.2 / 6, 0.8 / 6], atol=2e-3)
    np.testing.assert_allclose(rows[1], [0, 0.5, 0.5, 0, 0], atol=2e-3)
    rows = composition(sheeted(sheet.replace("80%,", "1,0.6"), cell_weights=weights).problems[""])
    np.testing.assert_allclose(rows[2], [0.4 / 6, 0.3, 0.3, 0.4 / 6, 1.6 / 6], atol=2e-3)


def test_conditions_stay_apart_and_batches_share_errors(sheeted):
    sheet = "sample,Gate,batch,Condition\na,all,1,wt\nb,x-1+,1,wt\nc,X-1 (+),2,wt\nd,all,1,mut\n"
    problems = sheeted(sheet).problems
    assert {name: p.samples for name, p in problems.items()} == {"wt": tuple("abc"), "mut": ("d",)}
    noise = problems["wt"].design.noise
    assert noise.replicate.tolist() == [0, 1, 1]
    assert noise.dispersion[0, 1] > 0 == noise.dispersion[1, 2]
    assert sheeted(sheet, noise="0").problems["wt"].design.noise is None


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("sample,gates2\ns,all\n", "no column 'gate'"),
        ("sample,gate\ns,x-1\n", "row 2.*not a gate"),
        ("sample,gate\ns,x-11+\n", "Did you mean 'x-1'"),
        ("sample,gate\ns,x-1+ x-1-\n", "both on and off"),
        ("sample,gate\ns,all\ns,x-1+\n", "duplicate"),
        ("sample,gate,purity\ns,x-1+,1.5\n", "'1.5' is not a purity"),
        ("sample,gate,condition\ns,all,wt\nt,all,\n", "row 3.*no condition"),
        ("sample,gate,stage_from,stage_to\ns,all,50,20\n", "not after"),
        ("sample,gate,stage_from,stage_to\ns,all,-9,-5\n", "no cell is in 's'"),
    ],
)
def test_bad_sheets_are_named(sheeted, sheet, message):
    with pytest.raises(InputError, match=f"sheet.csv.*{message}"):
        sheeted(sheet)


def test_a_sheet_makes_replicates_and_negatives_of_a_sort_matrix(read, sort, totals):
    sheet = pd.DataFrame({"gate": ["left", "left", "middle-"]}, totals.columns)
    design = read(totals, sort_matrix=sort, samples=sheet, units="totals").problems[""].design
    assert design.matrix.tolist() == [[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 0.5, 1]]
    assert design.noise.replicate.tolist() == [0, 0, 1]


def test_a_lone_gate_holds_no_more_than_its_enriched_genes_allow(read):
    sort = pd.DataFrame([[1, 1], [1, 0]], ["all", "on"], ["small", "large"])
    cells = np.repeat([[1e4, 0], [0, 1e4]], 30, axis=0)
    counts = pd.DataFrame({"all": cells @ [0.05, 0.95], "on": cells[:, 0]})
    rows = read(counts, sort_matrix=sort, units="counts", noise=0.02).quality("")["samples"]
    assert rows[1]["share_basis"] == "bounded" and 0.05 < rows[1]["share"] < 0.08


def test_a_missing_count_leaves_the_other_genes_alone(read, sort):
    counts = pd.DataFrame(np.outer([900, 60, 40], [1.0, 2, 5]), list("xyz"), sort.index)
    counts.iloc[0, 1] = np.nan
    problem = read(counts, sort_matrix=sort, units="counts").problems[""]
    cpm = problem.totals / problem.per_unit
    assert np.isnan(cpm).sum() == 1
    np.testing.assert_allclose(cpm[1:], [[6e4] * 3, [4e4] * 3], rtol=1e-6)


def test_inputs_past_a_limit_are_refused(read, write, sort, totals):
    many = write("many.csv", "gene,all\n" + "g,1\n" * (2 * limits.GENES.most))
    with pytest.raises(InputError, match=r"many\.csv is past the limit of 500,000 genes"):
        read(many, sort_matrix=sort, units="totals")
    with pytest.raises(InputError, match="20,000 cells"):
        read(totals, sort_matrix=pd.DataFrame(np.ones((3, 20_001)), sort.index), units="totals")
    tall = pd.DataFrame(np.ones((1001, 2)), columns=sulston_tree().names[:2])
    with pytest.raises(InputError, match="1,000 samples"):
        read(totals, sort_matrix=tall, units="totals")

import pytest

from decon_core.lineage.spelling import Names, loosest, positions

ALIKE = [
    ("ELT–2", "elt-2"),
    ("ENSG00000141510.17", "ENSG00000141510"),
    ("ENSMUSG01.2", "ENSMUSG01.5"),
    ("Gene:WBGene00001250", "WBGene00001250"),
    ("HLA.DRA", "HLA-DRA"),
    ("X1700001C19Rik", "1700001C19Rik"),
    ("elt.2..GFP", "elt-2::GFP"),
]


@pytest.mark.parametrize(("one", "other"), ALIKE + [pair[::-1] for pair in ALIKE])
def test_files_and_questions_forgive_the_same_spellings(one, other):
    assert list(positions([one], ["x", other])) == [1]
    assert Names("gene", ["x", other]).one(one) == 1
    assert loosest(one) == loosest(other)


@pytest.mark.parametrize(
    ("wanted", "among", "found"),
    [
        (["Y110A7A.10"], ["Y110A7A.1", "Y110A7A"], [-1]),
        (["elt-2+"], ["elt-2-"], [-1]),
        (["elt-2+", "elt-2-"], ["elt.2."], [-1, -1]),
        (["elt-2-"], ["elt.2.", "elt.2..1"], [-1]),
        (["elt.2."], ["elt-2+", "elt-2-"], [-1]),
        (["ab", "Ab"], ["AB", "Ab"], [-1, 1]),
        (["a.1", "a-1"], ["a.1", "b"], [0, -1]),
    ],
)
def test_a_doubtful_name_is_not_matched(wanted, among, found):
    assert list(positions(wanted, among)) == found

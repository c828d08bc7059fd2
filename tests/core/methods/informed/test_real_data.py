"""The accuracy targets on each kind of truth: on some of the genes, and slowly on all."""

from functools import partial

import pytest

from benchmarks import informed_accuracy, informed_rna

pytestmark = pytest.mark.usefixtures("shared_data")
QUICK = {
    "gut": partial(informed_rna.gut, 500),
    "founders": partial(informed_rna.founders, 500),
    "neurons": partial(informed_rna.neurons, 3000),
    "imaged": informed_accuracy.imaged,
}
WHOLE = {"rna": informed_rna.run, "imaged and invented": informed_accuracy.accuracy}


def missed(rows):
    return [str(row) for row in rows if "MISSED" in str(row)]


@pytest.mark.parametrize("case", QUICK)
def test_targets_are_met_on_some_genes(case):
    assert not missed(QUICK[case]())


@pytest.mark.slow
@pytest.mark.parametrize("case", WHOLE)
def test_targets_are_met(case):
    assert not missed(WHOLE[case]())

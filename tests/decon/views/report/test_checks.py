"""The verdict on the samples, how the calculations ended, and the methods paragraph."""

from importlib.metadata import version

import pytest

import decon
from decon.views.report.checks import Check, Verdict
from tests.support.browser import at_both_widths
from tests.support.lab import Lab


@pytest.fixture(scope="module")
def shallow(tmp_path_factory):
    """The last sample has a thousandth of the others' reads."""
    lab = Lab.make(tmp_path_factory.mktemp("shallow"), genes=60, samples=6, founder="D")
    lab.fractions["f5"] /= 1000
    lab.fractions = (100 * lab.fractions).round()
    lab.save()
    lab.run(units="counts", noise="auto", method=["ep", "pinv"])
    return decon.report(lab.out)


@at_both_widths
def test_the_first_screen_names_flagged_samples_and_what_to_do(reader, shallow):
    verdict = reader.open(shallow).page.locator("#verdict")
    assert "a look before you trust these results" in verdict.inner_text()
    assert "f5" in verdict.inner_text()
    box = verdict.bounding_box()
    assert box["y"] + box["height"] < 800
    samples = reader.click("#verdict a").table("#checks0")
    flagged = samples.flag.notna()
    assert flagged.is_monotonic_decreasing and "f5" in set(samples["sample"][flagged])
    assert samples.advice[flagged].str.len().min() > 20
    assert "CV" not in reader.text() and "is due" not in reader.text()
    assert "off by" in reader.text() and "predicted when left out" in reader.text()


def test_samples_that_could_not_be_checked_are_not_called_good(reader, treeless, tmp_path):
    reader.open(decon.report(treeless.out, out=tmp_path / "r.html"))
    assert "too few replicates, gates or genes to check" in reader.text("#verdict")


def test_the_paragraph_describes_this_run(reader, shallow, conditions_page):
    paragraph = reader.open(shallow, "page=methods").text("#methods-paragraph")
    for fact in (
        "60 genes in 39 cells of the C. elegans",
        "6 samples of 6 sorting gates",
        f"lineage-decon {version('lineage-decon')}",
        "given in CPM",
        "expectation propagation over all non-negative solutions, with an offset of 0.001",
        "the pseudoinverse",
        "false discovery rate of 0.05",
        "The quality check flagged",
    ):
        assert fact in paragraph
    assert "BMC Bioinformatics" in reader.text() and "Lindsay" not in reader.text()
    paragraph = reader.open(conditions_page, "page=methods").text("#methods-paragraph")
    assert "6 samples of 3 sorting gates in 2 conditions" in paragraph
    assert "coefficient of variation of 0.05 (stated)" in paragraph


def test_chains_that_did_not_converge_are_named(reader, tmp_path):
    lab = Lab.make(tmp_path, genes=3, samples=3, founder="D")
    lab.run(method="mcmc", max_draws=128, target_ess=10**6)
    reader.open(decon.report(lab.out), "page=methods")
    assert reader.page.locator("#convergence svg").count() == 2
    assert reader.texts("#convergence a") == ["g0", "g1", "g2"]
    assert "4 chains" in reader.text() and "treated as exact" in reader.text()
    assert "do not trust its values" in reader.click("#convergence a").text("#status")


def test_intervals_that_fail_on_left_out_gates_spoil_the_verdict():
    samples = [{"flag": "", "predicted": 0.5}]
    good, poor = (Verdict.of([Check("", samples, [], [], "", each)]) for each in (False, True))
    assert not good.is_doubtful and "No problem" in good.words
    assert poor.is_doubtful and "worse than the intervals allow" in poor.words

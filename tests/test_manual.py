"""Every example in the manual runs, in the order of its page, and every link leads somewhere."""

import re
import shutil
from pathlib import Path

import pytest

import decon
from decon_core.lineage.sulston import worm_tissues
from tests.support.manual import examples_in, write_example_files

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# What a page promises that its examples print.
PRINTS = {"tutorial.md": [r"^gene136 .* yes", "Published run 2"]}


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    write_example_files(folder := tmp_path_factory.mktemp("examples"))
    return folder


@each_page
@pytest.mark.filterwarnings("ignore::decon.QualityWarning")
def test_examples_run_as_written(page, example_files, tmp_path, monkeypatch, capsys):
    if page.name != "tutorial.md":  # which starts from an empty folder
        shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    namespace = {"decon": decon}
    for example in examples_in(page):
        example.run(namespace)
        for out in re.findall(r"--out (\S+)", "" if example.excused else example.code):
            assert Path(out).exists()
    printed = capsys.readouterr().out
    for promised in PRINTS.get(page.name, ()):
        assert re.search(promised, printed, re.MULTILINE), printed


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_table_of_tissues_has_their_sizes():
    rows = re.findall(
        r"^\| (`.+`) \| (\d+)(?: each)? \|", (ROOT / "docs/gates.md").read_text(), re.M
    )
    stated = {name: int(size) for names, size in rows for name in re.findall("`(.+?)`", names)}
    assert stated == {name: len(worm_tissues()[name]) for name in stated}
    assert sum(stated.values()) == 671 - 113

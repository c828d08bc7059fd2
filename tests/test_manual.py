import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_tutorial_runs_as_written(tmp_path):
    runners = {"sh": ["sh", "-e", "-c"], "python": [sys.executable, "-c"]}
    text = (ROOT / "docs" / "tutorial.md").read_text()
    printed = ""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        done = subprocess.run(
            [*runners[language], code], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, code + done.stderr
        printed += done.stdout
    assert re.search(r"^gene084 .* yes", printed, re.MULTILINE)
    assert "Published run 2" in printed
    for name in re.findall(r"--out (\S+)", text):
        assert (tmp_path / name).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []

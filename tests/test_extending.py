"""A method, a reader and an option each take their own module and at most one other line."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import decon

ROOT = Path(__file__).parents[1]
PACKAGES = ("decon", "decon_core", "flows/decon_flows", "storage/decon_storage")

METHOD = """
import numpy as np

from decon_core.methods.base import Method, Solution, Status


class Flat(Method):
    description = "one level in all cells, times {gain:g}"
    defaults = {"gain": 1.0}

    def prepare(self):
        self.profile = np.full(self.design.matrix.shape[1], 1 / self.design.matrix.sum())

    def solve(self, block):
        levels = self.settings["gain"] * block.totals.sum(axis=1)
        return Solution(np.outer(levels, self.profile), np.full(len(block), Status.OK))
"""

READER = """
from decon_storage.inputs.formats.plain import offer_of
from decon_storage.inputs.tables import read_table


def read(file):
    if file.data is None or not file.data.startswith(b"PIPES"):
        return None
    commas = file.data.removeprefix(b"PIPES").replace(b"|", b",")
    return offer_of(read_table(file.source, data=commas), file.own_names)
"""


def add_line(path, after, line):
    text = path.read_text()
    assert text.count(after) == 1
    path.write_text(text.replace(after, f"{after}{line}\n"))


def test_a_new_method_reader_and_option_reach_the_command_and_the_report(tmp_path):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / Path(package).name)
    methods, formats = tmp_path / "decon_core/methods", tmp_path / "decon_storage/inputs/formats"
    (methods / "flat.py").write_text(METHOD)
    add_line(methods / "__init__.py", "METHODS = {\n", '"flat": "decon_core.methods.flat:Flat",')
    (formats / "pipes.py").write_text(READER)
    add_line(formats / "__init__.py", "for name in (\n", '"pipes",')
    settings = tmp_path / "decon_core/settings.py"
    add_line(settings, "subject = Subject.METHOD\n", "    gain: float | None = None")

    (tmp_path / "totals.txt").write_text("PIPESgene|all|left\ng1|9|3\ng2|4|4\n")
    (tmp_path / "sort.csv").write_text("fraction,a,b,c\nall,1,1,1\nleft,1,0,0\n")
    run = "run totals.txt --units totals --sort-matrix sort.csv --method flat --gain 2 --out out"
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    for command in (run, "report out --out report.html"):
        words = [sys.executable, "-m", "decon", *command.split()]
        subprocess.run(words, cwd=tmp_path, env=environment, check=True)

    means = decon.open_result(tmp_path / "out").cell_mean.sel(estimator="flat")
    assert means.to_numpy().tolist() == [[6, 6, 6], [4, 4, 4]]
    assert "one level in all cells, times 2" in (tmp_path / "report.html").read_text()

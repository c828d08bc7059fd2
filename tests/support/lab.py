"""A small experiment on disk, and ways to run and compare it."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import decon
from decon_core.lineage.sulston import sulston_tree

STORED_PRECISION = 2.0**-20


@dataclass
class Lab:
    folder: Path
    fractions: pd.DataFrame
    sort_matrix: pd.DataFrame

    @classmethod
    def make(cls, folder, genes=40, samples=8, founder="C", seed=0):
        rng = np.random.default_rng(seed)
        tree = sulston_tree()
        root = tree.position[founder]
        cells = list(tree.names[root : tree.stop[root]])
        matrix = np.vstack([np.ones(len(cells)), rng.random((samples - 1, len(cells))) < 0.4])
        sort_matrix = pd.DataFrame(matrix, ["all", *(f"f{i}" for i in range(1, samples))], cells)
        truth = pd.DataFrame(rng.gamma(0.7, 50, (genes, len(cells))), columns=cells)
        lab = cls(folder, (truth @ sort_matrix.T).rename(index="g{}".format), sort_matrix)
        lab.save()
        return lab

    def save(self, samples=None):
        """Write the first `samples` fractions."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.fractions.iloc[:, :samples].to_csv(self.folder / "fractions.csv", index_label="gene")
        self.sort_matrix.iloc[:samples].to_csv(self.folder / "sort.csv", index_label="fraction")

    @property
    def out(self):
        return self.folder / "out"

    def options(self, **changes):
        return {
            "fractions": [str(self.folder / "fractions.csv")],
            "sort_matrix": str(self.folder / "sort.csv"),
            "units": "totals",
            "noise": 0,
            "method": ["ep"],
            "chunk_size": 8,
            "out": str(self.out),
        } | changes

    def config(self, name="decon.toml", **changes):
        lines = (f"{key} = {_toml(value)}" for key, value in self.options(**changes).items())
        path = self.folder / name
        path.write_text("\n".join(lines) + "\n")
        return path

    def run(self, **changes):
        return decon.run(**self.options(**changes))

    def expected(self, method="ep", **options):
        paths = self.folder / "fractions.csv", self.folder / "sort.csv"
        return decon.deconvolve(*paths, units="totals", noise=0, method=method, **options)

    def records(self):
        """When each chunk was completed, by path."""
        paths = self.out.glob("work/*/records/*.json")
        return {path: json.loads(path.read_text())["finished"] for path in paths}


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def assert_same_result(result, expected):
    """Within 1e-8 standard deviations, which chunking may change, and the store's rounding."""
    np.testing.assert_array_equal(result.gene, expected.gene)
    np.testing.assert_array_equal(result.status, expected.status)
    for level in ("cell", "lineage", "tissue"):
        mean, variance = f"{level}_mean", f"{level}_variance"
        allowed = 1e-8 * np.sqrt(expected[variance].fillna(0)) + 1e-10 * expected.cell_mean.max()
        allowed += STORED_PRECISION * expected[mean]
        assert (abs(result[mean].values - expected[mean].values) <= allowed.values).all()
        floor = 1e-9 * float(expected.cell_variance.fillna(0).max())
        np.testing.assert_allclose(
            result[variance], expected[variance], rtol=1e-7 + STORED_PRECISION, atol=floor
        )


def command(*arguments, **keywords):
    words = ["decon", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, timeout=600, **keywords)


def eventually(condition, seconds=180, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return found


def flip_bit(path, position=0.5):
    data = bytearray(path.read_bytes())
    data[int(position * len(data))] ^= 1
    path.write_bytes(data)


def family(process):
    """A process that the test started, and its descendants."""
    try:
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []

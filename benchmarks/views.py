"""Everything that reads a result of the default method.

python -m benchmarks.views [GENES] [--results DIR] [--conditions DIR] [--way W]... [--only TEXT]...

Each feature runs in a new process: as a command, or as a function on a folder or on a Dataset.
A function's time leaves out starting Python and importing it.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Row, report
from benchmarks.processes import DECON, timed
from tests.support.browser import Reader, chromium

WAYS = ("command", "folder", "dataset")
_TARGET_GENES = 20_000
_CHANGED, _FOLD, _NOISE = 0.1, 10, 0.2  # the mutant's genes that rise in one lineage
# A process inherits its parent's peak memory, so a small one stands between.
_MEASURE = """import os, subprocess, sys, time
start, child = time.perf_counter(), subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
printed = child.stdout.read().split()
_, status, used = os.wait4(child.pid, 0)
seconds = [time.perf_counter() - start, used.ru_utime + used.ru_stime]
before = map(float, printed) if sys.argv[2] == "-c" else (0, 0)
print(*(whole - part for whole, part in zip(seconds, before)), used.ru_maxrss)
sys.exit(bool(status))"""
_CALL = """import time; start = time.perf_counter()
import json, sys, decon
name, way, results, arguments, options = json.loads(sys.argv[1])
function = getattr(decon, name)
results = decon.open_result(results) if way == "dataset" else results
print(time.perf_counter() - start, time.process_time())
function(results, *arguments, **options)"""
# By the page's own clock, since waiting through Playwright adds about 0.4 s.
_NOTE_DRAWING = """new MutationObserver(() => {
  if (document.querySelector("#tree [data-cell]")) window.drawn ??= performance.now();
}).observe(document, { childList: true, subtree: true })"""
_RANK = """async () => {
  const start = performance.now();
  await go({ page: "rankings", in: "E" });
  return performance.now() - start;
}"""


@dataclass(frozen=True)
class Feature:
    """`seconds` is its target at 20,000 genes."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    seconds: float | None = None
    ways: tuple[str, ...] = WAYS

    @property
    def words(self) -> list[str]:
        flags = (word for name, value in self.options.items() for word in (f"--{name}", value))
        return [*self.arguments, *flags]

    def measured(self, way: str, results: str, folder: str) -> tuple[float, float, float]:
        """Seconds, processor seconds, and gigabytes in the largest process."""
        line = [str(DECON), self.name, results, *self.words]
        if way != "command":
            call = json.dumps([self.name, way, results, self.arguments, self.options])
            line = [sys.executable, "-c", _CALL, call]
        printed = subprocess.check_output([sys.executable, "-c", _MEASURE, *line], cwd=folder)
        seconds, processor, peak = map(float, printed.split())
        return seconds, processor, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def features(gene: str) -> list[Feature]:
    sisters, of_folders = {"lineage": "ABa", "against": "ABp"}, WAYS[:2]
    return [
        Feature("top", {"lineage": "E"}, seconds=3),
        Feature("top", {"tissue": "neuron"}, seconds=3),
        Feature("top", {"gene": gene}, seconds=3),
        Feature("top", sisters, seconds=15),
        Feature("top", sisters | {"direction": "both"}, seconds=15),
        Feature("top", {"scan": "sisters"}),
        Feature("top", {"versus": "wt", "lineage": "E"}, seconds=15, ways=of_folders),
        Feature("similar", {}, (gene,), 3),
        Feature("cluster", {"out": "clusters.csv"}),
        Feature("plot", {"out": "tree.png"}, (gene,), 3),
        Feature("report", {"out": "report.html"}, seconds=7),
        Feature("export", {"out": "all.h5ad"}),
        Feature("export", {"out": "all.parquet"}),
        Feature("export", {"lineage": "E", "out": "E.csv"}),
        Feature("export", {"level": "tissue", "out": "tissues.xlsx"}),
        Feature("status", ways=of_folders),
        Feature("verify", ways=of_folders),
        Feature("open_result", ways=("folder",)),
    ]


def run(
    genes: int = _TARGET_GENES,
    results: str | None = None,
    conditions: str | None = None,
    ways: Sequence[str] = WAYS[:1],
    only: Sequence[str] = ("",),
) -> Iterator[Row]:
    is_usual = genes <= _TARGET_GENES
    with tempfile.TemporaryDirectory() as folder:
        for feature in features(f"gene{genes // 2:0{len(str(genes))}d}"):
            what = " ".join([feature.name, *feature.words])
            if not any(text in what for text in only):
                continue
            if is_versus := "versus" in feature.options:
                conditions = conditions or _two_conditions(_simulated(folder, genes))
            else:
                results = results or _default_run(_simulated(folder, genes))
            source = str(Path(str(conditions if is_versus else results)).resolve())
            for way in [way for way in ways if way in feature.ways] or feature.ways[:1]:
                seconds, processor, gigabytes = feature.measured(way, source, folder)
                label = f"`{what}`, {genes:,} genes" + f", function on a {way}" * (way != "command")
                yield Row(label, seconds, "s", at_most=feature.seconds if is_usual else None)
                yield Row(f"{label}, processor", processor, "s")
                yield Row(f"{label}, memory", gigabytes, "GB", at_most=1)
            if feature.name == "report":
                yield from _of_the_page(Path(folder, "report.html"), is_usual)
            if "out" in feature.options:
                Path(folder, feature.options["out"]).unlink()


def _simulated(folder: str, genes: int) -> Path:
    if not (inputs := Path(folder, "inputs")).exists():
        timed("simulate", "--out", inputs, "--genes", genes, "--units", "counts", "--no-truth")
    return inputs


def _default_run(inputs: Path) -> str:
    timed("run", "--config", inputs / "decon.toml", "--out", inputs.parent / "results")
    return str(inputs.parent / "results")


def _two_conditions(inputs: Path) -> str:
    """By `ep`, which is quicker: comparing conditions costs the same whatever the method."""
    wild, sheet, gates = (
        pd.read_csv(inputs / f"{name}.tsv", sep="\t", index_col=0)
        for name in ("fractions", "samples", "sort_matrix")
    )
    rng, share = (
        np.random.default_rng(0),
        gates.filter(regex="^E(?!MS)").sum(axis=1) / gates.sum(axis=1),
    )
    rise = np.outer((_FOLD - 1) * (rng.random(len(wild)) < _CHANGED), share[wild.columns])
    mutant = (wild * (1 + rise) * rng.lognormal(0, _NOISE, wild.shape)).round().astype(int)
    table, samples, out = (inputs.parent / name for name in ("both.csv", "sheet.csv", "conditions"))
    wild.join(mutant.add_prefix("mutant-")).to_csv(table)
    renamed = sheet.add_prefix("mutant-", axis=0).rename_axis("sample")
    pd.concat([sheet.assign(condition="wt"), renamed.assign(condition="mutant")]).to_csv(samples)
    timed("run", table, "--samples", samples, "--units", "counts", "--method", "ep", "--out", out)
    return str(out)


def _of_the_page(page: Path, is_usual: bool) -> Iterator[Row]:
    yield Row(
        "the report's size", page.stat().st_size / 1e6, "MB", at_most=30 if is_usual else None
    )
    if seconds := _browser_seconds(page):
        yield Row("the report's first tree", seconds[0], "s", at_most=1.5 if is_usual else None)
        yield Row("a ranking in the report", seconds[1], "s", at_most=2 if is_usual else None)


def _browser_seconds(path: Path) -> list[float]:
    """The best of three, until a tree is drawn and until a ranking is; none with no browser."""
    times = []
    with chromium() as browser:
        for _ in range(3 if browser else 0):
            page = browser.new_page()
            page.add_init_script(_NOTE_DRAWING)
            Reader(page).open(path)
            times.append((page.evaluate("window.drawn"), page.evaluate(_RANK)))
            page.close()
    return [min(each) / 1000 for each in zip(*times, strict=True)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("genes", nargs="?", type=int, default=_TARGET_GENES)
    parser.add_argument("--results", help="a simulated run of that many genes, to spare making one")
    parser.add_argument("--conditions", help="the same, with a condition `wt` and one other")
    parser.add_argument("--way", dest="ways", action="append", choices=WAYS)
    parser.add_argument("--only", action="append", help="the features whose command has this text")
    report(run(**{name: value for name, value in vars(parser.parse_args()).items() if value}))

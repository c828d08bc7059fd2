"""Whole commands on a large run: python -m benchmarks.views [GENES [RESULTS]].

RESULTS is a simulated run of that many genes, to use in place of a new one.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, report
from benchmarks.processes import timed
from tests.support.browser import Reader, chromium

_TARGET_GENES = 20_000
# By the page's own clock, since waiting through Playwright adds about 0.4 s.
_NOTE_DRAWING = """new MutationObserver(() => {
  if (document.querySelector("#tree [data-cell]")) window.drawn ??= performance.now();
}).observe(document, { childList: true, subtree: true })"""
_RANK = """async () => {
  const start = performance.now();
  await go({ page: "rankings", in: "E" });
  return performance.now() - start;
}"""


def run(genes: int = _TARGET_GENES, results: str | None = None) -> Iterator[Row]:
    quick = 3 if genes <= _TARGET_GENES else None
    gene = f"gene{genes // 2:0{len(str(genes))}d}"
    with tempfile.TemporaryDirectory() as folder:
        if results is None:
            results = f"{folder}/results"
            timed("simulate", "--out", folder, "--genes", str(genes), "--no-truth")
            timed("run", "--config", f"{folder}/decon.toml", "--method", "ep", "--out", results)
        for name, arguments, target in (
            ("plot", [gene, "--out", f"{folder}/tree.png"], quick),
            ("top", ["--lineage", "E"], quick),
            ("top", ["--tissue", "neuron"], quick),
            ("top", ["--gene", gene], quick),
            ("top", ["--lineage", "ABa", "--against", "ABp"], quick and 15),
            ("similar", [gene], quick),
            ("cluster", ["--out", f"{folder}/clusters.csv"], None),
            ("report", ["--out", f"{folder}/report.html"], quick and 7),
            *(("export", ["--out", f"{folder}/all.{kind}"], None) for kind in ("h5ad", "parquet")),
            ("export", ["--lineage", "E", "--out", f"{folder}/E.csv"], None),
            ("export", ["--level", "tissue", "--out", f"{folder}/tissues.xlsx"], None),
        ):
            tries = [timed(name, results, *arguments) for _ in range(3 if target else 1)]
            cost = min(tries, key=lambda tried: tried.seconds)
            what = f"`{name} {' '.join(arguments).replace(folder + '/', '')}`, {genes:,} genes"
            yield Row(what, cost.seconds, "s", at_most=target)
            yield Row(f"{what}, memory", cost.gigabytes, "GB", at_most=1.5)
        page = Path(folder, "report.html")
        yield Row("the report's size", page.stat().st_size / 1e6, "MB", at_most=quick and 30)
        if seconds := _browser_seconds(page):
            yield Row("the report's first tree", seconds[0], "s", at_most=quick and 1.5)
            yield Row("a ranking in the report", seconds[1], "s", at_most=quick and 2)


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
    report(run(*map(int, sys.argv[1:2]), *sys.argv[2:]))

"""Whole commands on a large run: python -m benchmarks.views [GENES [RESULTS]].

RESULTS is a simulated run of that many genes, to use in place of a new one.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, report
from benchmarks.processes import timed

_TARGET_GENES = 20_000
_OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
# By the page's own clock, since waiting through Playwright adds about 0.4 s.
_NOTE_DRAWING = """new MutationObserver(() => {
  if (document.querySelector("#tree .shapelayer path")) window.drawn ??= performance.now();
}).observe(document, { childList: true, subtree: true })"""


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
            ("report", ["--out", f"{folder}/report.html"], None),
            *(("export", ["--out", f"{folder}/all.{kind}"], None) for kind in ("h5ad", "parquet")),
            ("export", ["--lineage", "E", "--out", f"{folder}/E.csv"], None),
            ("export", ["--level", "tissue", "--out", f"{folder}/tissues.xlsx"], None),
        ):
            tries = [timed(name, results, *arguments) for _ in range(3 if target else 1)]
            cost = min(tries, key=lambda tried: tried.seconds)
            what = f"`{name} {' '.join(arguments).replace(folder + '/', '')}`, {genes:,} genes"
            yield Row(what, cost.seconds, "s", at_most=target)
            yield Row(f"{what}, memory", cost.gigabytes, "GB", at_most=1.5)
        if chromium := shutil.which("chromium"):
            seconds = _opening_seconds(chromium, Path(folder, "report.html"))
            yield Row(
                "opening the report, until a gene is drawn", seconds, "s", at_most=quick and 2
            )


def _opening_seconds(chromium: str, path: Path) -> float:
    from playwright.sync_api import sync_playwright

    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_OFFLINE.split())
        for _ in range(3):
            page = browser.new_page()
            page.add_init_script(_NOTE_DRAWING)
            page.goto(path.as_uri())
            page.wait_for_selector("#tree .shapelayer path", state="attached")
            times.append(page.evaluate("window.drawn") / 1000)
            page.close()
    return min(times)


if __name__ == "__main__":
    report(run(*map(int, sys.argv[1:2]), *sys.argv[2:]))

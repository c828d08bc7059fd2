"""Every command, and every method through the function, the command line and the flow."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import decon
from benchmarks.costs import local_server
from benchmarks.harness import WORM_DATA, Row, report
from benchmarks.processes import timed
from decon_core.methods import METHODS

MANY_GENES = {"mcmc": 32, "informed": 500}  # 2,000 for the others


def start_up(folder: Path) -> Iterator[Row]:
    yield Row("decon --help", min(timed("--help").seconds for _ in range(3)), "s", at_most=0.5)
    inputs = ["--config", Path(decon.simulate(folder / "62", genes=62), "decon.toml")]
    if WORM_DATA.is_dir():
        inputs = [WORM_DATA / "fractions_30.tsv", "--sort-matrix", WORM_DATA / "sort_matrix_30.tsv"]
        inputs += ["--atlas", WORM_DATA / "atlas.tsv.gz", "--units", "totals"]
    for method in ("informed", "ep"):
        runs = (["run", *inputs, "--method", method, "--out", folder / method / n] for n in "ab")
        seconds = min(timed(*words).seconds for words in runs)  # the first may compile
        yield Row(f"decon run, 62 genes, {method}", seconds, "s", at_most=2.5)
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "no kernels")):
        first, later = (timed("run", *inputs, "--out", folder / n).seconds for n in "ab")
    yield Row("the first run after installing, more by", first - later, "s", at_most=5)
    embedded = timed("run", *inputs, "--prefect", "--out", folder / "embedded")
    yield Row("decon run --prefect, 62 genes, embedded server", embedded.seconds, "s")


def interfaces(folder: Path) -> Iterator[Row]:
    with local_server(folder) as server:
        for method in METHODS:
            for genes in (1, MANY_GENES.get(method, 2000)):
                inputs = folder / f"{method}-{genes}"
                decon.simulate(inputs, genes=genes, truth=False, seed=genes)
                what = f"{method}, {genes} genes"
                yield Row(f"{what}, function", _function_seconds(inputs, method), "s")
                words = ["run", "--config", inputs / "decon.toml", "--method", method, "--out"]
                yield Row(f"{what}, command", timed(*words, inputs / "direct").seconds, "s")
                with patch.dict(os.environ, server):
                    yield Row(f"{what}, flow", timed(*words, inputs / "flow").seconds, "s")


def _function_seconds(inputs: Path, method: str) -> float:
    start = time.perf_counter()
    tables = inputs / "fractions.tsv", inputs / "sort_matrix.tsv"
    decon.deconvolve(*tables, atlas=inputs / "atlas.tsv", units="totals", method=method)
    return time.perf_counter() - start


def other_commands(folder: Path) -> Iterator[Row]:
    """Those that the design, mixtures, study and views benchmarks do not time."""
    made, out = folder / "counts", folder / "counts" / "out"
    atlas, matrix = made / "atlas.tsv", made / "sort_matrix.tsv"
    run = ["run", "--config", made / "decon.toml", "--out", out]
    commands = {
        "simulate, 2,000 genes": ["simulate", "--out", made, "--genes", 2000, "--units", "counts"],
        "sort-matrix": ["sort-matrix", "--atlas", atlas, "--out", folder / "gates.tsv"],
        "resolution": ["resolution", "--sort-matrix", matrix, "--out", folder / "resolution.tsv"],
        "run, 2,000 genes of counts": [*run, "--method", "ep"],
        "run again, with nothing to do": [*run, "--method", "ep"],
        "run, adding a method": [*run, "--method", "ep", "--method", "pinv"],
        "status": ["status", out],
        "verify": ["verify", out],
        "remove": ["remove", out, "--run", 1],
        "demo": ["demo", "--out", folder / "demo"],
    }
    for what, words in commands.items():
        yield Row(f"decon {what}", timed(*words).seconds, "s")


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for part in (start_up, other_commands, interfaces):
            yield from part(Path(folder))


if __name__ == "__main__":
    report(run())

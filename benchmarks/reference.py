"""What a single-cell reference of 500 types adds to a run on the worm."""

import resource
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import decon
from benchmarks.harness import Row, report
from benchmarks.processes import timed


def run(genes: int = 22_000) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        made = Path(
            decon.simulate(folder, genes=genes, units="counts", reference_types=500, truth=False)
        )
        data = [made / "fractions.tsv", "--units", "counts"]
        matrix = ["--sort-matrix", made / "sort_matrix.tsv"]
        reference = ["--reference", made / "reference.tsv", "--reference-units", "counts"]
        reference += ["--reference-cells", made / "reference_cells.tsv"]
        seconds = {}
        for what, inputs in {"no reference": matrix, "reference": matrix + reference}.items():
            before = _processor_seconds()
            cost = timed("run", *data, *inputs, "--workers", 1, "--out", made / what)
            seconds[what] = _processor_seconds() - before
            yield Row(f"{genes:,} genes, {what}: processor time", seconds[what], "s")
            yield Row(f"{genes:,} genes, {what}: largest process", cost.gigabytes, "GB", at_most=1)
        yield Row("ratio of times", seconds["reference"] / seconds["no reference"], "", at_most=2)


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    report(run(*map(int, sys.argv[1:])))

"""What a single-cell reference of 500 types adds to a run on the worm."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import decon
from benchmarks.costs import command_cost
from benchmarks.harness import Row, report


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
            words = ["run", *data, *inputs, "--workers", 1, "--out", made / what]
            seconds[what], gigabytes = command_cost(*words)
            yield Row(f"{genes:,} genes, {what}: processor time", seconds[what], "s")
            yield Row(f"{genes:,} genes, {what}: largest process", gigabytes, "GB", at_most=1)
        yield Row("ratio of times", seconds["reference"] / seconds["no reference"], "", at_most=2)


if __name__ == "__main__":
    report(run(*map(int, sys.argv[1:])))

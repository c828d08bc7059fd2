"""Every reader at a usual size and at ten times that: processor time, and the peak of memory.

`python -m benchmarks.readers WORD` runs those whose names hold the word.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import reader_inputs as made
from benchmarks.costs import SIZES, of_function
from benchmarks.harness import WORM_CELLS, Row, report
from benchmarks.reader_inputs import CELLS, GENES, SAMPLES, counts, saved, text
from decon_flows.fractions.experiment import read_experiment
from decon_storage.inputs.atlases import read_atlas
from decon_storage.inputs.lineages import read_lineage
from decon_storage.inputs.mixtures.qpcr import read_ct
from decon_storage.inputs.options import InputOptions
from decon_storage.inputs.panels import read_panel
from decon_storage.inputs.schemes import read_scheme
from decon_storage.inputs.sort_matrices import read_sort_matrix
from decon_storage.inputs.sources import Source

Reading = Callable[[], object]
Case = Callable[[Path, int], Reading]  # writes files into a folder, at so many times the usual size


def _expression(path: str) -> Reading:
    return partial(read_panel, Source(path), "counts", "reverse")


def _table(name: str, written: Callable) -> Case:
    return lambda folder, times: _expression(saved(folder / name, written(counts(times * GENES))))


def _files(tool: str, more: str = "genes") -> Case:
    def case(folder: Path, times: int) -> Reading:
        table = counts(times * GENES) if more == "genes" else counts(GENES, times * SAMPLES)
        return _expression(made.one_file_a_sample(folder, tool, table))

    return case


def _cells(name: str, write: Callable) -> Case:
    return lambda folder, times: _expression(
        write(folder / name, made.single_cells(times * CELLS, made.type_profiles()))
    )


def _ct(cells: int, written: Callable) -> Case:
    return lambda folder, times: partial(
        read_ct, Source(saved(folder / "ct.csv", written(made.cycles(times * cells))))
    )


def _tree(folder: Path, times: int) -> tuple[int, str]:
    cells = times * (WORM_CELLS - 1) + 1
    return cells, saved(folder / "lineage.tsv", text(made.parents(cells)))


def _atlas(folder: Path, times: int) -> Reading:
    cells, lineage = _tree(folder, times)
    return partial(read_atlas, saved(folder / "atlas.tsv", text(made.atlas(cells))), lineage)


def _sort_matrix(folder: Path, times: int) -> Reading:
    cells, lineage = _tree(folder, times)
    gates = (made.atlas(cells, SAMPLES) > 2000).astype(float).T.rename_axis("fraction")
    return partial(read_sort_matrix, saved(folder / "gates.tsv", text(gates)), lineage)


def _design(folder: Path, samples: int) -> dict[str, str]:
    return {
        "lineage": _tree(folder, 1)[1],
        "atlas": saved(folder / "atlas.tsv", text(made.atlas(WORM_CELLS))),
        "samples": saved(folder / "samples.tsv", text(made.sheet(samples))),
    }


def _sheet(folder: Path, times: int) -> Reading:
    sources = {name: Source(path) for name, path in _design(folder, times * 93).items()}
    return partial(read_scheme, sources.get, 2000)


def _start(samples: int, units: str) -> Case:
    """Reading, calibration, outliers and hashing."""

    def case(folder: Path, times: int) -> Reading:
        design, table = _design(folder, SAMPLES), counts(times * GENES, samples)
        gates = made.sheet(SAMPLES).iloc[[at % SAMPLES for at in range(samples)]]
        saved(Path(design["samples"]), text(gates.set_axis(table.columns.rename("sample"))))
        data = saved(folder / "data.tsv", text(table if units == "counts" else table / 7))
        return partial(read_experiment, InputOptions(fractions=data, units=units, **design))

    return case


CASES: dict[str, Case] = {
    "start of a run, counts": _start(SAMPLES, "counts"),
    "start of a run, counts in triplicate": _start(3 * SAMPLES, "counts"),
    "start of a run, totals": _start(SAMPLES, "totals"),
    "tabs": _table("a.tsv", text),
    "commas, with names in quotes": _table("a.csv", lambda t: t.to_csv(quoting=2).encode()),
    "spaces": _table("a.txt", partial(text, separator=" ")),
    "semicolons and decimal commas": _table(
        "a.csv", lambda t: text(t / 4, ";").replace(b".", b",")
    ),
    "gzip": _table("a.tsv.gz", text),
    "Excel, 10 samples": lambda folder, times: _expression(
        made.workbook(folder / "a.xlsx", counts(times * GENES, 10))
    ),
    "featureCounts": _table("a.txt", made.feature_counts),
    "GEO series matrix": _table("a.txt.gz", made.series_matrix),
    **{f"{tool} files": _files(tool) for tool in ("HTSeq", "STAR", "salmon", "kallisto", "RSEM")},
    "HTSeq files, more of them": _files("HTSeq", more="samples"),
    "500 single cells as text": lambda folder, times: _expression(
        saved(folder / "a.tsv", text(counts(GENES, times * 500) // 200))
    ),
    "10x folder": _cells("", made.tenx_folder),
    "10x h5": _cells("a.h5", made.tenx_h5),
    "h5ad": _cells("a.h5ad", made.h5ad),
    "atlas": _atlas,
    "sort matrix": _sort_matrix,
    "sample sheet": _sheet,
    "lineage table": lambda folder, times: partial(read_lineage, _tree(folder, times)[1]),
    "Newick tree": lambda folder, times: partial(
        read_lineage, saved(folder / "a.nwk", made.newick(times * (WORM_CELLS - 1) + 1).encode())
    ),
    "qPCR matrix, 1,000 cells": _ct(1000, partial(text, separator=",")),
    "qPCR wells, 96 cells": _ct(96, made.plate),
    "Biomark chip": _ct(96, made.biomark),
}


def run(word: str = "") -> Iterator[Row]:
    for name in (name for name in CASES if word in name):
        for times, size in SIZES.items():
            with tempfile.TemporaryDirectory() as folder:
                yield of_function(name + size, CASES[name](Path(folder), times))


if __name__ == "__main__":
    report(run(*sys.argv[1:]))

"""Every method through `decon.deconvolve`, on designs of other sizes and kinds."""

from collections.abc import Iterator

from benchmarks.harness import Row, report, simulated_case
from decon_core.methods import METHODS

SIZES = [(31, 1341), (10, 1341), (101, 1341), (31, 100), (31, 6078), (101, 6078)]
GENES = 128
FEWER_GENES = {"informed": 64, "mcmc": 2}


def run() -> Iterator[Row]:
    cases = [simulated_case(GENES, *size, seed=1) for size in SIZES]
    for exact in [*cases, simulated_case(GENES, soft=False, seed=1)]:
        for case in (exact, exact.with_noise(0.2)):
            for name in METHODS:
                part = case.head(FEWER_GENES.get(name, GENES))
                yield Row(f"{name}, {case.name}", 1e3 * part.seconds_per_gene(name, 1), "ms a gene")


if __name__ == "__main__":
    report(run())

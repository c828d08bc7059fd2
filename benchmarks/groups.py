"""False discovery rates of the tests between groups of mixtures, simulated and real."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

import decon
from benchmarks.harness import Row, report
from benchmarks.mixtures import DATA, table
from decon_core.arrays import Bools, Floats

_GENES = 1500


@dataclass(frozen=True)
class Study:
    """`levels` is genes × mixtures × types. The `changed` genes differ threefold in type A."""

    counts: pd.DataFrame
    reference: pd.DataFrame
    groups: pd.Series
    levels: Floats
    changed: Bools

    @classmethod
    def simulate(
        cls,
        seed: int,
        per_group: int = 20,
        types: int = 3,
        changed: float = 0.1,
        shift: float = 1.0,
        reads: float = 30.0,
        platform_sd: float = 0.0,
    ) -> "Study":
        """`shift` multiplies type A's amount in the second group."""
        rng, treated = np.random.default_rng(seed), np.repeat([False, True], per_group)
        baseline = rng.lognormal(2.5, 1, (_GENES, 1)) * rng.lognormal(0, 0.3, (_GENES, types))
        marked = np.arange(_GENES)[:, None] % 10
        baseline *= np.where(marked == np.arange(types), 8, np.where(marked < types, 0.1, 1))
        amounts = rng.gamma(4, 1, (len(treated), types))
        amounts[treated, 0] *= shift
        hit = rng.random(_GENES) < changed
        noise = rng.standard_t(6, (_GENES, len(treated), types))
        levels = baseline[:, None] * np.exp(noise * rng.lognormal(-1.8, 0.4, (_GENES, 1, 1)))
        levels[np.ix_(hit, treated, [0])] *= 3.0 ** rng.choice([-1, 1], (hit.sum(), 1, 1))
        levels *= rng.lognormal(0, platform_sd, (_GENES, 1, 1))
        means = reads * np.einsum("gmk,mk->gm", levels, amounts / amounts.sum(axis=1)[:, None])
        genes, names = [f"g{at}" for at in range(_GENES)], [f"m{at}" for at in range(len(treated))]
        return cls(
            pd.DataFrame(rng.poisson(means * rng.lognormal(0, 0.1, means.shape)), genes, names),
            pd.DataFrame(baseline, genes, list("ABCDEFGHIJ"[:types])),
            pd.Series(np.where(treated, "treated", "control"), names),
            levels,
            hit,
        )

    def run(self, **changes):
        given = {"reference": self.reference, "groups": self.groups, "units": "counts"}
        return decon.mixtures(self.counts, **(given | changes))

    def scores(self) -> tuple[float, float]:
        """The false share of the discoveries at q ≤ 0.05, over all types, and the power."""
        found = self.run(expression=False).expression_tests.query("q_value <= 0.05")
        true = ((found["type"] == "A") & found["gene"].isin(self.counts.index[self.changed])).sum()
        return (len(found) - true) / max(len(found), 1), true / self.changed.sum()


DESIGNS = {
    "20 against 20": {},
    "one type three times as common": {"shift": 3},
    "few reads, another platform": {"shift": 2, "reads": 2, "platform_sd": 0.8},
    "6 types, 50 against 50": {"types": 6, "per_group": 50, "shift": 2},
}


def discovery_rates(design: str, repeats: int = 8) -> tuple[float, float]:
    scores = [Study.simulate(seed, **DESIGNS[design]).scores() for seed in range(repeats)]
    return tuple(np.mean(scores, axis=0))


def simulated() -> Iterator[Row]:
    for design in DESIGNS:
        false, power = discovery_rates(design)
        yield Row(f"Groups, {design}: false discovery rate", false, "", at_most=0.07)
        yield Row(f"Groups, {design}: power", power, "", at_least=0.15)


def real_groups() -> Iterator[Row]:
    """CellBench's mixtures, split at random, and then with the second half richer in one line."""
    counts = table("mixtures/cellbench/cellmix3.count.csv.gz")
    lines = table("mixtures/cellbench/cellmix3.metadata.csv.gz")["H1975"]
    cells = table("mixtures/cellbench/sc_celseq2.count.csv.gz")
    labels = table("mixtures/cellbench/sc_celseq2.metadata.csv.gz")["cell_line_demuxlet"]
    draws = np.random.default_rng(0).random(len(lines))
    for name, chance in {"at random": 0.5, "by composition": 0.25 + lines / 18}.items():
        split = pd.Series(np.where(draws < chance, "one", "other"), lines.index)
        options = {"units": "counts", "expression": False, "signatures": "least-squares"}
        tests = decon.mixtures(
            counts, cells, labels=labels, groups=split, **options
        ).expression_tests
        yield Row(f"CellBench split {name}: tests", len(tests), "")
        yield Row(
            f"CellBench split {name}: p < 0.01", (tests["p_value"] < 0.01).mean(), "", at_most=0.015
        )
        yield Row(
            f"CellBench split {name}: discoveries", (tests["q_value"] <= 0.05).sum(), "", at_most=2
        )


def run() -> Iterator[Row]:
    yield from simulated()
    if DATA.is_dir():
        yield from real_groups()


if __name__ == "__main__":
    report(run())

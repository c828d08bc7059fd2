"""The conditions under which methods are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from decon_core.methods import method_named
from decon_core.methods.base import Method
from decon_core.methods.resumable import Resumable
from decon_core.settings import MethodOptions

NO_FAULT = "none"
GAMMA_MEAN = 10.0  # of a cell that is on; the level of the fault is the distribution's shape

# Each fault's levels, and whether its outcome varies enough between draws to need repeats.
FAULTS: dict[str, tuple[tuple[float, ...], bool]] = {
    "wrong-entries": ((0.005, 0.01, 0.02, 0.04), True),
    "lost-cells": ((0.05, 0.1, 0.25, 0.4), True),
    "mis-sorting": ((0.05, 0.15), False),
    "noise": ((0.1, 0.2, 0.5, 1.0), True),
    "noise-modelled": ((0.1, 0.2, 0.5, 1.0), True),
    "noise-per-gene": ((0.2, 1.0), False),
    "gamma": ((10, 4, 2, 1), False),
}
RANDOM_GATES, CHAIN_LENGTH = "random-gates", "chain-length"
_RANDOM_DESIGNS = 20
_CHAIN_LENGTHS = (128, 256, 512, 1024, 2048, 4096)
_GAMMA_METHODS = ("ep", "informed")
_UNREACHABLE_ESS = 1e12

# The sampler on the region that ep approximates, to tell ep's error from its offset's effect.
MCMC_OFFSET = "mcmc-offset"


@dataclass(frozen=True)
class Case:
    """One method on one data set. `fractions` counts gates: the unsorted sample is extra."""

    dataset: str
    method: str
    fractions: int
    fault: str = NO_FAULT
    level: float = 0.0
    repeat: int = 0

    @property
    def solver(self) -> type[Method]:
        return method_named("mcmc" if self.method == MCMC_OFFSET else self.method)

    def settings(self, seed: int) -> dict[str, Any]:
        options: dict[str, Any] = {"seed": seed}
        if self.method == MCMC_OFFSET:
            options["offset"] = method_named("ep").defaults["offset"]
        if self.fault == CHAIN_LENGTH:
            options |= {"max_draws": int(self.level), "target_ess": _UNREACHABLE_ESS}
        return self.solver.settings_from(MethodOptions(**options))


@dataclass(frozen=True)
class Grid:
    """Faults and chains are tried as in the paper: with `baseline` fractions, on `real` genes."""

    methods: Sequence[str]
    datasets: Sequence[str]
    fractions: Sequence[int]
    faults: Sequence[str]
    repeats: int
    baseline: int
    real: str

    def cases(self) -> Iterator[Case]:
        fast = [name for name in self.methods if not issubclass(method_named(name), Resumable)]
        for dataset, count, method in product(self.datasets, self.fractions, fast):
            yield Case(dataset, method, count)
        for fault in self.faults:
            yield from self._faulty(fault, fast)
        if "pinv" in fast and "one-lineage" in self.datasets:
            for repeat in range(_RANDOM_DESIGNS):
                yield Case("one-lineage", "pinv", self.baseline, RANDOM_GATES, repeat=repeat)
        if "mcmc" in self.methods:
            yield Case(self.real, "mcmc", self.baseline)
            yield Case(self.real, MCMC_OFFSET, self.baseline)
            for length in _CHAIN_LENGTHS:
                yield Case(self.real, "mcmc", self.baseline, CHAIN_LENGTH, length)

    def _faulty(self, fault: str, methods: list[str]) -> Iterator[Case]:
        levels, repeated = FAULTS[fault]
        datasets = [self.real]
        if fault == "gamma":
            datasets = [name for name in self.datasets if name in ("one-lineage", "symmetric-pair")]
            methods = [name for name in methods if name in _GAMMA_METHODS]
        repeats = range(self.repeats if repeated else 1)
        for dataset, method, level, repeat in product(datasets, methods, levels, repeats):
            yield Case(dataset, method, self.baseline, fault, level, repeat)

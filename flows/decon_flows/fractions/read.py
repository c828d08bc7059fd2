"""Step 1: read and check everything, before any write."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pandas import DataFrame

from decon_core.methods import method_named
from decon_core.methods.base import Method
from decon_flows.fractions.experiment import Experiment, read_experiment
from decon_flows.options import ProblemOptions
from decon_storage.store.folder import digest
from decon_storage.store.runs import run_key


@dataclass(frozen=True)
class Request:
    """An experiment, and the methods to apply to each of its conditions."""

    experiment: Experiment
    methods: dict[str, type[Method]]
    settings: dict[str, dict[str, Any]]
    separate_conditions: bool = False

    def family(self, condition: str, method: str) -> list[str]:
        """The conditions that a method solves together with this one, the most typical first."""
        if self.methods[method].shares_conditions and not self.separate_conditions:
            return next((each for each in self._families if condition in each), [condition])
        return [condition]

    @cached_property
    def _families(self) -> list[list[str]]:
        problems = self.experiment.problems
        if len(problems) < 2:
            return []
        from decon_core.analysis.conditions.together import families  # SciPy is slow to import

        names = list(problems)
        return [[names[at] for at in family] for family in families(list(problems.values()))]

    @cached_property
    def estimate_keys(self) -> dict[str, dict[str, str]]:
        """By condition and method, a hash of everything that the estimate depends on."""
        return {
            condition: {name: self._estimate_key(condition, name) for name in self.methods}
            for condition in self.experiment.problems
        }

    @property
    def key(self) -> str:
        return run_key(self.estimate_keys, self.experiment.gene_names)

    def _estimate_key(self, condition: str, name: str) -> str:
        if len(family := self.family(condition, name)) == 1:
            return self._own_key(condition, name)
        from decon_core.analysis.conditions import VERSION

        keys = [self._own_key(each, name) for each in family]
        return f"{name}-{digest(keys, family.index(condition), VERSION)}"

    def _own_key(self, condition: str, name: str) -> str:
        method = self.methods[name]
        atlas = self.experiment.problems[condition].atlas if method.uses_atlas else None
        problem = self.experiment.problem_keys[condition]
        if method.uses_reference and self.experiment.reference_key:
            problem = digest(problem, self.experiment.reference_key)
        hashed = digest(problem, self.settings[name], method.version, method.constants(), atlas)
        return f"{name}-{hashed}"


def read(options: ProblemOptions, tables: Mapping[str, DataFrame] | None = None) -> Request:
    methods = {name.lower(): method_named(name.lower()) for name in options.method}
    settings = {name: method.settings_from(options) for name, method in methods.items()}
    experiment = read_experiment(options, tables or {})
    for problem in experiment.problems.values():
        for name, method in methods.items():
            method.check(problem, settings[name])
    return Request(experiment, methods, settings, options.separate_conditions)

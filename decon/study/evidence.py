"""Looking up a study's figures, to set them against a claim."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from decon.study.tables import PAPER_METHODS
from decon_core.study.cases import NO_FAULT
from decon_flows.evaluate.results import Results


class Untested(Exception):
    """The study lacks a case that the claim needs."""


class Evidence:
    """Looks figures up: by default with no fault, on real genes, at the baseline fractions."""

    def __init__(self, results: Results, tables: dict[str, pd.DataFrame]) -> None:
        self.results, self.tables, self.grid = results, tables, results.grid

    def mean(self, method: str, score: str = "correlation", **where: Any) -> float:
        baseline = {"dataset": self.grid.real, "fractions": self.grid.baseline, "fault": NO_FAULT}
        wanted, summary = pd.Series({**baseline, "method": method, **where}), self.tables["summary"]
        found = summary[(summary[wanted.index] == wanted).all(axis=1)]
        if found.empty:
            raise Untested
        return float(found[score].iloc[0])

    def loss(self, method: str, fault: str, level: float, score: str = "correlation") -> float:
        return 1 - self.mean(method, score, fault=fault, level=level) / self.mean(method, score)

    def best(self, score: str, datasets: Iterable[str]) -> list[str]:
        """Of the paper's methods, the best on each data set."""
        means = ({m: self.mean(m, score, dataset=d) for m in PAPER_METHODS} for d in datasets)
        return [max(mean, key=mean.__getitem__) for mean in means]

    def leaders(self, score: str, datasets: tuple[str, ...]) -> str:
        pairs = zip(datasets, self.best(score, datasets), strict=True)
        return "; ".join(f"{d}: {m} {self.mean(m, score, dataset=d):.3f}" for d, m in pairs)

    def across(self, method: str, score: str, datasets: Iterable[str]) -> str:
        return series(self.mean(method, score, dataset=dataset) for dataset in datasets)

    def needs(self, *methods: str) -> None:
        if not set(methods) <= set(self.results.detailed_methods):
            raise Untested


def series(values: Iterable[Any], style: str = ".3f") -> str:
    return ", ".join(format(value, style) for value in values)

"""A study's trials, gathered."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from decon_core.arrays import Arrays
from decon_core.methods.base import Status
from decon_core.study.cases import NO_FAULT, Case, Grid
from decon_core.study.data import StudyData
from decon_core.study.estimates import Estimates, by_group_size
from decon_core.study.trial import DETAILS
from decon_flows.evaluate.read import Study
from decon_storage.store.study import StoredStudy


@dataclass(frozen=True, eq=False)
class Results:
    """`scores` has a row for each case and gene. `details` has the estimates that were kept."""

    data: StudyData
    grid: Grid
    scores: pd.DataFrame
    details: dict[Case, Arrays]

    def rows(self, fault: str = NO_FAULT, **where: Any) -> pd.DataFrame:
        wanted = pd.Series({"fault": fault, **where})
        return self.scores[(self.scores[wanted.index] == wanted).all(axis=1)]

    def baseline_case(self, method: str) -> Case:
        return Case(self.grid.real, method, self.grid.baseline)

    @property
    def detailed_methods(self) -> list[str]:
        return [case.method for case in self.details if case.fault == NO_FAULT]

    def cells(self, case: Case) -> Estimates:
        kept = self.details[case]
        truth = self.data.genes(case).truth[kept["position"]]
        return Estimates(truth, kept["cell_mean"], np.sqrt(kept["cell_variance"]))

    def by_group_size(self, method: str) -> dict[str, Estimates]:
        """Single cells, and the averages over small and large lineages where there are any."""
        case = self.baseline_case(method)
        return by_group_size(self.data.anatomy, self.cells(case), self.details[case])


def gather(study: Study, stored: StoredStudy) -> Results:
    frames = []
    pieces: dict[Case, list[Arrays]] = defaultdict(list)
    for trial in study.trials:
        outcome = stored.read(trial)
        if kept := {name: outcome.pop(name) for name in DETAILS if name in outcome}:
            pieces[trial.case].append(kept | {"position": np.array(trial.part)})
        frames.append(pd.DataFrame({**asdict(trial.case), "gene": outcome.pop("gene"), **outcome}))
    scores = pd.concat(frames, ignore_index=True)
    scores["status"] = scores["status"].map({int(status): status.name.lower() for status in Status})
    return Results(study.data, study.grid, scores, {c: _joined(p) for c, p in pieces.items()})


def _joined(pieces: list[Arrays]) -> Arrays:
    """Parts of a case in the data set's order, so that methods line up gene by gene."""
    order = np.argsort(np.concatenate([piece["position"] for piece in pieces]))
    return {name: np.concatenate([piece[name] for piece in pieces])[order] for name in pieces[0]}

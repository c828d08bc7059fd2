"""A study in the store: its inputs once, and a checksummed file for each finished trial."""

from dataclasses import asdict, dataclass, fields, replace
from functools import partial

import numpy as np

from decon_core.arrays import Arrays
from decon_core.problem import Design, Problem
from decon_core.study.data import StudyData
from decon_core.study.trial import VERSION, Trial
from decon_storage.store.folder import Store, digest, is_intact
from decon_storage.store.problems import StoredProblem, design_key

_IN_DESIGN = ("anatomy", "gates")


@dataclass(frozen=True)
class StoredStudy:
    store: Store
    design_key: str
    key: str
    seed: int

    @classmethod
    def create(cls, store: Store, data: StudyData) -> "StoredStudy":
        rows = len(data.gates)
        design = Design(data.gates, data.anatomy)
        rounded = Design(data.gates.astype(np.float32), data.anatomy)  # equal on every processor
        outline = Problem(
            design, tuple(map(str, range(rows))), (), np.empty((0, rows)), np.ones(rows)
        )
        names = [field.name for field in fields(data) if field.name not in _IN_DESIGN]
        arrays = {name: np.asarray(getattr(data, name)) for name in names}
        stored = StoredProblem(store, design_key(replace(outline, design=rounded)))
        study = cls(store, stored.key, digest(stored.key, arrays), data.seed)
        stored.write(outline)
        store.claim_arrays(study._inputs_key, lambda: arrays)
        return study

    @property
    def _inputs_key(self) -> str:
        return f"studies/{self.key}/inputs.npz"

    def data(self) -> StudyData:
        design = StoredProblem(self.store, self.design_key).outline.design
        arrays = self.store.read_arrays(self._inputs_key)
        names = {name: tuple(arrays.pop(name).tolist()) for name in ("reporters", "given_names")}
        return StudyData(design.anatomy, design.matrix, **{**arrays, **names, "seed": self.seed})  # type: ignore[arg-type]

    def _trial_key(self, trial: Trial) -> str:
        case, method = trial.case, trial.case.solver
        versions = method.version, method.constants(), VERSION
        hashed = digest(asdict(trial), case.settings(self.seed), versions)
        return f"studies/{self.key}/trials/{case.method}-{hashed}.npz"

    def has(self, trial: Trial) -> bool:
        return is_intact(partial(self.read, trial))

    def read(self, trial: Trial) -> Arrays:
        return self.store.read_arrays(self._trial_key(trial))

    def write(self, trial: Trial, outcome: Arrays) -> None:
        self.store.write_arrays(self._trial_key(trial), outcome)

"""Read and check the study's inputs, and list its trials. Nothing is written."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Ints
from decon_core.errors import InputError, suggestion
from decon_core.methods import METHODS
from decon_core.simulation.datasets import LINEAGE_PATTERNS
from decon_core.study.cases import CHAIN_LENGTH, FAULTS, NO_FAULT, Case, Grid
from decon_core.study.data import StudyData
from decon_core.study.trial import Trial, parts
from decon_flows.evaluate.design_inputs import read_design_inputs, read_expression
from decon_flows.evaluate.options import EvaluateOptions
from decon_flows.execution.clusters import check_cluster
from decon_storage.inputs.names import positions
from decon_storage.inputs.sources import SourceOf
from decon_storage.store.folder import Store

DATASETS = ("measured", "given", "correlated", *LINEAGE_PATTERNS)
_FRACTIONS, _DEFAULT_FRACTIONS = (10, 20, 30, 50, 75, 100), 30
_MOST_GATES = 999
_FEWEST_REPORTERS = 4  # so that half of them still make a prior


@dataclass(frozen=True, eq=False)
class Study:
    data: StudyData
    grid: Grid
    trials: list[Trial]
    notes: list[str]


def read_study(options: EvaluateOptions, source_of: SourceOf) -> Study:
    Store(options.out)
    check_cluster(options)
    methods = _chosen("method", options.method, METHODS) or tuple(METHODS)
    faults = _chosen("fault", options.fault, (*FAULTS, NO_FAULT)) or tuple(FAULTS)
    data, notes = _study_data(options, source_of)
    datasets = _datasets(data, options.dataset)
    real = _datasets(data, [options.fault_dataset or datasets[0]])[0]
    datasets = _datasets(data, [*datasets, real])
    fractions, baseline = _fractions(options, len(data.gates) - 1)
    faults = tuple(fault for fault in faults if fault != NO_FAULT)
    grid = Grid(methods, datasets, fractions, faults, options.repeats, baseline, real)
    trials = []
    for case in grid.cases():
        genes = _genes(data, case, options)
        plain = case == Case(grid.real, case.method, baseline)
        detailed = plain and case.solver.has_variance
        groups = parts(data, case, genes, options.folds, options.chunk_size)
        trials += [Trial(case, part, detailed) for part in groups]
    for trial in {trial.case.method: trial for trial in trials}.values():
        problem = data.problem(trial.case, np.array(trial.part))
        trial.case.solver.check(problem, trial.case.settings(data.seed))
    return Study(data, grid, trials, notes)


def _chosen(option: str, given: Sequence[str], known: Collection[str]) -> tuple[str, ...]:
    """The given names, in the order of the known ones."""
    asked = [name.lower() for name in given]
    for name in asked:
        if name not in known:
            raise InputError(
                f"There is no {option} {name!r}.{suggestion(name, known)} "
                f"Choose from {', '.join(known)}."
            )
    return tuple(name for name in known if name in asked)


def _study_data(options: EvaluateOptions, source_of: SourceOf) -> tuple[StudyData, list[str]]:
    inputs = read_design_inputs(options, source_of, source_of("sort_matrix"))
    atlas, anatomy = inputs.atlas, inputs.anatomy
    if len(atlas.reporters) < _FEWEST_REPORTERS:
        raise atlas.source.error(f"the study needs at least {_FEWEST_REPORTERS} reporters.")
    sort = inputs.listed_gates(_MOST_GATES, options.seed)
    source = source_of("patterns")
    given = read_expression(source, anatomy) if source else None
    names = given.rows if given else ()
    data = StudyData(
        anatomy=anatomy,
        gates=sort.matrix,
        gated_on=inputs.gated_on(sort),
        reporters=atlas.reporters,
        atlas=atlas.intensity,
        traced=atlas.traced,
        given=given.values if given else np.empty((0, len(anatomy))),
        given_names=names,
        given_reporter=positions(names, atlas.reporters),
        thresholds=np.append(inputs.thresholds, options.threshold),
        seed=options.seed,
    )
    notes = [*atlas.notes]
    if inputs.is_invented:
        notes.append("These cells have no atlas, so the reporters are invented.")
    if atlas.is_built_in:
        notes.append(
            "The built-in atlas holds calls of on and off, so the data set called measured is made "
            "from those. For imaged intensities, give --atlas."
        )
    return data, notes


def _datasets(data: StudyData, named: Sequence[str]) -> tuple[str, ...]:
    asked = _chosen("dataset", named, DATASETS)
    if "given" in asked and not data.given_names:
        raise InputError("--dataset given needs a table of your own genes. Give it as --patterns.")
    absent = {name for name, make in LINEAGE_PATTERNS.items() if not make(data.anatomy)[0]}
    absent |= set() if data.given_names else {"given"}
    return asked or tuple(name for name in DATASETS if name not in absent)


def _fractions(options: EvaluateOptions, gates: int) -> tuple[list[int], int]:
    """The numbers of gates to try, and the one at which faults and chains are."""
    counts = options.fractions or [count for count in _FRACTIONS if count <= gates] or [gates]
    nearest = min(counts, key=lambda count: abs(count - _DEFAULT_FRACTIONS))
    baseline = options.fault_fractions or nearest
    if max(*counts, baseline) > gates:
        raise InputError(f"There are only {gates} distinct gates. Ask for no more fractions.")
    return sorted({*counts, baseline}), baseline


def _genes(data: StudyData, case: Case, options: EvaluateOptions) -> Ints:
    names = data.genes(case).names
    if case.fault != CHAIN_LENGTH:
        count = min(options.genes or len(names), len(names))
        return np.linspace(0, len(names) - 1, count).round().astype(int)
    example = options.example or names[0]
    if (found := positions([example], names))[0] < 0:
        hint = suggestion(example, names) or " Check its spelling."
        raise InputError(f"example: the {case.dataset} genes lack {example!r}.{hint}")
    return found

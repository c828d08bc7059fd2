"""The trials that a study lacks, each one Dask task that writes its own outcome."""

from functools import lru_cache, partial

from decon_core.methods.resumable import Resumable
from decon_core.study.data import StudyData
from decon_core.study.trial import Trial, run_trial
from decon_flows.evaluate.options import EvaluateOptions
from decon_flows.evaluate.read import Study
from decon_flows.evaluate.results import Results, gather
from decon_flows.execution.backlog import Backlog, Stage, compute_missing
from decon_flows.execution.jobs import Job, Outcome
from decon_flows.execution.monitor import Monitor
from decon_storage.exports.outputs import Outputs
from decon_storage.store.study import StoredStudy
from decon_storage.store.writers import writing

# Up to this many genes, the work is done before worker processes could start.
_FEW_GENES = 500


def execute(study: Study, options: EvaluateOptions, monitor: Monitor) -> Results:
    store = Outputs(options).store(options.out)
    # The longest first, so that no worker is left alone with one at the end.
    trials = sorted(study.trials, key=lambda trial: -len(trial.part) * trial.case.fractions)
    with writing(store):
        stored = monitor.stage("plan", partial(StoredStudy.create, store, study.data))
        compute_missing([Stage([_backlog(stored, trial) for trial in trials])], options, monitor)
    return monitor.stage("aggregate", partial(gather, study, stored))


def solve_trial(stored: StoredStudy, trial: Trial) -> Outcome:
    if not stored.has(trial):  # an identical command may have got there first
        stored.write(trial, run_trial(_study_data(stored), trial))
    return Outcome(len(trial.part))


@lru_cache(maxsize=1)
def _study_data(stored: StoredStudy) -> StudyData:
    return stored.data()


def _backlog(stored: StoredStudy, trial: Trial) -> Backlog:
    case, genes = trial.case, len(trial.part)
    part = f"{case.dataset}-{case.fractions}-{case.fault}"
    jobs = (
        [] if stored.has(trial) else [Job(case.method, part, genes, solve_trial, (stored, trial))]
    )
    return Backlog(
        case.method, genes, jobs, 0 if issubclass(case.solver, Resumable) else _FEW_GENES
    )

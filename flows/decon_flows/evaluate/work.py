"""The trials that a study lacks, each one Dask task that writes its own outcome."""

from collections import Counter
from functools import lru_cache, partial

from decon_core.study.bench import Bench
from decon_core.study.trial import Trial, run_trial
from decon_flows.evaluate.options import EvaluateOptions
from decon_flows.evaluate.plan import Plan
from decon_flows.evaluate.results import Results, gather
from decon_flows.execution.clusters import connected
from decon_flows.execution.jobs import Job, Outcome, run_jobs
from decon_flows.execution.monitor import Monitor
from decon_storage.store.folder import Store
from decon_storage.store.study import StoredStudy

# Up to this many genes, the work is done before worker processes could start.
_SMALL_GENES = 500


def execute(plan: Plan, options: EvaluateOptions, monitor: Monitor) -> Results:
    store = Store.create(options.out)
    study = monitor.stage("plan", partial(StoredStudy.create, store, plan.bench))
    missing = [trial for trial in plan.trials if not study.has(trial)]
    if missing:
        total, lacking = _genes_by_method(plan.trials), _genes_by_method(missing)
        progress = {method: (total[method] - lacking[method], total[method]) for method in lacking}
        # The longest first, so that no worker is left alone with one at the end.
        missing.sort(key=lambda trial: -len(trial.part) * trial.case.fractions)
        jobs = [Job(t.case.method, _described(t), solve_trial, (study, t)) for t in missing]
        small = lacking.total() <= _SMALL_GENES and not any(t.case.solver.slow for t in missing)
        with connected(options, monitor, small) as client:
            monitor.stage("work", partial(run_jobs, client, jobs, progress, monitor))
    return monitor.stage("aggregate", partial(gather, plan, study))


def solve_trial(study: StoredStudy, trial: Trial) -> Outcome:
    if not study.has(trial):  # an identical command may have got there first
        study.write(trial, run_trial(_bench(study), trial))
    return Outcome(len(trial.part))


@lru_cache(maxsize=1)
def _bench(study: StoredStudy) -> Bench:
    return study.bench()


def _genes_by_method(trials: list[Trial]) -> Counter[str]:
    genes: Counter[str] = Counter()
    for trial in trials:
        genes[trial.case.method] += len(trial.part)
    return genes


def _described(trial: Trial) -> str:
    return f"{trial.case.dataset}-{trial.case.fractions}-{trial.case.fault}"

"""Step 2: store each problem, and lay out an estimate for each method."""

from functools import partial

from threadpoolctl import threadpool_limits

from decon_core.arrays import Arrays
from decon_core.problem import Problem
from decon_flows.fractions.read import Request
from decon_flows.fractions.work import changes_key
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import Store
from decon_storage.store.layout import layout_of
from decon_storage.store.problems import StoredProblem
from decon_storage.store.provenance import provenance
from decon_storage.store.runs import Run, plan_run


def plan(request: Request, store: Store, chunk_size: int | None) -> Run:
    experiment = request.experiment
    for condition, problem in experiment.problems.items():
        stored = StoredProblem(store, experiment.problem_keys[condition])
        stored.write(problem)
        for name, method in request.methods.items():
            settings = request.settings[name]
            attributes = provenance(experiment.hashes) | {
                "method": name,
                "algorithm_version": method.version,
                "description": method.description,
                "settings": settings,
                "units": problem.units,
                "problem": stored.key,
            }
            if len(family := request.family(condition, name)) > 1:
                attributes["together"] = [request.estimate_keys[each][name] for each in family]
            estimate = Estimate.create(
                store,
                request.estimate_keys[condition][name],
                layout_of(problem, method, settings),
                attributes,
                chunk_size or method.chunk_size,
            )
            with threadpool_limits(1):  # sums split over threads round differently
                store.claim_arrays(estimate.learnt_key, partial(method.learn, problem, settings))
                if condition != family[0]:
                    changes = partial(_changes, experiment.problems[family[0]], problem)
                    store.claim_arrays(changes_key(estimate), changes)
    summary = {
        "notes": experiment.notes,
        "has_atlas": any(problem.atlas is not None for problem in experiment.problems.values()),
        "quality": {condition: experiment.quality(condition) for condition in experiment.problems},
    }
    return plan_run(store, "fractions", request.estimate_keys, summary, experiment.gene_names)


def _changes(first: Problem, second: Problem) -> Arrays:
    from decon_core.analysis.conditions.together import Link  # SciPy is slow to import

    return vars(Link.between(first, second))

"""`decon.deconvolve`: the whole job in this process, with nothing stored."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import xarray as xr
from threadpoolctl import threadpool_limits

from decon.api.arguments import Location, Table
from decon.api.keywords import takes
from decon.api.quality import warn_of_quality
from decon_core.analysis.self_check import SelfCheck, held_out_sums
from decon_core.methods import DEFAULT_METHOD
from decon_flows.fractions.plan import plan
from decon_flows.fractions.read import read
from decon_flows.fractions.work import solve_whole
from decon_flows.options import ProblemOptions, with_tables
from decon_storage.results.datasets import in_memory, of_run, stacked
from decon_storage.store.estimate import Estimate
from decon_storage.store.layout import OBSERVED, layout_of
from decon_storage.store.memory import MemoryStore
from decon_storage.store.provenance import provenance
from decon_storage.store.runs import chosen_condition

logger = logging.getLogger("decon")


@takes(ProblemOptions)
def deconvolve(
    fractions: Table | Sequence[Location],
    sort_matrix: Table | None = None,
    *,
    units: str,
    method: str | Sequence[str] = DEFAULT_METHOD,
    noise: str | float = "auto",
    atlas: Table | None = None,
    reference: Table | None = None,
    reference_units: str | None = None,
    seed: int = 0,
    condition: str | None = None,
    **options: Any,
) -> xr.Dataset:
    """Estimate every gene's expression in every cell.

    Tables are paths, DataFrames or AnnData, and are matched by name, never by position. What the
    quality check finds is raised as a `QualityWarning`.

    Parameters
    ----------
    condition
        The one to solve, if the sample sheet has several.

    Returns
    -------
    The means and variances, which `top`, `plot`, `report` and `export` take in place of a folder.
    `pandas.DataFrame(result.attrs["quality"])` is the quality check's table.
    """
    given = {"fractions": fractions, "sort_matrix": sort_matrix, "atlas": atlas, **options}
    given |= {"units": units, "method": method, "noise": noise, "seed": seed}
    given |= {"reference": reference, "reference_units": reference_units}
    request = read(*with_tables(ProblemOptions, given))
    for note in request.experiment.notes:
        logger.warning("%s", note)
    condition = chosen_condition(request.experiment.problems, condition)
    needed = {each for name in request.methods for each in request.family(condition, name)}
    if len(needed) == 1:
        calibrations = {condition: request.experiment.calibrations[condition]}
        request = replace(
            request, experiment=replace(request.experiment, calibrations=calibrations)
        )
    experiment, run = request.experiment, plan(request, MemoryStore(), None)
    warn_of_quality(run)
    problem, estimates, checked = experiment.problems[condition], {}, {}
    with threadpool_limits(1):  # as on a worker, so that both give the same digits
        for name, chosen in request.methods.items():
            arrays = solve_whole(Estimate(run.store, request.estimate_keys[condition][name]))
            arrays[OBSERVED] = problem.totals / problem.per_unit
            if check := SelfCheck.of([held_out_sums(arrays)]):
                checked["self_check"] = check.described(problem.samples)
            estimates[name] = in_memory(layout_of(problem, chosen, request.settings[name]), arrays)
    return of_run(stacked(estimates, experiment.gene_names), run, condition).assign_attrs(
        provenance(experiment.hashes), units=problem.units, settings=request.settings, **checked
    )

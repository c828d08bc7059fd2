"""Step 3: plan the signatures as an estimate, solve its chunks of genes, and publish it."""

import time
from functools import partial

from decon_core.arrays import Arrays, Floats
from decon_core.mixtures import signature_problem
from decon_core.mixtures.signatures import VARIABLES, VERSION
from decon_flows.execution.backlog import Stage, chunk_backlog, compute_missing
from decon_flows.execution.jobs import Outcome
from decon_flows.execution.monitor import Monitor
from decon_flows.mixtures.options import MixtureOptions
from decon_flows.mixtures.proportions import Mixed
from decon_storage.inputs.mixtures.options import SEQUENCED
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import Document, Store, digest
from decon_storage.store.layout import Layout, labels
from decon_storage.store.provenance import provenance
from decon_storage.store.runs import Run, plan_run

_CHUNK_SIZE = 2048
_SMALL_MEASUREMENTS = 10_000_000  # are solved before worker processes could start


def prepare(mixed: Mixed, options: MixtureOptions) -> tuple[Arrays, Floats]:
    return signature_problem.prepare(
        mixed.data,
        mixed.proportions,
        mixed.solvability.solved,
        sequenced=options.units in SEQUENCED,
    )


def plan(
    store: Store, mixed: Mixed, summary: Document, hashes: dict[str, str], options: MixtureOptions
) -> Run:
    method, genes = options.signatures, mixed.panel.genes
    shared, values = prepare(mixed, options)
    key = f"{method}-{digest(VERSION, genes, shared, values, summary)}"
    types = [kind["name"] for kind in summary["types"]]
    layout = Layout(VARIABLES, {"gene": labels("gene", genes), "type": labels("type", types)})
    attributes = {"method": method, "units": options.units, "settings": summary["settings"]}
    estimate = Estimate.create(
        store, key, layout, attributes | provenance(hashes), options.chunk_size or _CHUNK_SIZE
    )
    store.claim_arrays(
        estimate.learnt_key, partial(signature_problem.learn, method, shared, values)
    )
    for chunk in estimate.chunks:
        store.claim_arrays(
            _values_key(estimate, chunk), partial(dict, values=values[estimate.rows(chunk)])
        )
    return plan_run(store, "mixtures", {"": {method: key}}, summary)


def solve_chunk(estimate: Estimate, chunk: int) -> Outcome:
    if not estimate.is_recorded(chunk):  # an identical command may have got there first
        learnt = estimate.store.read_arrays(estimate.learnt_key)
        values = estimate.store.read_arrays(_values_key(estimate, chunk))["values"]
        start = time.perf_counter()
        arrays = signature_problem.solve(learnt, values)
        estimate.write_chunk(chunk, arrays, time.perf_counter() - start)
    return Outcome(estimate.size(chunk))


def work(run: Run, options: MixtureOptions, monitor: Monitor) -> None:
    """Solve the missing chunks: in this process, unless they are many or a cluster was named."""
    few = _SMALL_MEASUREMENTS / len(run.summary["mixtures"])
    backlogs = [chunk_backlog(each, solve_chunk, few, monitor) for each in run.planned_estimates]
    compute_missing([Stage(backlogs)], options, monitor)


def _values_key(estimate: Estimate, chunk: int) -> str:
    return f"{estimate.folder}/values-{chunk}.npz"

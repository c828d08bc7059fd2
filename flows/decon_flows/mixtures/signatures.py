"""Step 3: plan the signatures as an estimate, solve its chunks of genes, and publish it."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from decon_core.arrays import Arrays
from decon_core.mixtures import expression, signature_problem
from decon_core.mixtures.signatures import VARIABLES, VERSION
from decon_flows.execution.backlog import Stage, chunk_backlog, compute_missing
from decon_flows.execution.jobs import Outcome
from decon_flows.execution.monitor import Monitor
from decon_flows.mixtures.cell_types import Typed
from decon_flows.mixtures.options import MixtureOptions
from decon_flows.mixtures.proportions import Mixed
from decon_storage.inputs.content import content_of
from decon_storage.inputs.mixtures.options import SEQUENCED
from decon_storage.inputs.mixtures.reading import Inputs
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import Document, Store, digest
from decon_storage.store.layout import Layout, labels
from decon_storage.store.provenance import provenance
from decon_storage.store.runs import Run, plan_run

_CHUNK_SIZE = 2048
_CHUNK_VALUES = 2**23
_SMALL_MEASUREMENTS = 10_000_000  # are solved before worker processes could start
_MOST_EXPRESSION = 20_000_000  # genes × mixtures × types, unless asked for


@dataclass(frozen=True, eq=False)
class SignatureWork:
    """`shared` holds for all genes, and each array of `genes` has a row for each."""

    method: str
    layout: Layout
    shared: Arrays
    genes: Arrays

    @classmethod
    def of(cls, typed: Typed, mixed: Mixed, options: MixtureOptions) -> "SignatureWork":
        shared, values = signature_problem.prepare(
            mixed.data,
            mixed.proportions,
            mixed.solvability.solved,
            sequenced=options.units in SEQUENCED,
        )
        panel, genes, variables = mixed.panel, {"values": values}, dict(VARIABLES)
        names = {"gene": panel.genes, "type": typed.names}
        is_small = values.size * len(typed.names) <= _MOST_EXPRESSION
        if is_small if options.expression is None else options.expression:
            genes |= signature_problem.reference_levels(typed.reference, mixed.places)
            variables |= expression.VARIABLES
            names["mixture"] = panel.samples
        coordinates = {name: labels(name, each) for name, each in names.items()}
        return cls(options.signatures, Layout(variables, coordinates), shared, genes)

    def learn(self) -> Arrays:
        return signature_problem.learn(self.method, self.shared, self.genes["values"])

    def rows(self, rows: slice) -> Arrays:
        return {name: array[rows] for name, array in self.genes.items()}

    def solve(self) -> Arrays:
        return signature_problem.solve(self.learn(), self.genes)


def plan(
    store: Store,
    work: SignatureWork,
    inputs: Inputs,
    typed: Typed,
    summary: Document,
    options: MixtureOptions,
) -> Run:
    # Processors round differently, so no estimate enters the key, and averages only coarsely.
    reference = inputs.cells.panel.genes, np.nan_to_num(typed.reference.mean, nan=-1).astype("f4")
    given = content_of([inputs.mixtures and inputs.mixtures.panel, inputs.labels, typed.labels])
    chosen = summary["settings"], summary["groups"], list(work.layout.variables)
    key = f"{work.method}-{digest(VERSION, reference, given, chosen)}"
    attributes = {"method": work.method, "units": options.units, "settings": summary["settings"]}
    sizes = work.layout.sizes
    fitting = max(1, _CHUNK_VALUES // (sizes["type"] * sizes.get("mixture", 1)))
    chunk_size = options.chunk_size or min(_CHUNK_SIZE, fitting)
    attributes |= provenance(inputs.hashes)
    estimate = Estimate.create(store, key, work.layout, attributes, chunk_size)
    store.claim_arrays(estimate.learnt_key, work.learn)
    for chunk in estimate.chunks:
        store.claim_arrays(_values_key(estimate, chunk), partial(work.rows, estimate.rows(chunk)))
    return plan_run(store, "mixtures", {"": {work.method: key}}, summary)


def solve_chunk(estimate: Estimate, chunk: int) -> Outcome:
    if not estimate.is_recorded(chunk):  # an identical command may have got there first
        learnt = estimate.store.read_arrays(estimate.learnt_key)
        genes = estimate.store.read_arrays(_values_key(estimate, chunk))
        start = time.perf_counter()
        arrays = signature_problem.solve(learnt, genes)
        estimate.write_chunk(chunk, arrays, time.perf_counter() - start)
    return Outcome(estimate.size(chunk))


def compute(run: Run, options: MixtureOptions, monitor: Monitor) -> None:
    """Solve the missing chunks: in this process, unless they are many or a cluster was named."""
    few = _SMALL_MEASUREMENTS / len(run.summary["mixtures"])
    backlogs = [chunk_backlog(each, solve_chunk, few, monitor) for each in run.planned_estimates]
    compute_missing([Stage(backlogs)], options, monitor)


def _values_key(estimate: Estimate, chunk: int) -> str:
    rows = estimate.rows(chunk)
    return f"{estimate.folder}/values-{rows.start}-{rows.stop}.npz"

"""One tick of the service: look at the inputs, and run if their content is new."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from decon_core.errors import InputError
from decon_flows.execution.jobs import Superseded
from decon_flows.execution.monitor import Monitor
from decon_flows.fractions.pipeline import execute
from decon_flows.fractions.read import Request, read
from decon_flows.options import ServiceOptions
from decon_flows.service.config import load_options
from decon_flows.service.truncation import last_run, lost_genes, unended_tables
from decon_storage.files import Stamp, expand, stamps
from decon_storage.inputs.datafiles import file_within
from decon_storage.inputs.expression import MissingSamples
from decon_storage.inputs.options import PATH_OPTIONS
from decon_storage.store.folder import Store
from decon_storage.store.runs import Run, run_to_resume

_MOST_SECONDS_BETWEEN_LOOKS = 30.0
_BEING_WRITTEN = "an input is still being written."


def tick(config: str, monitor: Monitor, published: Callable[[Run], None]) -> str:
    """Bring the output up to date with the inputs, and say what happened."""
    while True:
        options = load_options(config)
        try:
            request = monitor.stage("read", partial(_complete_input, options))
        except MissingSamples as error:
            return f"Waiting: {error}"
        if isinstance(request, str):
            return f"Waiting: {request}"
        for note in request.experiment.notes:
            monitor.note(note)
        assert options.out is not None
        run = run_to_resume(Store(options.out), request.key)
        if run and run.is_complete and run.store.exists(run.report_key):
            return f"Nothing new since run {run.number}."
        try:
            run = execute(request, options, monitor, published, NewInput(config, options, request))
        except Superseded:
            monitor.note("Stopped mcmc, since the input changed. Its checkpoints are kept.")
        else:
            return f"Published run {run.number}."


def _stamps(options: ServiceOptions) -> dict[str, Stamp]:
    named = (getattr(options, name) for name in PATH_OPTIONS)
    patterns = [p for value in named if value for p in ([value] if type(value) is str else value)]
    return stamps(map(file_within, expand(patterns)))


def _complete_input(options: ServiceOptions) -> Request | str:
    """The inputs, or why one that matters seems to be still on its way."""
    assert options.out is not None
    before = _stamps(options)
    youngest = max((stamp.modified for stamp in before.values()), default=0.0)
    time.sleep(min(max(youngest + options.settle - time.time(), 0), options.settle))
    last = last_run(options.out)
    unended = dict(unended_tables(options.fractions, last))
    try:
        request = read(options)
    except InputError as error:
        if _stamps(options) != before:
            return _BEING_WRITTEN
        if reasons := [reason for name, reason in unended.items() if name in str(error)]:
            return reasons[0]
        raise
    after, used = _stamps(options), request.experiment.hashes
    if any(before.get(name) != after.get(name) for name in used):
        return _BEING_WRITTEN
    if last and last.plan["key"] == request.key:
        return request
    reasons = [reason for name, reason in unended.items() if name in used]
    return reasons[0] if reasons else lost_genes(request, last) or request


class NewInput:
    """Whether the inputs now make another valid run. Cheap enough to ask at any moment."""

    def __init__(self, config: str, options: ServiceOptions, request: Request) -> None:
        self.config, self.key = config, request.key
        self.pause = min(options.interval, _MOST_SECONDS_BETWEEN_LOOKS)
        self.looked = time.monotonic()
        self.seen: object = None

    def __call__(self) -> bool:
        if time.monotonic() - self.looked < self.pause:
            return False
        request: Request | str | None = None
        with suppress(InputError):  # the chains go on; the next tick reports the fault
            options = load_options(self.config)
            if (state := (options, _stamps(options))) != self.seen:
                self.seen = state
                request = _complete_input(options)
        self.looked = time.monotonic()
        return isinstance(request, Request) and request.key != self.key

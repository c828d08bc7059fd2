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
from decon_storage.files import Stamp, expand, stamps
from decon_storage.inputs.expression import MissingSamples
from decon_storage.inputs.options import PATH_OPTIONS
from decon_storage.store.folder import Store
from decon_storage.store.runs import Run, run_to_resume

_MOST_SECONDS_BETWEEN_LOOKS = 30.0


def tick(config: str, monitor: Monitor, published: Callable[[Run], None]) -> str:
    """Bring the output up to date with the inputs, and say what happened."""
    while True:
        options = load_options(config)
        try:
            request = monitor.stage("read", partial(_settled, options))
        except MissingSamples as error:
            return f"Waiting: {error}"
        if request is None:
            return "Waiting: an input is still being written."
        for note in request.experiment.notes:
            monitor.note(note)
        assert options.out is not None
        run = run_to_resume(Store(options.out), request.key)
        if run and run.is_complete and run.store.exists(run.report_key):
            return f"Nothing new since run {run.number}."
        try:
            run = execute(request, options, monitor, published, NewInput(config, options, request))
        except Superseded:
            monitor.note("New input supersedes the running chains. Their checkpoints are kept.")
        else:
            return f"Published run {run.number}."


def _stamps(options: ServiceOptions) -> dict[str, Stamp]:
    named = (getattr(options, name) for name in PATH_OPTIONS)
    patterns = [p for value in named if value for p in ([value] if type(value) is str else value)]
    return stamps(expand(patterns))


def _settled(options: ServiceOptions) -> Request | None:
    """The inputs, or None if one that matters changed within the last `settle` seconds."""
    before = _stamps(options)
    youngest = max((stamp.modified for stamp in before.values()), default=0.0)
    time.sleep(min(max(youngest + options.settle - time.time(), 0), options.settle))
    try:
        request = read(options)
    except InputError:
        if _stamps(options) != before:
            return None
        raise
    after = _stamps(options)
    used = request.experiment.hashes
    return request if all(before.get(name) == after.get(name) for name in used) else None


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
        request = None
        with suppress(InputError):  # the chains go on; the next tick reports the fault
            options = load_options(self.config)
            if (state := (options, _stamps(options))) != self.seen:
                self.seen = state
                request = _settled(options)
        self.looked = time.monotonic()
        return request is not None and request.key != self.key

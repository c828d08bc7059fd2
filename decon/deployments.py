"""The flows that are deployed. Their only parameter is the path of a `decon.toml`."""

from decon_flows.service.launch import configure_prefect

# ruff: noqa: E402
configure_prefect()  # before Prefect is imported

from collections.abc import Callable
from functools import partial

from prefect import State, flow
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed, Failed

import decon
from decon_core.errors import InputError, RunError
from decon_flows.execution.monitor import Monitor
from decon_flows.fractions.pipeline import execute
from decon_flows.fractions.read import read
from decon_flows.service.artifact import run_markdown
from decon_flows.service.config import load_options
from decon_flows.service.prefect_flow import PrefectMonitor
from decon_flows.service.watch import tick
from decon_storage.store.runs import Run


@flow(name="decon-watch", persist_result=False)
def watch(config: str) -> State:
    """Publish a new run if the content of the inputs has changed."""
    return _ended(partial(tick, config))


@flow(name="decon-run", persist_result=False)
def on_demand(config: str) -> State:
    """Run a configuration now, repairing any damaged chunk."""

    def steps(monitor: Monitor, published: Callable[[Run], None]) -> str:
        options = load_options(config)
        request = monitor.stage("read", partial(read, options))
        for note in request.experiment.notes:
            monitor.note(note)
        return f"Published run {execute(request, options, monitor, published).number}."

    return _ended(steps)


def _ended(steps: Callable[[Monitor, Callable[[Run], None]], str]) -> State:
    monitor = PrefectMonitor(Monitor())
    try:
        message = steps(monitor, lambda run: monitor.stage("report", partial(_announce, run)))
    except (InputError, RunError) as error:
        return Failed(message=str(error))
    return Completed(message=message)


def _announce(run: Run) -> None:
    create_markdown_artifact(run_markdown(run), description=f"Run {run.number}")
    decon.report(run.store.location, run=run.number, out=run.store.url(run.report_key))

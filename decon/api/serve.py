"""`decon.serve`: keep an output folder up to date with its inputs."""

import os

from decon.api.arguments import Location
from decon_core.errors import InputError
from decon_flows.execution.monitor import Monitor
from decon_flows.service.config import load_options
from decon_storage.files import is_url, shown


def serve(config: Location, *, monitor: Monitor | None = None) -> None:
    """Register a scheduled and an on-demand Prefect deployment, and serve them until stopped.

    A server is started on loopback if none is configured. The file is read again at each tick;
    only a change of name, schedule or port needs a restart.

    Parameters
    ----------
    config
        A `decon.toml` with the options of `run`, and `interval` or `cron`.
    monitor
        Told of notes and progress.
    """
    config = os.fspath(config)
    if shown(config) != config:
        raise InputError(f"{shown(config)}: give credentials in the environment, not in the URL.")
    options = load_options(config)

    from decon.deployments import on_demand, watch
    from decon_flows.service.serving import serve_flows

    location = config if is_url(config) else os.path.abspath(config)
    serve_flows(watch, on_demand, location, options, monitor or Monitor())

"""Run steps directly or inside a Prefect flow, importing Prefect only for the latter."""

import os
from collections.abc import Callable

from decon_flows.execution.monitor import Monitor, Result

# Prefect reads these as it is imported. A value that the user has set stands.
PREFECT_ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


def configure_prefect(**settings: str) -> None:
    for name, value in (PREFECT_ENVIRONMENT | settings).items():
        os.environ.setdefault(name, value)


def launch(
    name: str, steps: Callable[[Monitor], Result], monitor: Monitor, prefect: bool = False
) -> Result:
    """Call `steps`, as the flow `name` if asked to or if a Prefect server is configured."""
    if not (prefect or os.environ.get("PREFECT_API_URL")):
        return steps(monitor)
    configure_prefect(
        PREFECT_SERVER_EPHEMERAL_ENABLED="true",
        PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS="180",
        PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL",  # the monitor speaks for the run
    )
    from decon_flows.service.prefect_flow import as_flow

    return as_flow(name, steps, monitor)

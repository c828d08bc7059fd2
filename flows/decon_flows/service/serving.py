"""Register the two deployments of a configuration, and serve them."""

import asyncio
import logging
from contextlib import ExitStack, suppress
from typing import Any

from prefect import Flow
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments import run_deployment
from prefect.exceptions import TerminationSignal
from prefect.runner import Runner
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    get_current_settings,
    temporary_settings,
)
from prefect.types.entrypoint import EntrypointType

from decon_core.errors import InputError
from decon_flows.execution.monitor import Monitor
from decon_flows.options import ServiceOptions
from decon_flows.service.prefect_flow import check_server
from decon_flows.service.server import credentials_file, prefect_server

_MOST_SECONDS_BETWEEN_QUERIES = 5.0


def serve_flows(
    watch: Flow, on_demand: Flow, config: str, options: ServiceOptions, monitor: Monitor
) -> None:
    schedule = {"cron": options.cron} if options.cron else {"interval": options.interval}
    try:
        deployments = [
            # A tick that finds another running is dropped: the next one sees the same content.
            _deployment(watch, config, options, ConcurrencyLimitStrategy.CANCEL_NEW, **schedule),
            _deployment(on_demand, config, options, ConcurrencyLimitStrategy.ENQUEUE),
        ]
    except ValueError:
        raise InputError(f"{config}: cron is not a schedule such as '0 * * * *'.") from None
    with ExitStack() as stack:
        settings = get_current_settings()
        if not settings.api.url:
            url, auth = stack.enter_context(prefect_server(settings.home, options.port))
            stack.enter_context(
                temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: auth})
            )
            monitor.note(
                f"Prefect is at {url.removesuffix('/api')}. Its password, and the settings for "
                f"the prefect command, are in {credentials_file(settings.home)}"
            )
        check_server()
        logging.getLogger("prefect.runner.state_proposer").addFilter(_reword_dropped_tick)
        runner = Runner(query_seconds=min(options.interval, _MOST_SECONDS_BETWEEN_QUERIES))
        first, _ = (runner.add_deployment(deployment) for deployment in deployments)
        run_deployment(first, timeout=0)  # type: ignore[arg-type]
        monitor.note(f"Serving {' and '.join(each.full_name for each in deployments)}")
        with suppress(KeyboardInterrupt, TerminationSignal):
            asyncio.run(runner.start())


def _reword_dropped_tick(record: logging.LogRecord) -> bool:
    """Prefect words a tick that found another running as if it were a fault."""
    if record.getMessage().endswith("non-pending state 'CANCELLED'"):
        record.msg, record.args = "Skipped a check of the inputs: the last is still running.", ()
    return True


def _deployment(
    flow: Flow,
    config: str,
    options: ServiceOptions,
    collision: ConcurrencyLimitStrategy,
    **schedule: Any,
) -> Any:
    return flow.to_deployment(
        options.name,
        parameters={"config": config},
        concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=collision),
        entrypoint_type=EntrypointType.MODULE_PATH,
        **schedule,
    )

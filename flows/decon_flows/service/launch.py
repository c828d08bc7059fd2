"""Run steps directly or inside a Prefect flow, importing Prefect only for the latter."""

import os
import socket
from collections.abc import Callable
from pathlib import Path

from decon_flows.execution.monitor import Monitor, Result

# Prefect reads these as it is imported. A value that the user has set stands.
PREFECT_ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
_SHARED_DISKS = ("nfs", "lustre", "gpfs", "beegfs", "ceph", "cifs", "smb", "panfs", "afs", "weka")


def database_settings(home: Path) -> dict[str, str]:
    """On a shared disk, a database for this host alone: SQLite's locks do not span hosts."""
    import psutil

    if any(name.startswith("PREFECT_") and "_DATABASE_" in name for name in os.environ):
        return {}
    home = home.expanduser().resolve()
    disks = [d for d in psutil.disk_partitions(all=True) if home.is_relative_to(d.mountpoint)]
    innermost = sorted(disks, key=lambda disk: len(disk.mountpoint))[-1:]
    if not any(disk.fstype.removeprefix("fuse.").startswith(_SHARED_DISKS) for disk in innermost):
        return {}
    database = home / f"prefect-{socket.gethostname()}.db"
    return {"PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}"}


def configure_prefect(**settings: str) -> None:
    from urllib.request import getproxies

    for name, value in (PREFECT_ENVIRONMENT | settings).items():
        os.environ.setdefault(name, value)
    # Prefect's client would send even loopback requests, password included, through a proxy.
    if getproxies() and (exempt := getproxies().get("no", "")) != "*":
        hosts = dict.fromkeys([*filter(None, exempt.split(",")), *LOOPBACK_HOSTS])
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(hosts)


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
        **database_settings(Path(os.environ.get("PREFECT_HOME", "~/.prefect"))),
    )
    from decon_flows.service.prefect_flow import as_flow

    return as_flow(name, steps, monitor)

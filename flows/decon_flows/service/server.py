"""A Prefect server of our own, on loopback and behind a password."""

import os
import secrets
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from decon_core.errors import RunError
from decon_flows.service.launch import database_settings

_LOOPBACK = "127.0.0.1"
_START_SECONDS = 180
_AUTH = "PREFECT_API_AUTH_STRING"


def credentials_file(home: Path) -> Path:
    return home / "decon-server.env"


@contextmanager
def prefect_server(home: Path, port: int) -> Iterator[tuple[str, str]]:
    """Run a server for as long as the block lasts, giving its API URL and `user:password`."""
    if _answers(port):
        raise RunError(
            f"Port {port} is taken. Set PREFECT_API_URL to use a server that is running there, "
            "or choose another port."
        )
    home.mkdir(parents=True, exist_ok=True)
    url = f"http://{_LOOPBACK}:{port}/api"
    auth = _stored_credentials(home, url)
    settings = {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": url,
        "PREFECT_SERVER_API_AUTH_STRING": auth,
        _AUTH: auth,
        # Leases kept in memory are lost in a restart, which crashes the runs that hold them.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": (
            "prefect.server.concurrency.lease_storage.filesystem"
        ),
    }
    command = [sys.executable, "-m", "prefect", "server", "start", "--analytics-off"]
    log = home / "decon-server.log"
    with log.open("ab") as output:
        server = subprocess.Popen(
            [*command, "--host", _LOOPBACK, "--port", str(port)],
            env=os.environ | database_settings(home) | settings,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,  # it must outlast Ctrl-C, to hear how the runs ended
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RunError(f"The Prefect server did not start. See {log}.")
            time.sleep(0.2)
        yield url, auth
    finally:
        server.terminate()
        server.wait()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_LOOPBACK, port)) == 0


def _stored_credentials(home: Path, url: str) -> str:
    """Keep one password across restarts, in a file that only this user can read or source."""
    path = credentials_file(home)
    words = shlex.split(path.read_text()) if path.exists() else []
    stored = dict(word.split("=", 1) for word in words if "=" in word)
    auth = (
        os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
        or stored.get(_AUTH)
        or f"decon:{secrets.token_urlsafe(24)}"
    )
    path.touch(mode=0o600)
    unproxied = f'no_proxy="{_LOOPBACK},${{no_proxy:-${{NO_PROXY:-localhost}}}}"'
    path.write_text(
        f"export PREFECT_API_URL={url}\nexport {_AUTH}={shlex.quote(auth)} {unproxied}\n"
    )
    return auth

"""By default nothing listens outside loopback, and nothing reaches out or to a proxy."""

import os
import shlex
import socket
import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest

from tests.support.lab import Lab, eventually, family
from tests.support.servers import Prefect, free_port

pytestmark = pytest.mark.services

# Loaded by every Python process of the product. It stops and logs any use of another address.
GUARD = """
import os, sys

sys.modules["uvloop"] = None  # its sockets would pass the hook by

def guard(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else "localhost"
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost", b"127.0.0.1"):
        with open(os.path.join(os.path.dirname(__file__), "outside.txt"), "a") as log:
            print(event, host, file=log)
        raise OSError("outside loopback")

sys.addaudithook(guard)
"""


@pytest.fixture
def guarded(tmp_path):
    (tmp_path / "guard").mkdir()
    (tmp_path / "guard" / "sitecustomize.py").write_text(GUARD)
    log = tmp_path / "guard" / "outside.txt"
    log.touch()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.setblocking(False)
        yield {
            "PYTHONPATH": os.pathsep.join([str(log.parent), os.environ.get("PYTHONPATH", "")]),
            "PREFECT_HOME": str(tmp_path / "home"),
            "http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}",
            "no_proxy": "",
            "NO_PROXY": "",
        }
        with pytest.raises(BlockingIOError):  # nothing has called the proxy
            proxy.accept()
    assert log.read_text() == ""


def listening(process):
    hosts = set()
    for member in family(process):
        with suppress(psutil.Error):
            hosts |= {c.laddr.ip for c in member.net_connections() if c.status == "LISTEN"}
    return hosts


@pytest.mark.parametrize("flags", [["--workers", 1], ["--workers", 2, "--prefect"]])
def test_a_run(lab, start, guarded, flags, monkeypatch):
    monkeypatch.delenv("DO_NOT_TRACK")
    driver = start("decon", "run", "--config", lab.config(), *flags, env=guarded)
    hosts = set()
    eventually(lambda: hosts.update(listening(driver)) or driver.poll() is not None, pause=0.05)
    assert driver.returncode == 0
    assert hosts == {"127.0.0.1"}


def test_the_service_with_its_own_server(tmp_path, start, guarded, monkeypatch):
    monkeypatch.delenv("DO_NOT_TRACK")
    lab = Lab.make(tmp_path)
    config = lab.config(port=free_port(), settle=0, interval=4)
    service = start("decon", "serve", "--config", config, env=guarded)
    eventually(lambda: "Serving" in service.output())
    credentials = tmp_path / "home" / "decon-server.env"
    assert credentials.stat().st_mode & 0o077 == 0
    url, auth = (word.split("=")[1] for word in shlex.split(credentials.read_text())[1::2])
    assert httpx.post(f"{url}/flow_runs/filter", trust_env=False).status_code == 401
    Prefect(url, auth).ended_with("decon", "Published run 1")
    Prefect(url, auth).ended_with("decon", "Nothing new")
    sourced = ["bash", "-c", f"source {credentials} && prefect deployment ls"]
    assert subprocess.run(sourced, env=os.environ | guarded, timeout=120).returncode == 0
    assert "Aborted submission" not in service.output()
    assert listening(service) == {"127.0.0.1"}
    assert auth.partition(":")[2] not in service.output()

    members = family(service)
    service.terminate()
    assert service.wait(90) == 0
    assert not psutil.wait_procs(members[1:], timeout=30)[1]

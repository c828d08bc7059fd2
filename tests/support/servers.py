"""Processes that a test starts, and a plain client for the Prefect API."""

import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from tests.support.lab import eventually, family

PASSWORD = "only-for-tests-7f3a"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def running(words, folder, env=None):
    """The process gains `output()`, which is printed if the test fails."""
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".log", delete=False) as log:
        process = subprocess.Popen(
            list(map(str, words)),
            cwd=folder,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    process.output = Path(log.name).read_text
    try:
        yield process
    finally:
        members = family(process) if process.poll() is None else []
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        kill(members)
        process.wait()
        print(f"--- {words[:2]}\n{process.output()[-6000:]}")


@dataclass
class Prefect:
    url: str
    auth: str

    @property
    def environment(self):
        return {"PREFECT_API_URL": self.url, "PREFECT_API_AUTH_STRING": self.auth}

    def post(self, path, **body):
        auth = tuple(self.auth.split(":"))
        reply = httpx.post(f"{self.url}/{path}", json=body, auth=auth, trust_env=False, timeout=60)
        return reply.raise_for_status().json()

    def runs(self, deployment):
        """A deployment's runs that have started, oldest first."""
        return self.post(
            "flow_runs/filter",
            deployments={"name": {"any_": [deployment]}},
            flow_runs={"start_time": {"is_null_": False}},
            sort="START_TIME_ASC",
        )

    def ended_with(self, deployment, text):
        """Wait for a run whose last message holds `text`."""

        def found():
            runs = self.runs(deployment)
            return [run for run in runs if text in (run["state"]["message"] or "")]

        return eventually(found, seconds=300, pause=1)[0]

    def of_run(self, kind, run):
        return self.post(f"{kind}/filter", flow_runs={"id": {"any_": [run["id"]]}})

    def cli(self, *words, **env):
        environment = os.environ | self.environment | env
        done = subprocess.run(["prefect", *map(str, words)], env=environment, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr

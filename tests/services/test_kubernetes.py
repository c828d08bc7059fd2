"""What can be checked of the manifests with no Kubernetes: their secrets, and their commands."""

from pathlib import Path

import pytest
import yaml

import decon
from tests.support.lab import assert_same_result, command, eventually
from tests.support.servers import answers, free_port

MANIFESTS = Path(__file__).parents[2] / "deploy" / "kubernetes"


def containers(name):
    documents = yaml.safe_load_all((MANIFESTS / name).read_text())
    pods = (each["spec"]["template"]["spec"] for each in documents if each["kind"] == "Deployment")
    return [container for pod in pods for container in pod["containers"]]


def test_jobs_take_the_prefect_password_from_a_secret():
    (worker,) = containers("worker.yaml")
    settings = {each["name"]: each["value"] for each in worker["env"]}
    prefix = "PREFECT_INTEGRATIONS_KUBERNETES_WORKER_API_AUTH_STRING_SECRET"
    assert {"secretRef": {"name": settings[f"{prefix}_NAME"]}} in worker["envFrom"]
    assert settings[f"{prefix}_KEY"] == "PREFECT_API_AUTH_STRING"


@pytest.mark.services
def test_the_pods_commands_make_a_cluster(lab, start):
    scheduler, worker = containers("dask.yaml")
    assert worker["envFrom"] == [{"secretRef": {"name": "decon-storage"}}]
    port = free_port()
    here = {"decon-dask": "127.0.0.1", "8786": str(port), "8787": "0"}
    for container in (scheduler, worker):
        line = " ".join(container["command"])
        for there, local in here.items():
            line = line.replace(there, local)
        start(*line.split(), "--host", "127.0.0.1")
    eventually(lambda: answers(port))
    done = command("run", "--config", lab.config(scheduler=f"tcp://127.0.0.1:{port}"))
    assert done.returncode == 0, done.stderr
    assert_same_result(decon.open_result(lab.out), lab.expected())

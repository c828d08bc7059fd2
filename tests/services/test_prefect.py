import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

import decon
from tests.support.lab import Lab, assert_same_result, command, eventually, family
from tests.support.servers import PASSWORD

pytestmark = pytest.mark.services

DEPLOY = Path(__file__).parents[2] / "deploy"


def test_the_schedule_publishes_only_new_content(prefect_server, lab, start):
    server = prefect_server
    lab.save(samples=7)
    config = lab.config(name="decon.toml", interval=15, settle=1)
    service = start("decon", "serve", "--config", config, env=server.environment)
    first = server.ended_with("decon", "Published run 1")

    def stages():
        return {task["name"].rpartition("-")[0] for task in server.of_run("task_runs", first)}

    eventually(lambda: {"read", "plan", "work: ep", "aggregate"} <= stages())
    artifacts = [artifact["data"] for artifact in server.of_run("artifacts", first)]
    assert 100 in artifacts
    assert any("[Dask dashboard](http://127.0.0.1:" in str(data) for data in artifacts)

    idle = server.ended_with("decon", "Nothing new since run 1")
    assert server.of_run("artifacts", idle) == []  # no dashboard, so no cluster

    lab.save()
    second = server.ended_with("decon", "Published run 2")
    (summary,) = [
        a["data"] for a in server.of_run("artifacts", second) if a["description"] == "Run 2"
    ]
    assert "Quality check" in summary
    assert "changed most since run 1" in summary
    assert_same_result(decon.open_result(lab.out), lab.expected())
    assert decon.open_result(lab.out, run=1).sizes["sample"] == 7
    assert (lab.out / "reports" / "000002" / "index.html").exists()

    lab.fractions.iloc[3, 2] = -1
    lab.save()
    assert server.ended_with("decon", "fractions.csv")["state"]["type"] == "FAILED"
    assert decon.open_result(lab.out).attrs["run"] == 2

    # A tick that found another running was dropped unrun, though Prefect gives it times.
    ended = [run for run in server.runs("decon") if run["end_time"] and run["run_count"]]
    assert len(ended) >= 4
    assert all(early["end_time"] <= late["start_time"] for early, late in pairwise(ended))
    assert PASSWORD not in service.output()


def test_a_run_on_demand_can_be_cancelled(prefect_server, tmp_path, start):
    server = prefect_server
    lab = Lab.make(tmp_path / "served")
    config = lab.config(method=["pinv"], cron="0 0 1 1 *", settle=0)
    config.write_text(config.read_text() + 'name = "asked"\n')
    service = start("decon", "serve", "--config", config, env=server.environment)
    server.ended_with("asked", "Published run 1")

    other = Lab.make(tmp_path / "other", genes=4)
    endless = other.config(method=["mcmc"], target_ess=10**9, max_draws=10**9, workers=1)
    server.cli("deployment", "run", "decon-run/asked", "--param", f"config={endless}")
    eventually(lambda: list(other.out.glob("checkpoints/*/*")), seconds=300)
    busy = len(family(service))
    server.cli("flow-run", "cancel", server.runs("asked")[-1]["id"])
    eventually(lambda: server.runs("asked")[-1]["state"]["type"] == "CANCELLED", pause=1)
    eventually(lambda: len(family(service)) <= busy - 2)  # the flow and its worker
    assert list(other.out.glob("checkpoints/*/*"))


def test_prefect_yaml_runs_on_a_process_worker(prefect_server, lab, start):
    server = prefect_server
    environment = os.environ | server.environment
    subprocess.run(
        [sys.executable, DEPLOY / "create_work_pool.py", "lab"], env=environment, check=True
    )
    server.cli(
        *("--no-prompt", "deploy", "--prefect-file", DEPLOY / "prefect.yaml", "--all"),
        DECON_CONFIG=str(lab.config(settle=0)),
        DECON_WORK_POOL="lab",
    )
    start("prefect", "worker", "start", "--pool", "lab", env=server.environment)
    server.cli("deployment", "run", "decon-run/pool")
    server.ended_with("pool", "Published run 1")
    assert_same_result(decon.open_result(lab.out), lab.expected())


def test_run_uses_a_configured_server(prefect_server, lab):
    environment = os.environ | prefect_server.environment
    wrong = environment | {"PREFECT_API_AUTH_STRING": "lab:wrong"}
    refused = command("run", "--config", lab.config(), env=wrong)
    assert (refused.returncode, len(refused.stderr.splitlines())) == (1, 1)
    assert "PREFECT_API_AUTH_STRING" in refused.stderr

    done = command("run", "--config", lab.config(), env=environment)
    assert done.returncode == 0, done.stderr
    direct = {"deployment_id": {"is_null_": True}}
    (run,) = prefect_server.post("flow_runs/filter", flow_runs=direct)
    assert run["state"]["type"] == "COMPLETED"

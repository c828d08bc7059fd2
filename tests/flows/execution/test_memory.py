"""Short of memory, a run finishes or says why."""

import dask
import pytest
from distributed import LocalCluster

import decon
from decon_flows.execution import stalls
from decon_flows.execution.clusters import connected
from decon_flows.execution.monitor import Monitor
from decon_flows.options import ClusterOptions
from tests.support.lab import assert_same_result, eventually

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}


def test_the_default_cluster_fits_the_memory(monkeypatch):
    monkeypatch.setattr("dask.system.CPU_COUNT", 64)
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 2 << 30)
    with connected(ClusterOptions(), Monitor()) as workers:
        assert len(workers.client.nthreads()) == 1


def test_a_local_worker_near_its_limit_does_not_pause(lab):
    with dask.config.set({"distributed.worker.memory.terminate": False}):
        lab.run(workers=1, cluster_options={"memory_limit": "50MiB"})
    assert_same_result(decon.open_result(lab.out), lab.expected())


def test_paused_workers_of_a_running_scheduler_end_the_run(lab, monkeypatch):
    monkeypatch.setattr(stalls, "LOOK_SECONDS", 0.1)
    with (
        LocalCluster(n_workers=1, processes=False, memory_limit="10MiB", **LOOPBACK) as cluster,
        pytest.raises(decon.RunError, match="short of memory"),
    ):
        eventually(lambda: cluster.workers[0].status.name == "paused")
        lab.run(scheduler=cluster.scheduler_address)


@pytest.mark.services
def test_workers_that_are_killed_for_their_memory_end_the_run(lab):
    with pytest.raises(decon.RunError, match="more memory"):
        lab.run(workers=1, cluster_options={"memory_limit": "150MiB"})

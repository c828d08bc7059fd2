import time

from distributed import Client, LocalCluster

from decon_flows.execution.jobs import Job, Outcome, Workers, run_jobs
from decon_flows.execution.monitor import Monitor


def test_workers_are_replaced_when_one_dies_with_outcomes_not_yet_fetched():
    options = {"processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, protocol="tcp://", **options) as cluster,
        Client(cluster) as client,
    ):
        seen = []

        class KillsTheWorker(Monitor):
            def progress(self, label, done, total):
                seen.append(done)
                if done == 1:
                    time.sleep(0.5)  # the other jobs finish
                    cluster.sync(cluster.workers[0].close)
                    while cluster.scheduler.workers:
                        time.sleep(0.05)

        def tend(tasks):
            if seen.count(1) and seen.count("tended") < 2:
                seen.append("tended")  # as on Slurm, the loss is not noticed at once
            if seen.count("tended") == 2:
                cluster.scale(2)

        jobs = [Job("ep", str(part), 1, Outcome, (1,)) for part in range(3)]
        run_jobs(Workers(client, tend), jobs, {"ep": 3}, KillsTheWorker())
    assert seen[-1] == 3

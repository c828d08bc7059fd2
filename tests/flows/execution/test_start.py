"""Workers start while a run is planned, and only if it will need them."""

import psutil
import pytest

import decon
from decon_flows.execution import clusters
from decon_flows.execution.monitor import Monitor
from decon_flows.fractions import pipeline
from tests.support.lab import assert_same_result, eventually


def worker_processes():
    children = psutil.Process().children(recursive=True)
    alive = (each for each in children if each.status() != psutil.STATUS_ZOMBIE)
    return {each.pid for each in alive if "spawn_main" in " ".join(each.cmdline())}


@pytest.fixture(autouse=True)
def every_run_is_large(monkeypatch):
    monkeypatch.setattr(pipeline, "_FEW_VALUES", 1)


class AwaitsAWorker(Monitor):
    def __init__(self, error=None):
        self.before, self.error = worker_processes(), error

    def stage(self, name, step):
        if name == "plan":
            eventually(lambda: worker_processes() - self.before, seconds=60)
            if self.error:
                raise self.error
        return step()


def test_the_plan_is_made_while_workers_start_and_a_repeat_starts_none(lab, monkeypatch):
    lab.run(workers=1, monitor=AwaitsAWorker())
    assert_same_result(decon.open_result(lab.out), lab.expected())
    monkeypatch.delattr(clusters, "_started")
    assert lab.run(workers=1).number == 1


@pytest.mark.parametrize("error", [OSError("the disk is full"), KeyboardInterrupt()], ids=repr)
def test_a_failed_plan_leaves_no_worker_behind(lab, error):
    monitor = AwaitsAWorker(error)
    with pytest.raises(type(error)):
        lab.run(workers=1, monitor=monitor)
    assert worker_processes() <= monitor.before

import socket
import subprocess
import sys
import time

import pytest

import decon
from decon_flows.execution.monitor import Monitor
from decon_storage.store.folder import Store
from tests.support.lab import Lab, flip_bit


@pytest.fixture
def lab(tmp_path):
    """Three runs, of one method each."""
    lab = Lab.make(tmp_path, genes=8)
    for method in ("pinv", "constrained", "ep"):
        lab.run(method=[method])
    return lab


def stored_methods(lab):
    return {path.name.partition("-")[0] for path in lab.out.glob("estimates/*")}


@pytest.mark.parametrize(
    "pattern", ["runs/000001/plan.json", "runs/000001/manifest*", "work/pinv-*/plan.json"]
)
def test_a_damaged_run_blocks_no_removal(lab, pattern):
    flip_bit(next(lab.out.glob(pattern)))
    assert decon.remove(lab.out, run=2) == []
    assert stored_methods(lab) == {"pinv", "ep"}
    decon.remove(lab.out, run=1)
    assert stored_methods(lab) == {"ep"}
    assert decon.verify(lab.out) == []


def test_what_an_unreadable_run_may_need_is_kept_until_it_goes(lab):
    for path in lab.out.glob("runs/000001/*"):
        flip_bit(path)
    assert decon.remove(lab.out, run=2) == [1]
    assert stored_methods(lab) == {"pinv", "constrained", "ep"}
    (lab.out / "work" / "notes.txt").write_text("mine")
    decon.remove(lab.out, run=1)
    assert stored_methods(lab) == {"ep"}
    assert (lab.out / "work" / "notes.txt").exists()


def test_a_run_that_is_being_written_is_not_removed(lab):
    class Remover(Monitor):
        def progress(self, label, done, total):
            if not done:
                with pytest.raises(decon.InputError, match="Run 4 is being written"):
                    decon.remove(lab.out, run=4)
                decon.remove(lab.out, run=1)

    lab.run(offset=0.01, monitor=Remover())
    assert [run.number for run in decon.status(lab.out).runs] == [2, 3, 4]
    assert decon.verify(lab.out) == []


def test_a_killed_writer_blocks_nothing_for_long(lab):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass

    def lease(host, age):
        writer = {"host": host, "process": ended.pid, "run": 1, "time": time.time() - age}
        Store(lab.out).write_document(f"work/writers/{host}.json", writer)

    lease(socket.gethostname(), 0)
    lease("another-node", 0)
    with pytest.raises(decon.InputError, match="on another-node"):
        decon.remove(lab.out, run=1)
    lease("another-node", 200)
    decon.remove(lab.out, run=1)

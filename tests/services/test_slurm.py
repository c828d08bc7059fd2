import subprocess
import time
from pathlib import Path

import pytest

import decon
from tests.support.lab import Lab, assert_same_result, command, eventually

pytestmark = pytest.mark.services

SCRIPTS = Path(__file__).parents[2] / "deploy" / "slurm"


def jobs(name="decon"):
    listing = ["squeue", "--noheader", "--format=%i", f"--name={name}"]
    return subprocess.check_output(listing, text=True).split()


def on_slurm(lab, workers=1, **changes):
    keywords = {
        "scheduler_options": {"host": "127.0.0.1"},
        "worker_extra_args": ["--host", "127.0.0.1"],
        "shared_temp_directory": str(lab.folder / "keys"),
    }
    keywords |= changes.pop("cluster_options", {})
    return lab.config(cluster="slurm", workers=workers, cluster_options=keywords, **changes)


def test_a_run_survives_a_cancelled_job(slurm, tmp_path):
    lab = Lab.make(tmp_path, genes=1500)
    submit = ["sbatch", "--wait", SCRIPTS / "run.sbatch", on_slurm(lab, chunk_size=4)]
    with subprocess.Popen(submit, cwd=tmp_path) as driver:
        eventually(lab.records)
        (job,) = jobs()
        script = subprocess.check_output(["scontrol", "write", "batch_script", job, "-"], text=True)
        subprocess.run(["scancel", job], check=True)
        assert len(lab.records()) < 375
        assert driver.wait(400) == 0, next(tmp_path.glob("slurm-*.out")).read_text()
    assert "tls://" in script
    assert len(list(tmp_path.glob("keys/slurm-logs/*.err"))) > 1
    assert_same_result(decon.open_result(lab.out), lab.expected())
    eventually(lambda: not jobs())


def test_chains_outlive_walltimes_and_stopping_releases_the_jobs(slurm, tmp_path, start):
    lab = Lab.make(tmp_path, genes=2)
    endless = {"method": ["mcmc"], "target_ess": 10**9, "max_draws": 10**9}
    config = on_slurm(lab, cluster_options={"walltime": "00:00:40"}, **endless)
    driver = start("decon", "run", "--config", config)
    first = eventually(jobs)
    eventually(lambda: (now := jobs()) and now != first and not set(now) & set(first))

    def checkpoints():
        return set(lab.out.glob("checkpoints/**/*.npz"))

    earlier = checkpoints()
    eventually(lambda: checkpoints() - earlier)
    driver.terminate()
    assert driver.wait(60) == 1
    eventually(lambda: not jobs(), seconds=60)
    assert checkpoints()


def test_slurm_accepts_the_service_script(slurm):
    submit = ["sbatch", "--test-only", SCRIPTS / "serve.sbatch", "decon.toml"]
    assert subprocess.run(submit).returncode == 0


def test_jobs_of_several_cores_wait_in_the_queue_once(slurm, tmp_path):
    lab = Lab.make(tmp_path)
    delayed = {"cores": 2, "job_extra_directives": ["--begin=now+15"]}
    done = command("run", "--config", on_slurm(lab, workers=3, cluster_options=delayed))
    assert done.returncode == 0, done.stderr
    assert "waiting in the queue (BeginTime)" in done.stderr
    assert len(list(tmp_path.glob("keys/slurm-logs/*.err"))) == 1
    assert_same_result(decon.open_result(lab.out), lab.expected())
    eventually(lambda: not jobs())


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"queue": "absent"}, "invalid partition specified: absent"),
        ({"walltime": "30-00:00:00"}, "PartitionTimeLimit"),
        ({"python": "/bin/false"}, "keys/slurm-logs"),
        ({"job_script_prologue": ["sleep 600"], "death_timeout": 2}, "keys/slurm-logs"),
    ],
    ids=["refused", "never started", "dies", "hangs"],
)
def test_jobs_that_cannot_work_end_the_run_with_the_reason(slurm, tmp_path, keywords, reason):
    lab, began = Lab.make(tmp_path), time.monotonic()
    done = command("run", "--config", on_slurm(lab, cluster_options=keywords))
    assert time.monotonic() - began < 60
    assert done.returncode == 1
    assert reason in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    eventually(lambda: not jobs())

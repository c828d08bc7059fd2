"""Whatever happens to a run, it ends in the uninterrupted result or in a clear error."""

import os
import subprocess
import time

import numpy as np
import psutil
import pytest

import decon
from tests.support.lab import Lab, assert_same_result, command, eventually, family, flip_bit
from tests.support.servers import answers, free_port, kill

pytestmark = pytest.mark.services


def assert_whole_or_absent(out, expected):
    try:
        result = decon.open_result(out)
    except decon.InputError as error:
        assert "no finished run" in str(error) or "holds no results" in str(error)
    else:
        assert_same_result(result, expected)


def assert_clear_end(process):
    status = process.wait(300)
    assert status in (0, 1)
    if status:
        assert process.output().splitlines()[-1].startswith("decon: "), process.output()


def start_cluster(start):
    port = free_port()
    listen = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
    scheduler = start("dask", "scheduler", "--port", port, *listen)
    eventually(lambda: answers(port))
    address = f"tcp://127.0.0.1:{port}"
    worker = start("dask", "worker", address, "--nthreads", 1, "--no-nanny", *listen)
    return address, scheduler, worker


@pytest.mark.parametrize("moments", [6, pytest.param(50, marks=pytest.mark.slow)])
def test_kills_at_random_moments(tmp_path, start, moments):
    rng = np.random.default_rng(moments)
    lab = Lab.make(tmp_path, genes=400)
    expected = lab.expected()
    for moment in range(moments):
        victim = ("driver", "worker", "scheduler")[moment % 3]
        out = tmp_path / f"out{moment}"
        config = lab.config(out=str(out), chunk_size=4)
        where = ["--workers", 2]
        if victim == "scheduler":
            address, scheduler, worker = start_cluster(start)
            where = ["--scheduler", address]
        driver = start("decon", "run", "--config", config, *where)

        # Moments are counted in files written, so that they span planning to publishing.
        files = rng.integers(1, 60) if victim == "driver" and moment % 2 else rng.integers(60, 1050)

        def due(out=out, files=files, driver=driver):
            written = sum(len(names) for _, _, names in os.walk(out))
            return written >= files or driver.poll() is not None

        eventually(due, pause=0.01)
        time.sleep(rng.uniform(0, 0.02))
        if victim == "driver":
            members = family(driver)
            driver.kill()
            eventually(lambda members=members: not any(map(is_alive, members)))
        elif victim == "scheduler":
            scheduler.kill()
            assert_clear_end(driver)
            worker.kill()
        else:
            kill([p for p in family(driver) if "spawn_main" in " ".join(p.cmdline())][:1])
            assert driver.wait(300) == 0, driver.output()
        assert_whole_or_absent(out, expected)

        kept = {path: path.read_bytes() for path in out.glob("work/*/records/*.json")}
        assert decon.run(config=config).number == 1
        assert all(path.read_bytes() == record for path, record in kept.items())
        assert_same_result(decon.open_result(out), expected)
        assert decon.verify(out) == []


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_full_disk(lab):
    def mount(options):
        return subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", lab.out]).returncode

    lab.out.mkdir()
    if mount("size=400k"):
        pytest.skip("a small file system cannot be mounted")
    try:
        done = command("run", "--config", lab.config())
        assert done.returncode == 1
        assert "No space left" in done.stderr.splitlines()[-1]
        assert "Traceback" not in done.stderr
        assert_whole_or_absent(lab.out, None)
        mount("remount,size=20m")
        assert command("run", "--config", lab.config()).returncode == 0
        assert_same_result(decon.open_result(lab.out), lab.expected())
    finally:
        subprocess.run(["umount", "--lazy", lab.out])


def test_any_flipped_bit_or_lost_chunk_is_found_and_repaired(lab):
    rng = np.random.default_rng(0)
    lab.run()
    expected = lab.expected()
    for trial in range(10):
        chunks = sorted(path for path in lab.out.glob("estimates/*/*/c/**/*") if path.is_file())
        chunk = rng.choice(chunks)
        chunk.unlink() if trial % 2 else flip_bit(chunk, rng.random())
        assert decon.verify(lab.out) == [str(chunk.relative_to(lab.out))]
        with pytest.raises(decon.RunError, match="damaged"):
            decon.open_result(lab.out).load()
        lab.run()
        assert_same_result(decon.open_result(lab.out), expected)


@pytest.mark.parametrize("second", [[], ["--chunk-size", 3], ["--offset", 0.01]])
def test_two_commands_at_once(tmp_path, start, second):
    lab = Lab.make(tmp_path, genes=300)
    config = lab.config()
    drivers = [start("decon", "run", "--config", config, *flags) for flags in ([], second)]
    expected = {offset: lab.expected(offset=offset) for offset in (1e-3, 0.01)}

    def check(run):
        result = decon.open_result(lab.out, run)
        assert_same_result(result, expected[result.attrs["settings"]["ep"]["offset"]])

    while any(driver.poll() is None for driver in drivers):
        if list(lab.out.glob("latest/??????")):
            check("latest")
        time.sleep(0.2)
    assert [driver.returncode for driver in drivers] == [0, 0]
    runs = decon.status(lab.out).runs
    assert len(runs) == 1 + ("--offset" in second)
    assert runs[-1].is_latest
    for run in runs:
        check(run.number)

import os
import subprocess
import sys

import pytest

import decon
from tests.support.lab import assert_same_result, command
from tests.support.servers import PASSWORD

pytestmark = pytest.mark.services


def test_inputs_and_results_on_s3(s3, lab, tmp_path):
    filesystem, settings = s3
    environment = os.environ | settings
    lab.fractions = lab.fractions.iloc[:12]
    lab.save()
    methods = ["ep", "mcmc"]
    lab.config(
        fractions=["frac*.csv"], sort_matrix="sort.csv", out="out", method=methods, workers=2
    )
    for name in ("fractions.csv", "sort.csv", "decon.toml"):
        filesystem.put(str(lab.folder / name), f"lab/a/{name}")

    def succeed(*arguments):
        done = command(*arguments, env=environment)
        assert done.returncode == 0, done.stderr
        assert PASSWORD not in done.stdout + done.stderr
        return done.stdout

    succeed("run", "--config", "s3://lab/a/decon.toml")
    (chunk,) = filesystem.glob("lab/a/out/estimates/ep-*/cell_mean/c/1/0")
    filesystem.rm(chunk)
    assert "cell_mean/c/1/0" in command("verify", "s3://lab/a/out", env=environment).stdout
    succeed("run", "--config", "s3://lab/a/decon.toml")
    succeed("verify", "s3://lab/a/out")
    assert "12 of 12" in succeed("status", "s3://lab/a/out")
    succeed("report", "s3://lab/a/out", "--out", "s3://lab/a/report/index.html")
    assert filesystem.exists("lab/a/report/index.html")

    script = "import decon; print(float(decon.open_result('s3://lab/a/out').cell_mean[0].sum()))"
    total = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert float(total) == pytest.approx(float(lab.expected().cell_mean.sum()))

    filesystem.get("lab/a/out", str(tmp_path / "copy"), recursive=True)
    assert_same_result(decon.open_result(tmp_path / "copy"), lab.expected(methods))
    files = (path for path in (tmp_path / "copy").rglob("*") if path.is_file())
    assert not any(PASSWORD.encode() in path.read_bytes() for path in files)


def test_the_first_claim_wins_on_s3(s3):
    script = (
        "from decon_storage.store.folder import Store; store = Store.create('s3://lab/claims');"
        "store.write('a', b'1', replace=False); store.write('a', b'2', replace=False);"
        "print(store.read('a'))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | s3[1]) == b"b'1'\n"
    )


def test_wrong_credentials_are_reported_without_being_shown(s3, lab):
    environment = os.environ | s3[1] | {"AWS_SECRET_ACCESS_KEY": "mistyped-secret"}
    done = command("run", "--config", lab.config(out="s3://lab/b"), env=environment)
    assert done.returncode == 2
    assert "s3://lab/b" in done.stderr
    assert "mistyped-secret" not in done.stderr

import subprocess
import sys
from pathlib import Path

import pytest

import decon
from decon_flows.execution.slurm import slurm_keywords, walltime_seconds
from decon_flows.service.config import load_options
from tests.support.lab import Lab, command


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('sort-matrix = "a"', "Did you mean 'sort_matrix'"),
        ('metods = "ep"', "Did you mean 'method'"),
        ("workers = 0", "workers: .*greater than or equal to 1"),
        ("out = results", "line 1"),
        ('out = "a"\ncluster = "nothing.Such"', "cannot be loaded"),
        ('out = "a"\nworkers = 2\nscheduler = "b"', "its own workers"),
        ("", "--out"),
    ],
)
def test_a_bad_config_names_its_fault(tmp_path, text, message):
    (tmp_path / "decon.toml").write_text(text)
    with pytest.raises(decon.InputError, match=message):
        load_options(tmp_path / "decon.toml")


def test_paths_are_beside_the_config_and_flags_win(tmp_path):
    text = '\ufefffractions = "*.tsv"\r\nout = "o"\r\natlas = "s3://b/a"\r\nseed = 1\r\n'
    (tmp_path / "decon.toml").write_text(text)
    options = load_options(tmp_path / "decon.toml", {"seed": 2})
    assert options.fractions == (f"{tmp_path}/*.tsv",)
    assert (options.out, options.atlas, options.seed) == (f"{tmp_path}/o", "s3://b/a", 2)


def test_the_example_config_is_valid():
    assert load_options(Path(__file__).parents[2] / "deploy" / "decon.toml").units == "counts"


@pytest.mark.parametrize(
    ("walltime", "seconds"),
    [("30", 1800), ("1:30", 90), ("01:00:05", 3605), ("1-2", 93600), ("1-0:1:1", 86461)],
)
def test_slurm_times(walltime, seconds):
    assert walltime_seconds(walltime) == seconds


def test_slurm_options_extend_the_safe_defaults(tmp_path):
    keywords = slurm_keywords(
        {
            "cores": 4,
            "scheduler_options": {"interface": "ib0"},
            "worker_extra_args": ["--no-dashboard"],
            "shared_temp_directory": str(tmp_path / "keys"),
        }
    )
    assert (keywords["processes"], keywords["security"]) == (4, True)
    assert keywords["scheduler_options"]["dashboard_address"].startswith("127.0.0.1")
    assert {"--lifetime", "--no-dashboard"} <= set(keywords["worker_extra_args"])
    assert (tmp_path / "keys").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--method", "infromed"], "Did you mean 'informed'"),
        (["--workers", "0"], "workers"),
        (["--wrokers", "2"], "--wrokers"),
        (["--sort-matrix", "absent.csv"], "absent.csv"),
        (["--sort-matrix", "absent.csv", "--prefect"], "absent.csv"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(lab, flags, message):
    done = command("run", "--config", lab.config(), *flags)
    assert done.returncode == 2
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not lab.out.exists()


@pytest.mark.parametrize("name", decon.COMMANDS)
def test_each_command_has_a_function_and_light_help(name):
    assert callable(getattr(decon, name))
    script = (
        "import sys; from decon.cli import main;"
        f"main([{name.replace('_', '-')!r}, '--help']);"
        "sys.exit(' '.join({'pandas', 'numba', 'dask', 'prefect'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Usage" in done.stdout


def test_a_glob_beside_a_config_in_an_oddly_named_folder(tmp_path):
    lab = Lab.make(tmp_path / "sort [2]")
    config = lab.config(fractions=["frac*.csv"], sort_matrix="sort.csv", out="out", method=["pinv"])
    assert decon.run(config=config).store.location == str(lab.out)

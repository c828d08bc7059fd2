import numpy as np
import pytest
import zarr

import decon
from tests.support.lab import Lab, assert_same_result, command, flip_bit

HARM = {
    "flip": flip_bit,
    "delete": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
}


@pytest.mark.parametrize("harm", HARM)
def test_a_damaged_chunk_raises_and_is_recomputed_alone(tmp_path, harm):
    lab = Lab.make(tmp_path, genes=37)
    lab.run()
    before = lab.records()
    (chunk,) = lab.out.glob("estimates/*/lineage_variance/c/4/0")  # the last, part-filled one
    HARM[harm](chunk)
    name = str(chunk.relative_to(lab.out))
    assert decon.verify(lab.out) == [name]
    with pytest.raises(decon.RunError, match=name):
        decon.open_result(lab.out).load()

    lab.run()
    assert [path.name for path, time in lab.records().items() if time != before[path]] == [
        "32-37.json"
    ]
    (log,) = lab.out.glob("work/*/repairs/*")
    assert name in log.read_text()
    assert_same_result(decon.open_result(lab.out), lab.expected())


@pytest.mark.parametrize(
    "pattern",
    [
        "estimates/*/zarr.json",
        "estimates/*/gene/c/0",
        "estimates/*/status/zarr.json",
        "problems/*/design.npz",
        "problems/*/genes-0.npz",
        "runs/*/plan.json",
        "runs/*/manifest-*.json",
        "work/*/plan.json",
        "work/*/learnt.npz",
        "work/*/finished.json",
        "work/*/records/0-8.json",
    ],
)
def test_every_other_file_is_checked_and_repaired(lab, pattern):
    lab.run()
    (path,) = lab.out.glob(pattern)
    flip_bit(path)
    assert decon.verify(lab.out) == [str(path.relative_to(lab.out))]
    assert lab.run().number == 1
    assert decon.verify(lab.out) == []
    assert_same_result(decon.open_result(lab.out), lab.expected())


def test_the_command_names_the_damage(lab):
    lab.run()
    assert command("verify", lab.out).returncode == 0
    next(lab.out.glob("estimates/*/cell_mean/c/2/0")).unlink()
    done = command("verify", lab.out)
    assert done.returncode == 1
    assert "cell_mean/c/2/0" in done.stdout


@pytest.mark.parametrize("also", [None, "work/*/metadata.json"])
@pytest.mark.parametrize("harm", HARM)
def test_a_damaged_plan_and_another_chunk_size_lose_no_gene(lab, harm, also):
    lab.run()
    for pattern in filter(None, ["work/*/plan.json", also]):
        HARM[harm](next(lab.out.glob(pattern)))
    (estimate,) = lab.run(chunk_size=3).planned_estimates
    zarr_chunks = zarr.open_array(lab.out / estimate.group / "cell_mean").chunks
    assert estimate.plan["chunk_size"] == zarr_chunks[0] == (3 if also else 8)
    assert decon.verify(lab.out) == []
    assert_same_result(decon.open_result(lab.out), lab.expected())


@pytest.mark.parametrize(
    ("name", "value"),
    [("cell_mean", np.nan), ("cell_variance", np.nan), ("lineage_mean", np.nan), ("status", 4)],
)
def test_values_that_contradict_their_status_are_damage(lab, name, value):
    (estimate,) = lab.run().planned_estimates
    zarr.open_array(lab.out / estimate.group / name, mode="r+")[9] = value
    (damaged,) = decon.verify(lab.out)
    assert f"/{name}/c/1" in damaged
    assert (lab.out / damaged).is_file()
    lab.run()
    assert_same_result(decon.open_result(lab.out), lab.expected())


def test_genes_with_missing_values_are_no_damage(lab):
    lab.fractions.iloc[0] = np.nan
    lab.fractions.iloc[1] = 0
    lab.fractions.iloc[2, :-1] = np.nan
    lab.save()
    lab.run(method=["ep", "pinv", "informed"])
    assert decon.verify(lab.out) == []


def test_an_old_runs_command_repairs_its_plan(lab):
    lab.run(method=["pinv"])
    lab.run()
    flip_bit(lab.out / "runs/000001/plan.json")
    assert [run.state for run in decon.status(lab.out).runs] == ["damaged", "published"]
    lab.run(method=["pinv"])
    assert decon.verify(lab.out) == []

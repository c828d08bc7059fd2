import pytest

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

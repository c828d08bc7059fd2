"""The accuracy targets, on the public data."""

import pytest

import decon
from benchmarks import mixtures as benchmark
from benchmarks.groups import real_groups
from decon import InputError


@pytest.mark.parametrize(
    "part", ["qpcr", "guo", "newman", "monaco", "cellbench", "shen_orr", "neurons"]
)
def test_targets_are_met(shared_data, part):
    rows = [str(row) for row in getattr(benchmark, part)()]
    assert any("met" in row for row in rows)
    assert not [row for row in rows if "MISSED" in row]


def test_real_mixtures_split_in_two_show_no_difference(shared_data):
    assert not [row for row in map(str, real_groups()) if "MISSED" in row]


def test_the_unquoted_decimal_comma_is_refused(shared_data):
    chip = shared_data / "qpcr" / "biomark_heatmap_decimal_comma_unquoted.csv"
    with pytest.raises(InputError, match=r"row 13.*decimal mark"):
        decon.mixtures(chip, chip, units="ct")


def test_failed_housekeeping_is_reported_from_a_long_table(shared_data):
    wells = shared_data / "qpcr" / "mast_vbeta_long.csv.gz"
    dropped = decon.mixtures(wells, wells, units="ct", types=2).cell_types["dropped"]
    assert (dropped == "housekeeping failed").sum() == 65  # 63 cells, and two pools of 100

"""Reading Ct values in every layout."""

import io

import numpy as np
import pandas as pd
import pytest

from decon import InputError
from decon_storage.inputs.mixtures.qpcr import normalised, read_ct
from decon_storage.inputs.sources import Source

INF = np.inf
CT = pd.DataFrame(
    [[15.5, 16.5, 20.25], [14.0, 15.0, INF], [13.0, 17.0, INF]],
    ["a", "b", "c"],
    ["Gapdh", "Actb", "Sox2"],
)
MATRIX = "Cell,Gapdh,Actb,Sox2\na,15.5,16.5,20.25\nb,14,15,{0}\nc,13,17,{0}\n"
PREAMBLE = "Chip Run Info,run.bml,1\nExport Type,Results\nQuality Threshold,0.65\n\n"
WELLS = [
    (
        row + 1,
        column + 1,
        cell,
        gene,
        value if value < INF else (999, 27.5)[cell == "c"],
        ("Fail", "Pass")[int(value < INF)],
    )
    for row, cell in enumerate(CT.index)
    for column, (gene, value) in enumerate(CT.loc[cell].items())
]
TABLE = (
    PREAMBLE
    + "Chamber,Sample,Sample,FAM,FAM,Ct,Ct\nID,Name,Type,Name,Type,Value,Call\n"
    + "".join(
        f"S0{s}-A0{a},{cell},Unknown,{gene},Test,{ct},{call}\n"
        for s, a, cell, gene, ct, call in WELLS[::-1]
    )
)
HEAD = ",,1,2,3\n,,Gapdh,Actb,Sox2\n"
HEATMAP = (
    f"{PREAMBLE}FAM Ct\n{HEAD}1,a,15.5,16.5,20.25\n2,b,14,15,999\n3,c,13,17,27.5\n,,,,\n"
    f"Quality Results\n{HEAD}1,a,Pass,Pass,Pass\n2,b,Pass,Pass,Fail\n3,c,Pass,Pass,Fail\n"
)
THIRD_BLOCK = "\n1,a,15.5,16.5,20.25\n2,b,14,15,999\n3,c,13,17,999\n"
LONG = "Instrument: 7500\n\nWell,Sample Name,Target Name,CT\n" + "".join(
    f"{s}{a},{cell},{gene},{ct if call == 'Pass' else 'Undetermined'}\n"
    for s, a, cell, gene, ct, call in WELLS
)
SETTINGS = "".join(f"* Setting {n} = 384-Well Block\n" for n in range(80))
FOOTER = "Analysis Type,Singleplex\nEndogenous Control,Gapdh\nReference Sample,a\n"
PLATE = (
    "Well,Omit,Sample Name,Target Name,Task,CT\n"
    + "".join(
        f"{s}{a},false,{cell},{gene},UNKNOWN,{ct if call == 'Pass' else 'Undetermined'}\n"
        for s, a, cell, gene, ct, call in WELLS
    )
    + "90,true,a,Sox2,UNKNOWN,8\n91,false,,Gapdh,NTC,36.5\n92,false,H2O,Actb,UNKNOWN,37\n"
    + "93,false,dilution,Actb,STANDARD,12\n94,false,,,,\n95,false\n96,false,,Sox2,UNKNOWN,NA\n"
)


@pytest.fixture
def read(tmp_path):
    def from_text(text, undetected=None):
        (tmp_path / "ct.csv").write_text(text)
        return read_ct(Source(str(tmp_path / "ct.csv")), undetected).settled_by(["GAPDH"], "genes")

    return from_text


def frame(panel):
    return pd.DataFrame(panel.values, list(panel.samples), list(panel.genes))


def european(text):
    return text.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize("spelling", [str, european])
@pytest.mark.parametrize(
    "text",
    [
        *(MATRIX.format(absent) for absent in ("", "NA", "999", "Undetermined", "N.D.", "-")),
        CT.T.replace(INF, 999).to_csv(),
        LONG,
        LONG.replace("b,Actb", "b,ACTB"),
        LONG + FOOTER,
        f"{MATRIX.format('')}\n{FOOTER}",
        PLATE,
        f"{SETTINGS}\n[Sample Setup]\nWell,Sample Name\n1,a\n\n[Results]\n{PLATE}\n{FOOTER}",
        f"{PLATE}\n[Melt Curve]\nWell,1,2,3,4,5,6,7,8\n1,2,3,4,5,6,7,8,9\n",
        TABLE,
        HEATMAP,
        HEATMAP.replace("a,Pass", "a,Fail") + THIRD_BLOCK,
    ],
)
def test_every_layout_gives_the_same_ct(read, text, spelling):
    pd.testing.assert_frame_equal(frame(read(spelling(text))), CT)


@pytest.mark.parametrize("stand_in", [40, 0, -1])
def test_the_stand_in_can_be_named(read, stand_in):
    pd.testing.assert_frame_equal(frame(read(MATRIX.format(stand_in), stand_in)), CT)


def test_an_evident_stand_in_is_found_and_impossible_values_are_reported(read):
    ct = pd.DataFrame(
        np.random.default_rng(0).uniform(12, 27, (60, 3)).round(2), columns=CT.columns
    )
    ct = ct.rename(index="c{}".format)
    assert not read(ct.to_csv()).warnings
    ct.iloc[:20, 2], ct.iloc[30, 2], ct.iloc[31, 2] = 28, 512.5, -3
    panel = read(ct.to_csv())
    assert np.isinf(panel.values[:20, 2]).all() and np.isnan(panel.values[30:32, 2]).all()
    assert "exactly 28" in panel.warnings[0] and "c30, Sox2: 512.5" in panel.warnings[1]


def test_replicate_wells_are_averaged_but_inlets_stay_apart(read):
    panel = read(LONG + "91,a,Sox2,21.25\n92,a,Sox2,Undetermined\n93,d,Gapdh,15\n")
    assert panel.values[0, 2] == 20.75 and np.isnan(panel.values[3, 1:]).all()
    assert read(HEATMAP.replace(",b,", ",a,")).samples == ("a S01", "a S02", "c")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEATMAP.replace(".", ","), "decimal mark"),
        (TABLE.replace(".", ","), "decimal mark"),
        (MATRIX.format(999).replace(".", ","), "commas mark both"),
        (HEATMAP[:-20], "wells are missing"),
        (TABLE[: TABLE.index("S01-A01")], "wells are missing"),
        (MATRIX.format("high"), "row 3.*Sox2.*not a number"),
        ((CT * 100).replace(INF, 0).to_csv(), "not cycle numbers"),
        (PLATE.replace("NTC", "UNKNOWN"), "row 12.*is not a name"),
        (LONG[: LONG.rindex(",")], "cut short"),
        (LONG.replace("Target Name", "Colour"), "no column 'gene'"),
    ],
)
def test_bad_files_are_refused_with_their_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_workbook_is_read_from_its_sheet_of_results(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "plate.xlsx") as book:
        CT.to_excel(book, sheet_name="Sample Setup")
        pd.read_csv(io.StringIO(PLATE)).to_excel(
            book, sheet_name="Results", index=False, startrow=4
        )
    pd.testing.assert_frame_equal(frame(read_ct(Source(str(path)))), CT)


def test_a_control_in_a_matrix_is_no_sample(read):
    assert normalised(read(MATRIX.format("") + "NTC,35,36,\n"), None)[0].samples == ("a", "b", "c")


def test_dct_is_against_the_mean_housekeeping_ct_and_failures_are_named(read):
    panel, level = normalised(read(MATRIX.format("") + "d,15,999,20\n"), None)
    np.testing.assert_array_equal(panel.values[:2], [[0.5, -0.5, -4.25], [0.5, -0.5, -INF]])
    assert list(level.index[level.isna()]) == ["d"] and "'d'" in panel.warnings[0]


def test_a_missing_housekeeping_gene_is_forgiven_only_among_the_defaults(read):
    panel = read(MATRIX.format("").replace("Actb", "Actg1"))
    assert "'Gapdh' alone" in normalised(panel, None)[0].warnings[0]
    with pytest.raises(InputError, match="Did you mean 'Actg1'"):
        normalised(panel, ("Gapdh", "Actg"))

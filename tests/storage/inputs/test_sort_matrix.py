import numpy as np
import pandas as pd
import pytest

import decon
from decon.cli import main
from decon_storage.inputs.sort_matrices import read_sort_matrix

HEADER = "cellTime,cell,time,blot\n"


def test_embryos_are_averaged_filled_and_called(write, caplog):
    files = [
        write("CD20120302_elt-2_L2.csv", HEADER + "E:1,E,1,-50\nEa:2,Ea,2,1000\nEa:3,Ea,3,3000\n"),
        write("CAmovie7.csv", HEADER + "Ea:2,Ea,2,4000\nEp:2,Ep,2,-9\nNuc1:2,Nuc1,2,5\n"),
    ]
    with pytest.raises(decon.InputError, match=r"CAmovie7.*--reporters"):
        decon.sort_matrix(files)
    matrix = decon.sort_matrix(
        files,
        reporters=write("reporters.csv", "file,reporter\nmovie7,elt-2\n"),
        thresholds=write("thresholds.csv", "elt-2,3000\n"),
        gate=["all", "elt-2-"],
    )
    np.testing.assert_allclose(
        matrix.loc["elt-2-", ["E", "Ea", "Ealp", "Ep"]], [1, 0.5, 0.5, 1], 1e-3
    )
    assert [matrix.attrs["filled"][cell] for cell in ("Ea", "Ealp")] == [0, 1]
    assert "'Nuc1'" in caplog.text


def test_real_imaging_files_agree_with_pandas(shared_data, tmp_path):
    files = sorted((shared_data / "worm" / "imaging").iterdir())
    out, atlas_out = tmp_path / "sort.csv", tmp_path / "atlas.tsv"
    main(["sort-matrix", *map(str, files), "--out", str(out), "--atlas-out", str(atlas_out)])
    atlas = pd.read_csv(atlas_out, sep="\t", index_col=0)
    assert list(atlas) == ["ceh-13", "mir-57", "pha-4"]
    means = [pd.read_csv(file).groupby("cell")["blot"].mean() for file in files]
    for reporter, embryos in zip(atlas, (means[:2], means[2:3], means[3:]), strict=True):
        ours = atlas[reporter].dropna()
        theirs = pd.concat(embryos, axis=1).mean(axis=1)
        assert len(ours) > 0.95 * len(theirs)
        np.testing.assert_allclose(ours, theirs[ours.index])
    np.testing.assert_allclose(
        read_sort_matrix(str(out)).membership, decon.sort_matrix(atlas=atlas)
    )


def test_a_sheet_gives_a_row_for_each_sample_with_its_purity():
    atlas = pd.DataFrame({"gfp": [9e3, 0, 0, 0]}, list("wxyz"))
    sheet = pd.DataFrame({"sample": ["on", "off"], "gate": ["gfp+", "gfp-"], "purity": [0.7, 0.5]})
    matrix = decon.sort_matrix(atlas=atlas, samples=sheet)
    np.testing.assert_allclose(matrix["w"] / matrix.sum(axis=1), [0.7, 0.5], atol=2e-3)
    assert matrix.max(axis=None) <= 1
    with pytest.raises(decon.InputError, match="--threshold"):
        decon.sort_matrix(atlas=atlas / 1000)

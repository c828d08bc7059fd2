"""No command destroys a user's file. A new command must join one of the three tables below."""

import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import decon
from decon.cli import main
from decon_core.errors import InputError
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.tables import TABLE_FORMATS, write_table
from tests.support.lab import Lab, flip_bit
from tests.support.tissue import Tissue

RUN = "run fractions.csv --sort-matrix sort.csv --units totals --noise 0 --method pinv"

# Commands that write one file that the user names: the words before --out, and a name for it.
WRITE_A_FILE = {
    "sort_matrix": ("sort-matrix --atlas atlas.csv", "x.csv"),
    "design": ("design --atlas atlas.csv --fractions 2 --criterion paper", "x.csv"),
    "resolution": ("resolution --sort-matrix sort.csv", "x.csv"),
    "reporters": ("reporters", "x.csv"),
    "plot": ("plot out g0", "x.png"),
    "top": ("top out --lineage Ca", "x.csv"),
    "similar": ("similar out g0", "x.csv"),
    "cluster": ("cluster out", "x.csv"),
    "report": ("report out", "x.html"),
    "export": ("export out --gene-list genes.csv", "x.csv"),
}
# Commands that fill a folder with files whose names we chose: the words before --out.
FILL_A_FOLDER = {
    "run": RUN,
    "demo": "demo",
    "simulate": "simulate --genes 5 --cells 12 --reporters 6 --fractions 3",
    "evaluate": "evaluate --atlas atlas.csv --method pinv --fractions 3 --genes 2 --fault none "
    "--dataset one-lineage --figure-format svg",
    "mixtures": "mixtures mixtures.csv --single-cells cells.csv --labels labels.csv --units counts",
}
# `serve` writes only through the steps of `run` and `report`; `remove` is tested below.
TAKE_NO_OUT = {"status", "verify", "remove", "serve"}

STORE_FOLDERS = {"estimates", "problems", "work", "runs", "latest", "studies", "checkpoints"}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    cells = Lab.make(folder, genes=6).sort_matrix.columns
    Tissue.make(genes=60, cells=8, mixtures=5).save(folder)
    lit = np.random.default_rng(0).random((len(cells), 8)) < 0.4
    pd.DataFrame(5000 * lit, cells).rename(columns="r{}".format).to_csv(folder / "atlas.csv")
    (folder / "genes.csv").write_text("g0\ng1\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        main(f"{RUN} --out out".split())
    return folder


@pytest.fixture
def here(prepared, tmp_path, monkeypatch):
    shutil.copytree(prepared, tmp_path / "lab")
    monkeypatch.chdir(tmp_path / "lab")
    return tmp_path / "lab"


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def refused(capsys):
    def check(words, message):
        before = contents()
        with pytest.raises(SystemExit) as stopped:
            main(words.split())
        assert stopped.value.code == 2
        assert message in capsys.readouterr().err
        assert contents() == before

    return check


def test_every_command_is_covered(capsys):
    assert sorted([*WRITE_A_FILE, *FILL_A_FOLDER, *TAKE_NO_OUT]) == sorted(decon.COMMANDS)
    for name in TAKE_NO_OUT:
        main([name, "--help"])
        assert "  --out " not in capsys.readouterr().out


@pytest.mark.parametrize("command", WRITE_A_FILE)
def test_an_input_is_never_written(here, refused, command):
    words, name = WRITE_A_FILE[command]
    inputs = [word for word in words.split() if Path(word).is_file()]
    inputs += ["fractions.csv", "sort.csv"] * ("out" in words.split())
    Path("elsewhere").symlink_to(here)
    for file in inputs:
        for link in (Path.symlink_to, Path.hardlink_to):
            link(Path(name), file)
            refused(f"{words} --out {name}", "is one of the inputs")
            Path(name).unlink()
        if name.endswith(".csv"):
            refused(f"{words} --out elsewhere/{file}", "is one of the inputs")
    before = contents()
    Path(name).write_text("an older result, which the user chose to replace")
    main(f"{words} --out {name}".split())
    assert b"an older result" not in (after := contents()).pop(Path(name))
    assert after == before


@pytest.mark.parametrize("command", FILL_A_FOLDER)
def test_only_our_own_unchanged_files_are_replaced(here, refused, monkeypatch, command):
    demo = import_module("decon.api.demo")
    monkeypatch.setattr(demo, "GENES", 3)
    monkeypatch.setattr(demo, "_METHODS", ("pinv",))
    words = FILL_A_FOLDER[command]
    main(f"{words} --out new".split())
    written = [path.relative_to("new") for path in Path("new").rglob("[!.]*") if path.is_file()]
    chosen = [path for path in written if path.parts[0] not in STORE_FOLDERS]
    assert chosen
    for path in chosen:
        ours = ("new" / path).read_bytes()
        for folder in ("new", "theirs"):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text('{"mine": 1}')
            refused(f"{words} --out {folder}", path.name)
        shutil.rmtree("theirs")
        ("new" / path).write_bytes(ours)
    main(f"{words} --out new".split())


def test_a_runs_input_is_known_after_an_edit_from_another_folder(here, refused, monkeypatch):
    main(f"{RUN} --out out".split())
    Path("fractions.csv").write_text("the next batch")
    monkeypatch.chdir(here.parent)
    refused("export lab/out --out lab/fractions.csv", "one of the inputs of this run")


def test_our_own_file_is_spared_when_it_is_an_input(here, refused):
    words = FILL_A_FOLDER["simulate"]
    main(f"{words} --out sim".split())
    refused("simulate --atlas sim/atlas.tsv --genes 5 --out sim", "is one of the inputs")


def test_a_reporters_name_may_stand_in_every_path(here):
    Path("elt-2::GFP").mkdir()
    for name in ("fractions.csv", "sort.csv"):
        shutil.copy(name, "elt-2::GFP")
    config = Path("elt-2::GFP/decon.toml")
    config.write_text(
        'fractions = "frac*.csv"\nsort_matrix = "sort.csv"\nunits = "totals"\nmethod = "pinv"\n'
        'out = "results"'
    )
    decon.run(config=config)
    decon.export("elt-2::GFP/results", out="elt-2::GFP/a::b.csv", wide=True)
    assert len(pd.read_csv(here / "elt-2::GFP/a::b.csv")) == 6
    assert decon.open_result("elt-2::GFP/results").cell_mean.notnull().all()


def test_two_outputs_need_two_names(here, refused):
    refused("sort-matrix --atlas atlas.csv --out x.csv --atlas-out ./x.csv", "two outputs")


def test_a_stored_report_that_was_edited_is_neither_replaced_nor_removed(here, refused):
    page = Path(decon.report("out"))
    decon.report("out")
    main(f"{RUN} --method constrained --out out".split())
    ours = page.read_bytes()
    page.write_bytes(ours + b"<p>My notes</p>")
    refused("report out --run 1", "index.html")
    refused("remove out --run 1", "index.html")
    page.write_bytes(ours)
    decon.remove("out", run=1)
    assert not page.parent.exists()


def test_numbered_folders_of_the_users_are_not_taken_for_runs(here, refused):
    Path("runs/1").mkdir(parents=True)
    refused(f"{RUN} --out .", "runs/1")


def test_a_damaged_marker_is_repaired(here):
    flip_bit(Path("out/decon.json"))
    main(f"{RUN} --out out".split())
    assert decon.verify("out") == []


def test_a_table_too_wide_for_excel_is_refused(tmp_path):
    out = Outputs().file(tmp_path / "wide.xlsx", TABLE_FORMATS)
    with pytest.raises(InputError, match="16,385 columns"):
        write_table(pd.DataFrame(np.zeros((1, 16_385))).rename(columns=str), out)
    assert not list(tmp_path.iterdir())

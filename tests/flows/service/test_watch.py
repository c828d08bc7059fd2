import threading
import time

import pytest

import decon
from decon_flows.execution.monitor import Monitor
from decon_flows.service.artifact import run_markdown
from decon_flows.service.watch import tick
from tests.support.lab import Lab, eventually


def look(config, published=lambda run: None):
    def announce(run):
        run.store.write(run.report_key, b"")
        published(run)

    return tick(str(config), Monitor(), announce)


def test_content_decides_what_is_new(lab):
    config = lab.config(settle=0)
    lab.save(samples=7)
    assert look(config) == "Published run 1."
    path = lab.folder / "fractions.csv"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert look(config) == "Nothing new since run 1."
    lab.save()
    assert look(config) == "Published run 2."
    assert decon.open_result(lab.out, run=1).sizes["sample"] == 7


def test_a_bad_file_leaves_latest_alone(lab):
    config = lab.config(settle=0)
    look(config)
    lab.fractions.iloc[3, 2] = -1
    lab.save()
    with pytest.raises(decon.InputError, match="g3"):
        look(config)
    assert [run.number for run in decon.status(lab.out).runs] == [1]


def test_a_fraction_that_has_not_arrived_is_awaited(lab):
    lab.fractions.iloc[:, :-1].to_csv(lab.folder / "fractions.csv")
    assert look(lab.config(settle=0)).startswith("Waiting")
    assert not lab.out.exists()


def test_a_file_being_copied_is_awaited(lab):
    path = lab.folder / "fractions.csv"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:10]))
    config = lab.config(settle=2)
    copying = threading.Timer(1, path.write_text, ["".join(lines[:20])])
    copying.start()
    assert look(config) == "Waiting: an input is still being written."
    assert not lab.out.exists()


def test_new_input_supersedes_long_chains(tmp_path):
    lab = Lab.make(tmp_path, genes=4)
    endless = {"target_ess": 10**9, "max_draws": 10**9}
    shared = {"settle": 0, "interval": 1, "workers": 1}
    config = lab.config(method=["pinv", "mcmc"], **shared, **endless)

    def drop_in_a_fraction():
        eventually(lambda: list(lab.out.glob("checkpoints/*/*")))
        lab.save()
        time.sleep(0.1)
        lab.config(method=["pinv"], **shared)

    lab.save(samples=7)
    threading.Thread(target=drop_in_a_fraction, daemon=True).start()
    assert look(config).startswith("Published run")
    assert decon.open_result(lab.out).sizes["sample"] == 8
    assert decon.status(lab.out).runs[0].state == "partly published"
    assert list(lab.out.glob("checkpoints/*/*"))


def test_the_artifact_names_the_changed_gene_as_text(lab):
    lab.fractions = lab.fractions.rename(index={"g5": "<b>|x"})
    lab.save()
    lab.run()
    lab.fractions.loc["<b>|x"] *= 3
    lab.save()
    text = run_markdown(lab.run())
    assert "Quality check" in text
    first_row = text.partition("changed most since run 1")[2].splitlines()[4]
    assert first_row.startswith("| &#60;b&#62;&#124;x |")
    assert first_row.endswith("| 50% |")

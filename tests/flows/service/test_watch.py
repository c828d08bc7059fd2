import threading
import time

import pytest

import decon
from decon_flows.execution.monitor import Monitor
from decon_flows.service.artifact import run_markdown
from decon_flows.service.watch import tick
from tests.support.lab import Lab, eventually, flip_bit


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


@pytest.mark.parametrize("cut", [3, 40], ids=["in a number", "between numbers"])
def test_a_table_that_stops_mid_row_is_awaited(lab, cut):
    config, path = lab.config(settle=0), lab.folder / "fractions.csv"
    path.write_bytes(path.read_bytes()[:-cut])
    assert "fractions.csv stops mid-row" in look(config)
    assert not lab.out.exists()
    lab.save()
    assert look(config) == "Published run 1."


def test_a_table_that_has_lost_genes_is_awaited_until_it_is_run_by_hand(lab):
    config = lab.config(settle=0)
    look(config)
    lab.fractions = lab.fractions.iloc[:30]
    lab.save()
    path = lab.folder / "fractions.csv"
    assert look(config).startswith("Waiting: the input has lost genes since run 1: 'g30'")
    path.write_text(path.read_text().rstrip())
    assert lab.run().number == 2
    assert look(config) == "Published run 2."
    assert look(lab.config(settle=0, offset=0.01)) == "Published run 3."


def test_one_of_several_tables_that_is_cut_short_is_awaited(lab):
    config = lab.config(settle=0, fractions=[str(lab.folder / "lane-*.csv")])
    lab.save(samples=5)
    lab.fractions.iloc[:, :5].to_csv(lab.folder / "lane-1.csv")
    look(config)
    lab.save()
    lab.fractions.iloc[:30, 5:].to_csv(lab.folder / "lane-2.csv")
    assert "lost genes since run 1" in look(config)
    lab.fractions.iloc[7, 6] = float("nan")
    lab.fractions.iloc[:, 5:].to_csv(lab.folder / "lane-2.csv")
    assert look(config) == "Published run 2."


def test_a_damaged_earlier_run_stops_no_new_one(lab):
    config = lab.config(settle=0)
    lab.save(samples=7)
    look(config)
    flip_bit(next(lab.out.glob("estimates/*/cell_mean/c/0/0")))
    lab.save()
    assert look(config, run_markdown) == "Published run 2."

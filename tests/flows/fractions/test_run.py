import warnings

import numpy as np
import pytest
import xarray as xr
from distributed import LocalCluster

import decon
from decon_flows.execution.monitor import Monitor
from decon_flows.fractions.pipeline import execute
from decon_flows.fractions.plan import plan
from decon_flows.fractions.read import read
from decon_flows.fractions.work import solve_chunk
from decon_flows.service.config import load_options
from decon_storage.store.folder import Store
from tests.support.lab import Lab, assert_same_result, command


def planned(lab, **changes):
    options = load_options(None, lab.options(**changes))
    return plan(read(options), Store.create(lab.out), options.chunk_size)


def test_a_run_equals_the_function(lab):
    lab.run(method=["ep", "pinv"])
    result = decon.open_result(lab.out)
    assert list(result.estimator.values) == ["ep", "pinv"]
    assert result.cell_mean.dims == ("estimator", "gene", "cell")
    assert result.cell_mean.chunks is not None
    assert result.status.attrs["flag_meanings"].split()[0] == "ok"
    assert np.isnan(result.cell_variance.sel(estimator="pinv")).all()
    np.testing.assert_allclose(result.observed, lab.fractions)
    assert_same_result(result, lab.expected(["ep", "pinv"]))


def test_workers_and_chunks_do_not_change_the_result(lab):
    lab.run(workers=2, chunk_size=7)
    assert_same_result(decon.open_result(lab.out), lab.expected())


def test_a_running_scheduler_is_used_and_left_running(lab):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster:
        lab.run(scheduler=cluster.scheduler_address)
        assert "ep-genes" in cluster.scheduler.task_prefixes
    assert_same_result(decon.open_result(lab.out), lab.expected())


def test_a_cluster_class_by_name(lab):
    keywords = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    lab.run(cluster="distributed.LocalCluster", cluster_options=keywords, workers=1)
    assert_same_result(decon.open_result(lab.out), lab.expected())


def test_an_estimate_is_a_plain_zarr_group(lab):
    lab.run()
    (group,) = lab.out.glob("estimates/*.zarr")
    with warnings.catch_warnings(action="error"):
        plain = xr.open_zarr(group)
    assert plain.cell_mean.sel(gene="g3", cell="Ca") == decon.open_result(lab.out).cell_mean.sel(
        gene="g3", cell="Ca", estimator="ep"
    )
    assert plain.attrs["format_version"] == 2
    assert plain.attrs["settings"] == {"offset": 1e-3}
    assert len(plain.attrs["input_hashes"]) == 2
    assert "numpy" in plain.attrs["package_versions"]


def test_cells_with_no_tree(lab):
    lab.sort_matrix.columns = [f"nucleus {i}" for i in range(lab.sort_matrix.shape[1])]
    lab.save()
    lab.run()
    result = decon.open_result(lab.out)
    assert result.sizes["lineage"] == 0
    assert_same_result(result, lab.expected())
    assert decon.verify(lab.out) == []


def test_an_interrupted_run_is_hidden_then_resumed(lab):
    run = planned(lab)
    (estimate,) = run.planned_estimates
    solve_chunk(estimate, 1)
    before = lab.records()
    with pytest.raises(decon.RunError, match="lacks 4 of its 5 chunks"):
        run.publish(["ep"])
    with pytest.raises(decon.InputError, match="no finished run"):
        decon.open_result(lab.out)
    (progress,) = decon.status(lab.out).progress
    assert (progress.done, progress.genes) == (8, 40)
    assert progress.seconds_left > 0

    assert lab.run(chunk_size=3).number == 1
    assert before.items() < lab.records().items()
    assert_same_result(decon.open_result(lab.out), lab.expected())


def test_adding_a_method_recomputes_nothing_else(lab):
    lab.run()
    before = lab.records()
    assert lab.run(method=["ep", "constrained"], seed=5).number == 2
    assert before.items() < lab.records().items()
    assert list(decon.open_result(lab.out, run=1).estimator.values) == ["ep"]


def test_a_finished_run_starts_no_cluster(lab):
    lab.run()
    assert lab.run(scheduler="tcp://127.0.0.1:1").number == 1


def test_latest_never_moves_to_an_earlier_planned_run(lab):
    early = planned(lab, method=["pinv"])
    lab.run()
    for chunk in range(5):
        solve_chunk(early.planned_estimates[0], chunk)
    early.publish(["pinv"])
    assert decon.open_result(lab.out).attrs["run"] == 2
    assert lab.run(method=["pinv"]).number == 3
    assert list(decon.open_result(lab.out).estimator.values) == ["pinv"]


def test_fast_methods_are_published_before_the_chains(tmp_path):
    lab = Lab.make(tmp_path, genes=3)
    options = load_options(None, lab.options(method=["mcmc", "pinv"], workers=1))
    seen = []

    def published(run):
        seen.append((set(decon.open_result(lab.out).estimator.values), run.is_complete))

    execute(read(options), options, Monitor(), published)
    assert seen == [({"pinv"}, False), ({"pinv", "mcmc"}, True)]
    assert decon.open_result(lab.out).ess.dims == ("gene",)


def test_removing_a_run_keeps_what_others_share(lab):
    lab.run(method=["ep", "pinv"])
    lab.run()
    with pytest.raises(decon.InputError, match="latest"):
        decon.remove(lab.out, run=2)
    decon.remove(lab.out, run=1)
    assert [run.number for run in decon.status(lab.out).runs] == [2]
    assert [path.name[:3] for path in lab.out.glob("estimates/*")] == ["ep-"]
    assert decon.verify(lab.out) == []


@pytest.mark.parametrize("flags", [[], ["--prefect"]])
def test_the_command_matches_the_authors_results(shared_data, worm_table, tmp_path, flags):
    worm = shared_data / "worm"
    done = command(
        *("run", worm / "fractions_30.tsv", "--sort-matrix", worm / "sort_matrix_30.tsv"),
        *("--units", "totals", "--noise", 0, "--method", "ep", "--method", "constrained"),
        *("--out", tmp_path, *flags),
    )
    assert done.returncode == 0, done.stderr
    assert ("http://127.0.0.1:" in done.stderr) == bool(flags)  # so few genes need no cluster
    assert "genes by status" in done.stdout
    reference = worm_table("reference_30.tsv.gz").set_index("cell", append=True).to_xarray()
    result = decon.open_result(tmp_path).sel(gene=reference.gene, cell=reference.cell)
    ep, constrained = (result.sel(estimator=name) for name in ("ep", "constrained"))
    assert (abs(ep.cell_mean - reference.ep_mean.clip(0)) / reference.ep_variance**0.5).max() < 0.01
    assert abs(ep.cell_variance / reference.ep_variance - 1).max() < 0.01
    largest = reference.constrained.max("cell")
    assert (abs(constrained.cell_mean - reference.constrained) / largest).max() < 1e-5


@pytest.mark.parametrize("method", ["ep", "informed"])
def test_a_method_takes_under_18_kb_a_gene_and_is_good_to_a_millionth(tmp_path, method):
    lab = Lab.make(tmp_path, genes=256, samples=31, founder="P0")
    lab.fractions *= np.logspace(-6, 6, 256)[:, None]
    lab.save()
    lab.run(chunk_size=None, method=[method])
    stored = sum(path.stat().st_size for path in lab.out.glob("estimates/**/*") if path.is_file())
    assert stored / 256 < 18_000
    result, exact = decon.open_result(lab.out), lab.expected(method)
    for name in exact.data_vars:
        np.testing.assert_allclose(result[name], exact[name], rtol=1e-6)

"""However a run is cut up, stopped or damaged, it ends in the same bits."""

import subprocess
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

import decon
from decon_core.methods.mcmc.chains import Chains
from decon_flows.execution.backlog import chunk_backlog
from decon_flows.execution.monitor import Monitor
from decon_flows.fractions import chains
from decon_flows.fractions.plan import plan
from decon_flows.fractions.read import read
from decon_flows.service.config import load_options
from decon_storage.store.folder import Store
from decon_storage.store.zarr_group import rounded
from tests.support.lab import Lab, eventually, family, flip_bit

VARIABLES = ("cell_mean", "cell_variance", "lineage_variance", "tissue_variance", "status", "ess")


@pytest.fixture
def lab(tmp_path):
    lab = Lab.make(tmp_path, genes=6)
    lab.fractions.iloc[1] = 0
    lab.fractions.iloc[2, 3] = np.nan
    lab.save()
    return lab


@pytest.fixture
def segments(monkeypatch):
    """Ends a task after every segment, and lists the length from which each segment began."""
    began, advance = [], Chains.advance

    def counted(self, state, keep_draws):
        began.append(state.length)
        advance(self, state, keep_draws)

    monkeypatch.setattr(Chains, "advance", counted)
    monkeypatch.setattr(chains, "SLICE_SECONDS", 0)
    return began


def planned(lab, **options):
    chosen = load_options(None, lab.options(method=["mcmc"], **options))
    (estimate,) = plan(read(chosen), Store.create(lab.out), 4).planned_estimates
    return estimate


def first_jobs(estimate):
    return chunk_backlog(estimate, chains.advance_chains, 0, Monitor()).jobs


def work(estimate, tasks=10_000, twice=False):
    """Run up to so many tasks in a random order, and return the genes that they finished."""
    random, done = np.random.default_rng(0), 0
    waiting = first_jobs(estimate)
    for _ in range(tasks):
        if not waiting:
            break
        job = waiting.pop(random.integers(len(waiting)))
        if twice:
            job()
        outcome = job()
        done += outcome.done
        waiting += outcome.follow_ups
    return done


def as_stored(variable):
    return rounded(variable.values, bits=19)


def assert_same_bits(estimate, expected):
    estimate.finish()
    for name in VARIABLES:
        np.testing.assert_array_equal(estimate.read(name), as_stored(expected[name]).squeeze())


def files(lab):
    return sorted(lab.out.glob("checkpoints/**/*.npz"))


@pytest.mark.parametrize("twice", [False, True])
@pytest.mark.parametrize("noise", [0, 0.2])
def test_slices_change_nothing(lab, segments, noise, twice):
    options = {"noise": noise, "target_ess": 1500, "keep_draws": 10}
    estimate = planned(lab, **options)
    assert work(estimate, twice=twice) == 6
    sliced = len(segments)
    expected = decon.deconvolve(
        lab.folder / "fractions.csv", lab.folder / "sort.csv", units="totals", method="mcmc",
        **options,
    )  # fmt: skip
    assert len(segments) == 2 * sliced  # so no segment was drawn twice
    assert_same_bits(estimate, expected)
    np.testing.assert_array_equal(estimate.read("cell_draws"), expected.cell_draws)
    assert len(files(lab)) == 5  # one for each gene that is not all zero


def test_a_slow_chunk_is_shared_out(lab, segments):
    first, _ = first_jobs(planned(lab, target_ess=1500))
    parts = [job.part for job in first().follow_ups]
    assert parts == ["genes-1-1", "genes-2-2", "genes-3-3", "genes-4-4"]


def test_checkpoints_neither_grow_nor_pile_up(lab, segments):
    estimate = planned(lab, target_ess=1e9)
    job = first_jobs(estimate)[0]
    sizes = []
    for _ in range(12):
        job = job().follow_ups[0]
        assert len(files(lab)) <= 2
        sizes.append(max(path.stat().st_size for path in files(lab)))
    assert sizes[-1] < 1.02 * sizes[0]


@pytest.mark.parametrize(("damaged", "resumed_from"), [(1, 256), (2, 0)])
def test_a_damaged_checkpoint_falls_back(lab, segments, damaged, resumed_from):
    estimate = planned(lab, target_ess=3000)
    job = first_jobs(estimate)[0]
    for _ in range(4):
        job = job().follow_ups[0]
    assert [path.name for path in files(lab)] == ["0-256.npz", "0-384.npz"]
    for path in files(lab)[-damaged:]:
        flip_bit(path)
    job()
    assert segments[-1] == resumed_from
    work(estimate)
    assert_same_bits(estimate, lab.expected("mcmc", target_ess=3000))


def test_finished_genes_are_sampled_again_if_their_checkpoints_vanish(lab, segments):
    estimate = planned(lab, target_ess=1000)
    waiting = first_jobs(estimate)
    while not (outcome := waiting.pop()()).done:
        waiting += outcome.follow_ups
    for path in files(lab):
        path.unlink()
    waiting += outcome.follow_ups
    while waiting:
        waiting += waiting.pop()().follow_ups
    assert_same_bits(estimate, lab.expected("mcmc", target_ess=1000))


def test_targets_can_be_raised_and_lowered(lab, segments):
    work(planned(lab))
    first = len(segments)
    higher = planned(lab, target_ess=3000)
    work(higher)
    assert min(segments[first:]) > 0  # every chain was continued
    assert_same_bits(higher, lab.expected("mcmc", target_ess=3000))

    longest = files(lab)
    lower = planned(lab, target_ess=1000)
    work(lower)
    assert_same_bits(lower, lab.expected("mcmc", target_ess=1000))
    assert set(longest) <= set(files(lab))


def test_another_seed_has_chains_of_its_own(lab):
    work(planned(lab))
    other = planned(lab, seed=1)
    work(other)
    assert_same_bits(other, lab.expected("mcmc", seed=1))


@pytest.mark.parametrize(
    ("kills", "genes", "target"),
    [
        pytest.param(1, 12, 20_000, marks=pytest.mark.services),
        pytest.param(2, 10, 400_000, marks=pytest.mark.slow),
    ],
)
def test_killed_workers_and_runs_resume_bit_for_bit(tmp_path, kills, genes, target):
    lab, random = Lab.make(tmp_path, genes=genes), np.random.default_rng(kills)
    stopping = {"target_ess": target, "max_draws": 10**7}
    config = lab.config(method=["mcmc"], chunk_size=3, **stopping)

    def await_progress():
        earlier = set(files(lab))
        eventually(lambda: set(files(lab)) - earlier, pause=0.02)
        time.sleep(random.uniform(0, target * 4e-6))

    def kill(processes):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    for _ in range(kills):
        words = ["decon", "run", "--config", str(config), "--workers", "2"]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            try:
                await_progress()
                kill([p for p in family(run) if "spawn_main" in " ".join(p.cmdline())][:1])
                await_progress()
                assert run.poll() is None
            finally:
                kill(family(run))
    lab.run(method=["mcmc"], chunk_size=3, workers=1, **stopping)

    result, expected = decon.open_result(lab.out), lab.expected("mcmc", **stopping)
    for name in VARIABLES:
        np.testing.assert_array_equal(result[name], as_stored(expected[name]))
    (progress,) = decon.status(lab.out).progress
    assert progress.by_status["ok"] == genes

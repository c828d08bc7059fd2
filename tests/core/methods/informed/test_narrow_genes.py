"""Genes in a cell or two leave most gates at zero, which is where the field is hardest to fit."""

import numpy as np
import pytest

from decon_core.methods.base import Status


@pytest.fixture(scope="module")
def narrow(lab):
    """Genes × cells, and sharp gates that each hold a random third of the cells."""
    random, cells = np.random.default_rng(0), len(lab.anatomy)
    truth = np.zeros((16, cells))
    for gene, row in enumerate(truth):
        row[random.choice(cells, 1 + gene % 3, replace=False)] = 100
    matrix = np.vstack([np.ones(cells), random.random((24, cells)) < 1 / 3])
    return np.vstack([truth, random.lognormal(0, 3, (4, cells))]), matrix


@pytest.mark.parametrize("noise", [1e-4, 0.01, 0.05, 0.2])
def test_their_totals_are_as_good_as_the_unsorted_sample(lab, narrow, noise):
    truth, matrix = narrow
    totals = truth @ matrix.T * np.random.default_rng(1).lognormal(0, noise, (len(truth), 25))
    found = lab.solve(totals, noise=noise, matrix=matrix)
    folds = np.log(found["cell_mean"].sum(axis=1) / truth.sum(axis=1))
    assert abs(folds).max() < 0.05 + 4 * noise
    assert (found["status"] == Status.OK).mean() >= 0.9


def test_a_little_noise_costs_little(lab, narrow):
    truth, matrix = narrow
    means = (
        lab.solve(truth @ matrix.T, noise=noise, matrix=matrix)["cell_mean"] for noise in (0, 1e-3)
    )
    exact, noisy = (np.corrcoef(truth, mean).diagonal(len(truth)).mean() for mean in means)
    assert noisy > exact - 0.05

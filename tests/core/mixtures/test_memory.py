"""Arrays with several numbers for each gene and type are not made for all genes at once."""

import numpy as np

from decon_core.mixtures.differences import compare_expression
from decon_core.mixtures.reference import Reference
from tests.support.memory import peak_bytes


def test_deviations_are_scaled_only_for_the_genes_that_need_them():
    random, genes = np.random.default_rng(0), 5000
    reference = Reference.average(random.random((80, genes)), np.arange(80) % 4)
    order, factors = random.permutation(genes), random.random((genes, 1))
    by_type, markers = random.random(4), np.arange(0, genes, 100)

    def of_markers():
        return (
            reference.scaled(by_type).of_genes(order).scaled(factors).of_genes(markers).deviations
        )

    found, peak = peak_bytes(of_markers)
    expected = (reference.deviations[order] * (by_type * factors)[..., None])[markers]
    np.testing.assert_allclose(found, expected)
    assert peak < reference.deviations.nbytes


def test_groups_are_compared_in_blocks_of_genes():
    random, genes, types = np.random.default_rng(0), 8000, 20
    design, control = random.dirichlet(np.ones(types), 50), np.arange(50) < 25
    values = 1.0 * random.poisson(random.lognormal(5, 1, (genes, types)) @ design.T)

    def compared(values):
        return compare_expression(design, np.ones(50), values, control, ~control)

    compared(values[:30])  # compiles
    found, peak = peak_bytes(lambda: compared(values))
    assert 0.02 < (found.p < 0.05).mean() < 0.08
    assert peak < 2 * 8 * genes * types**2

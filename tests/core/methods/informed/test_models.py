"""Each model's algebra against dense matrices and brute-force integration."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from decon_core.methods.base import Block
from decon_core.methods.informed import even, kinship, patterned
from decon_core.methods.informed.observed import Observed
from decon_core.methods.informed.prior import Prior, atlas_profiles
from decon_core.problem import Design, Noise


def inherited_covariance(anatomy, spread):
    cells = np.arange(len(anatomy))
    member = (anatomy.lineage_start[:, None] <= cells) & (cells < anatomy.lineage_stop[:, None])
    correlation = np.eye(len(member))
    for node, partner in enumerate(anatomy.tree.partner if anatomy.tree else []):
        if partner >= 0:
            correlation[node, partner] = kinship._MIRRORED
    return (member.T * spread) @ correlation @ (member.T * spread).T


def design_for(anatomy, rng, noise=None):
    gates = rng.random((5, len(anatomy))) < 0.3
    return Design(np.vstack([np.ones(len(anatomy)), gates]), anatomy, noise)


def test_tree_passes_equal_the_dense_covariance(anatomy, averaging):
    rng, tree = np.random.default_rng(0), kinship.Kinship(anatomy)
    scale, own = rng.random((2, len(anatomy)))
    spread, columns = rng.random(len(anatomy.lineages)), rng.normal(size=(len(anatomy), 3))
    dense = inherited_covariance(anatomy, spread) * np.outer(scale, scale) + np.diag(own)
    assert_allclose(tree.covary(columns, scale, spread, own), dense @ columns, atol=1e-10)
    assert_allclose(tree.averages(columns), averaging @ columns, atol=1e-12)
    weights = rng.random(3)
    assert_allclose(
        tree.squares(columns, scale, weights), (averaging * scale @ columns) ** 2 @ weights
    )
    expected = np.diag(averaging @ dense @ averaging.T)
    assert_allclose(tree.variances(scale, spread, own), expected, atol=1e-10)


def test_patterned_variances_are_those_of_the_linearised_model(anatomy, averaging, monkeypatch):
    monkeypatch.setattr(patterned, "_DIM_CHANGE", 0)
    monkeypatch.setattr(patterned, "_BRIGHT_CHANGE", 0)
    rng = np.random.default_rng(1)
    design = design_for(anatomy, rng, Noise.independent(0.1, 6))
    prior = Prior(anatomy, atlas_profiles(anatomy, rng.exponential(size=(len(anatomy), 4))))
    totals = design.matrix @ rng.exponential(size=len(anatomy))
    observed = Observed(Block(("a",), totals[None], np.ones(1)), design, np.zeros((6, 6)))
    fit = patterned.Patterned(prior, design.basis.rows).fit(observed)
    moments = fit.explanations[0].moments
    levels, slope, variances, spread, _, amplitude, _ = moments.args

    field = inherited_covariance(anatomy, spread) + prior.unshared * np.eye(len(anatomy))
    field += (prior.features * variances) @ prior.features.T
    before = amplitude * field * np.outer(slope, slope)
    seen = design.matrix / (0.1 * design.matrix @ levels)[:, None]
    after = np.linalg.inv(np.linalg.inv(before) + seen.T @ seen)
    assert_allclose(moments()[1], np.diag(averaging @ after @ averaging.T), rtol=5e-3, atol=1e-12)


def test_the_slope_is_the_links_derivative(anatomy):
    prior = Prior(anatomy, atlas_profiles(anatomy, None))
    field = np.linspace(-8, 30, len(anatomy))
    difference = (prior.link(field + 1e-6)[0] - prior.link(field - 1e-6)[0]) / 2e-6
    assert_allclose(prior.link(field)[1], difference, rtol=1e-6)


def test_even_models_match_brute_force_integration(anatomy, averaging, monkeypatch):
    scatter = 0.3
    monkeypatch.setattr(even, "_SCATTERS", np.array([scatter]))
    monkeypatch.setattr(even, "_SCATTER_PRIOR", np.zeros(1))
    monkeypatch.setattr(even, "_RISE", 50.0)  # wide enough not to be widened
    monkeypatch.setattr(even, "_KEPT", 1000)
    rng, cells = np.random.default_rng(2), len(anatomy)
    rows, errors = design_for(anatomy, rng).basis.rows, 0.05 * np.eye(6)
    data = rows @ (1 + 3 * (np.arange(cells) >= cells - 6))
    model = even.Even(anatomy, kinship.Kinship(anatomy), rows)
    flat, raised = model.explain(data, errors)

    background = 1 + scatter * np.eye(cells)
    law = multivariate_normal(rows.sum(axis=1), rows @ background @ rows.T + errors)
    gain = background @ rows.T @ np.linalg.inv(law.cov)
    left = np.diag(averaging @ (background - gain @ rows @ background) @ averaging.T)
    assert_allclose(flat.evidence, law.logpdf(data))
    assert_allclose(flat.moments()[0], 1 + gain @ (data - law.mean))

    if anatomy.tree is None:
        assert raised is None
        return
    member = np.vstack([averaging[cells:] > 0, np.zeros(cells)])
    rises, step = np.linspace(0.025, 149.975, 3000, retstep=True)
    rise_prior = 2 * multivariate_normal(0, 50.0**2).pdf(rises) * step
    total, first, second = 0, 0, 0
    for group, log_prior in zip(
        member[model._first] + member[model._second], model._log_prior, strict=True
    ):
        rest = data - np.outer(rises, rows @ group)
        weight = np.exp(log_prior) * rise_prior * law.pdf(rest)
        means = (1 + np.outer(rises, group) + (rest - law.mean) @ gain.T) @ averaging.T
        total, first, second = (
            total + weight.sum(),
            first + weight @ means,
            second + weight @ means**2,
        )
    mean, variance = raised.moments()
    assert_allclose(raised.evidence, np.log(total), atol=0.1)
    assert_allclose(mean, first[:cells] / total, rtol=0.02)
    expected = left + second / total - (first / total) ** 2
    sized = averaging.any(axis=1)
    assert_allclose(variance[sized], expected[sized], rtol=0.05)

"""Each model's algebra against dense matrices and brute-force integration."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import gamma, multivariate_normal, poisson

from decon_core.methods.base import Block
from decon_core.methods.informed import flat_or_clade, held_out
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.features import anatomy_features, atlas_features
from decon_core.methods.informed.latent_field import LatentField
from decon_core.methods.informed.link import link, slope_at
from decon_core.methods.informed.method import Informed
from decon_core.methods.informed.observations import GateErrors, Gates, Likelihood, Observations
from decon_core.methods.informed.posterior import Contrasts, LowRank, Posterior
from decon_core.methods.informed.reference import LearntReference, ReferencePrior
from decon_core.methods.informed.terms import (
    CELLS,
    CLADES,
    LEVEL,
    SCATTER,
    Terms,
    pack_features,
    starting_variances,
)
from decon_core.methods.informed.tree_covariance import TreeCovariance
from decon_core.problem import Design, Noise, TypeProfiles


def inherited_covariance(tree, variances):
    """From the definition: each node's effect, correlated with its partner's."""
    anatomy, cells = tree.anatomy, np.arange(len(tree.anatomy))
    member = (anatomy.lineage_start[:, None] <= cells) & (cells < anatomy.lineage_stop[:, None])
    correlation = np.eye(len(member))
    for node, partner in enumerate(anatomy.tree.partner if anatomy.tree else []):
        if partner >= 0:
            correlation[node, partner] = CONSTANTS.mirror_correlation
    effects = member.T * tree._node_sd * np.sqrt(variances[tree._node_term])
    return effects @ correlation @ effects.T


def dense(posterior, tree):
    covariance = np.diag(posterior.independent)
    for block in posterior.blocks:
        columns = block.columns * (1 if block.scale is None else block.scale[:, None])
        covariance += (columns * block.weights) @ columns.T
    if posterior.inherited:
        scale, variances = posterior.inherited
        covariance += inherited_covariance(tree, variances) * np.outer(scale, scale)
    return covariance


def field_for(anatomy, rng, noise=0.01):
    matrix = np.vstack([np.ones(len(anatomy)), rng.random((5, len(anatomy))) < 0.3])
    gates = Gates(Design(matrix, anatomy, Noise.independent(noise, 6)))
    features, profiles = atlas_features(anatomy, rng.exponential(size=(len(anatomy), 4)))
    learnt = pack_features(features | anatomy_features(anatomy), profiles)
    terms = Terms(gates, learnt, np.arange(len(anatomy)))
    return LatentField(terms, Likelihood(gates, GateErrors.none(6)), starting_variances(anatomy))


def prior_covariance(terms, variances, emphasis):
    covariance = (terms.features * emphasis * variances[terms.feature_term]) @ terms.features.T
    covariance += (variances[CELLS] + variances[SCATTER]) * np.eye(len(covariance))
    return covariance + inherited_covariance(terms.tree, variances[CLADES])


def observed(field, levels):
    gates = field.likelihood.gates
    return Observations.of(Block(("a",), (gates.design.matrix @ levels)[None], np.ones(1)), gates)


def test_a_posterior_gives_the_moments_of_its_dense_covariance(anatomy, averaging):
    rng, tree, cells = np.random.default_rng(0), TreeCovariance(anatomy), len(anatomy)
    blocks = [
        LowRank(rng.normal(size=(cells, 3)), rng.normal(size=3), rng.random(cells)),
        LowRank(rng.normal(size=(cells, 2)), rng.random(2)),
    ]
    first = Posterior(
        rng.random(cells), rng.random(cells), blocks, (rng.random(cells), rng.random(3))
    )
    second = Posterior(rng.random(cells), rng.random(cells), blocks[1:])
    mixed, gap = Posterior.mixture([first, second], np.array([0.3, 0.7])), first.mean - second.mean
    expected = 0.3 * dense(first, tree) + 0.7 * dense(second, tree) + 0.21 * np.outer(gap, gap)

    targets = np.diag(averaging @ expected @ averaging.T)
    assert_allclose(np.concatenate(mixed.variances(tree)), targets, atol=1e-10)
    weights = rng.normal(size=(4, cells)) * (rng.random((4, cells)) < 0.4)
    assert_allclose(mixed.covariance_with(weights[0], tree), expected @ weights[0], atol=1e-10)
    found = mixed.contrast_variances(Contrasts(weights, tree))
    assert_allclose(found, np.diag(weights @ expected @ weights.T))


@pytest.mark.parametrize(("noise", "tolerance"), [(0.01, 1e-6), (0.1, 2e-3)])
def test_the_fields_posterior_is_that_of_the_linearised_model(anatomy, noise, tolerance):
    rng = np.random.default_rng(1)
    field = field_for(anatomy, rng, noise)
    mean, unexplained = rng.exponential(size=(2, len(anatomy)))
    errors = np.diag((noise * field.rows @ mean) ** 2)
    posterior = field.posterior(mean, np.ones(len(mean)), field.variances, errors, unexplained)

    slope, emphasis = posterior.inherited[0], field.terms.emphasis(mean[None])[0][0]
    before = prior_covariance(field.terms, field.variances, emphasis) * np.outer(slope, slope)
    precision = np.linalg.inv(before + np.diag(unexplained))
    after = np.linalg.inv(precision + field.rows.T @ np.linalg.solve(errors, field.rows))
    assert_allclose(dense(posterior, field.terms.tree), after, atol=tolerance * after.max())


def test_a_converged_field_is_the_mode_of_its_prior_and_data(anatomy):
    rng = np.random.default_rng(2)
    field = field_for(anatomy, rng)
    data, baseline = observed(field, rng.gamma(2, 0.5, len(anatomy))), np.ones((1, len(anatomy)))
    state = field.start(1)
    for step in range(60):
        field.advance(state, data, baseline, np.arange(1), step)
    (levels, slope), variances = link(state.field[0]), state.variances[0].copy()
    variances[SCATTER] = 0
    prior = prior_covariance(field.terms, variances, field.terms.emphasis(levels[None])[0][0])
    force = slope * (state.dual_weights[0] @ field.rows)
    assert_allclose(state.field[0], prior @ force, atol=1e-3)
    assert_allclose(field.rows @ state.levels[0], data.averages[0], rtol=0.01)


def test_the_slope_is_the_links_derivative():
    field = np.linspace(-8, 30, 50)
    levels, slope = link(field)
    assert_allclose(slope, (link(field + 1e-6)[0] - link(field - 1e-6)[0]) / 2e-6, rtol=1e-6)
    assert_allclose(slope_at(levels), slope)
    assert_allclose(link(np.zeros(1)), 1)


def test_a_held_out_gate_is_the_normal_conditional(anatomy, monkeypatch):
    monkeypatch.setattr(held_out, "_AMPLITUDES", np.array([0.01]))
    rng = np.random.default_rng(3)
    field = field_for(anatomy, rng)
    data = observed(field, rng.gamma(100, 0.01, len(anatomy)))
    mean, variance = held_out.HeldOut(field, np.ones(len(anatomy))).predict(data, np.ones(1))

    variances = np.append(0.01 * field.variances[:LEVEL], field.variances[LEVEL])
    signal = field.rows @ prior_covariance(field.terms, variances, 1) @ field.rows.T
    total = signal + field.likelihood.near(data, data.averages)[1][0]
    for gate, size in enumerate(field.likelihood.gates.sizes):
        rest = np.arange(6) != gate
        gain = np.linalg.solve(total[rest][:, rest], total[rest, gate])
        assert_allclose(mean[0, gate] / size, 1 + gain @ (data.averages[0, rest] - 1), rtol=1e-6)
        left = total[gate, gate] - gain @ total[rest, gate]
        assert_allclose(variance[0, gate] / size**2, left, rtol=0.1)


@pytest.mark.parametrize("change", [3, -0.8])
def test_flat_and_clade_models_match_brute_force_integration(
    anatomy, averaging, monkeypatch, change
):
    scatter = 0.03
    monkeypatch.setattr(flat_or_clade, "_SCATTERS", np.array([scatter]))
    monkeypatch.setattr(flat_or_clade, "_SCATTER_PRIOR", np.zeros(1))
    monkeypatch.setattr(flat_or_clade, "_KEPT", 1000)
    monkeypatch.setattr(CONSTANTS, "rise", 50.0)  # wide enough not to be widened
    cells, tree = len(anatomy), TreeCovariance(anatomy)
    rows, errors = field_for(anatomy, np.random.default_rng(2)).rows, 1e-3 * np.eye(6)
    data = rows @ (1 + change * (np.arange(cells) >= cells - 6))
    model = flat_or_clade.FlatOrClade(flat_or_clade.Candidates(tree), rows)
    flat, changed = model.fit(data, errors)

    background = 1 + scatter * np.eye(cells)
    normal = multivariate_normal(np.ones(6), rows @ background @ rows.T + errors)
    gain = background @ rows.T @ np.linalg.inv(normal.cov)
    left = background - gain @ rows @ background
    assert_allclose(flat.log_evidence, normal.logpdf(data))
    assert_allclose(flat.posterior().mean, 1 + gain @ (data - 1))
    assert_allclose(dense(flat.posterior(), tree), left, atol=1e-10)
    if anatomy.tree is None:
        assert changed is None
        return

    total, first, second = 0, 0, 0
    for scale, log_priors in zip((50.0, -CONSTANTS.fall), model.log_prior, strict=True):
        standard = np.linspace(0.0005, 0.9995, 1000) ** 2 * 4
        prior = 2 * multivariate_normal(0, 1).pdf(standard) * np.gradient(standard)
        for group, log_prior in zip(model.members.toarray(), log_priors, strict=True):
            rest = data - np.outer(scale * standard, rows @ group)
            weight = np.exp(log_prior) * prior * normal.pdf(rest)
            means = (1 + np.outer(scale * standard, group) + (rest - 1) @ gain.T) @ averaging.T
            total, first, second = (
                total + weight.sum(),
                first + weight @ means,
                second + weight @ means**2,
            )
    posterior, sized = changed.posterior(), averaging.any(axis=1)
    assert_allclose(changed.log_evidence, np.log(total), atol=0.1)
    assert_allclose(posterior.mean, first[:cells] / total, rtol=0.02)
    expected = np.diag(averaging @ left @ averaging.T) + second / total - (first / total) ** 2
    assert_allclose(np.concatenate(posterior.variances(tree))[sized], expected[sized], rtol=0.05)


def test_a_genes_own_profile_matches_quadrature(lab):
    reads, depth = np.array([[0.0, 3, 40]]), np.array([1e3, 1e4, 3e4])
    reference = TypeProfiles(tuple("abc"), reads, depth, np.arange(len(lab.anatomy)) % 3)
    problem = replace(lab.problem(lab.totals(lab.genes[:1]), 0.2), reference=reference)
    learnt = LearntReference.from_arrays(Informed.learn(problem, {}))
    prior = ReferencePrior(learnt, Gates(problem.design), np.arange(25), np.arange(3))
    expected = np.array([[0.5, 2, 0.7]])
    mean, variance = prior._own_profiles(reads, expected)

    z = np.geomspace(1e-12, 500, 40_000)
    parts = [gamma(a, scale=centre / a).pdf(z) for a, centre in CONSTANTS.reference_departures]
    exposure = reads.sum() * depth / depth.sum() * expected[0]
    weights = learnt.mixture @ parts * z * poisson.pmf(reads.T, np.outer(exposure, z))
    first, second = (weights @ z**power / weights.sum(axis=1) for power in (1, 2))
    assert_allclose(mean[0], expected[0] * first, rtol=1e-3)
    assert_allclose(variance[0], expected[0] ** 2 * (second - first**2), rtol=1e-3)

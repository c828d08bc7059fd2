"""Learning how to use a reference, from the genes that it shares with the experiment.

Each is a labelled example: its profile over types goes with its profile over samples. If the two
do not agree across genes, as with wrong gene names, neither the map nor own profiles are used.
"""

import numpy as np
from scipy.special import logit

from decon_core.arrays import Floats, Ints
from decon_core.measurement.estimated_sorting import host_types
from decon_core.methods.base import Block
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.model_average import trust_in_prior
from decon_core.methods.informed.observations import Gates
from decon_core.methods.informed.reference import LearntReference, ReferencePrior
from decon_core.methods.informed.terms import CELLS, SCATTER, Terms, starting_variances
from decon_core.problem import Problem

_MOST_EXAMPLES, _MOST_FOR_MIXTURE = 8000, 400
_FEWEST_READS = 3
_VALUES_AT_ONCE = 2**18
_RANDOM_FEATURES = 256
_SMOOTHING_NOISE = 0.15
_LARGEST_LEVEL = 100.0  # over the gene's average: one read in a shallow type teaches no more
_SLOPES = (0.1, 0.4)  # of measured on predicted log ratios: no agreement, and full


def learn_reference(
    problem: Problem, gates: Gates, terms: Terms, samples: Ints, cells: Ints
) -> LearntReference:
    learnt = _before_examples(problem, gates, terms, samples, cells)
    prior = ReferencePrior(learnt, gates, samples, cells)
    block = _examples(problem, samples)
    if not len(block):
        return learnt
    logs, reads = prior.log_ratios(block), prior.reads(block)
    weights = reads.sum(axis=1) / (reads.sum(axis=1) + CONSTANTS.reference_reads)

    predicted = prior.predicted_log_ratios(reads)
    centred = predicted - np.average(predicted, axis=0, weights=weights)
    # A slope of 1 is worth a little, so that a few examples do not condemn a reference.
    slope = (weights @ np.vecdot(logs, centred) + 0.1) / (weights @ (centred**2).sum(axis=1) + 0.1)
    agreement = float(np.interp(slope, _SLOPES, (0, 1)))
    learnt.log_odds = np.array(logit(0.99 * agreement))
    weighted, identity = predicted.T * weights, np.eye(logs.shape[1])
    learnt.transfer = np.linalg.solve(weighted @ predicted + identity, weighted @ logs + identity).T
    residuals = logs - predicted @ learnt.transfer.T, logs
    learnt.whitening = np.array([_whitening(each, weights) for each in residuals])

    trust = agreement * trust_in_prior(gates.rank)
    learnt.coefficients = trust * _ridge_regression(prior, logs, reads, weights)
    some = slice(None, None, max(len(block) // _MOST_FOR_MIXTURE, 1))
    odds = prior.components(reads[some], prior.expected(logs[some]))[0]
    odds = odds.reshape(len(odds), -1)
    for _ in range(40):  # expectation maximisation
        learnt.mixture = learnt.mixture * (odds @ (1 / (learnt.mixture @ odds))) + 1
        learnt.mixture /= learnt.mixture.sum()
    return learnt


def _before_examples(
    problem: Problem, gates: Gates, terms: Terms, samples: Ints, cells: Ints
) -> LearntReference:
    reference, width = problem.reference, len(problem.samples)
    assert reference is not None
    genes, types = np.flatnonzero(reference.reads.sum(axis=1) > 0), len(reference.depth)
    cell_type = host_types(reference.type_of_cell, problem.design.anatomy)
    members = 1.0 * (cell_type[cells] == np.arange(types)[:, None])
    smoother, make_up = np.zeros((types, width)), np.zeros((width, types))
    sizes = np.maximum(members.sum(axis=1, keepdims=True), 1)
    smoother[:, samples] = members @ _smoother(gates, terms) / sizes
    make_up[samples] = gates.sample_rows @ members.T
    make_up += (1 - make_up.sum(axis=1, keepdims=True)) / types  # cells of no type are average
    random, gammas = np.random.default_rng(0), len(CONSTANTS.reference_departures)
    reads = np.empty((len(genes), types), np.float32)
    for rows in np.array_split(np.arange(len(reads)), 1 + reads.size // _VALUES_AT_ONCE):
        reads[rows] = reference.reads[genes[rows]]
    return LearntReference(
        genes=np.array(problem.genes, dtype=str)[genes],
        reads=reads,
        depth=reference.depth,
        cell_type=cell_type,
        typed=reference.type_of_cell >= 0,
        make_up=make_up,
        smoother=smoother,
        directions=random.normal(0, 1.2 / np.sqrt(width), (_RANDOM_FEATURES, 2 * width)),
        cuts=random.normal(0, 0.5, _RANDOM_FEATURES),
        coefficients=np.zeros((types, 1 + 2 * width + _RANDOM_FEATURES)),
        mixture=np.full(gammas, 1 / gammas),
        transfer=np.eye(width),
        log_odds=np.array(0.0),
        whitening=np.array([np.eye(width)] * 2),
    )


def _examples(problem: Problem, samples: Ints) -> Block:
    """The genes with most reads in the reference, of those measured in these samples."""
    assert problem.reference is not None
    reads = problem.reference.reads.sum(axis=1)
    sums = problem.totals.sum(axis=1, where=np.isin(np.arange(len(problem.samples)), samples))
    genes = np.flatnonzero((sums > 0) & (reads >= _FEWEST_READS))
    genes = genes[np.lexsort([sums[genes], -reads[genes]])][:_MOST_EXAMPLES]
    names, totals = (problem.genes[gene] for gene in genes), problem.totals[np.ix_(genes, samples)]
    return Block(tuple(names), totals, np.ones(len(genes)))


def _ridge_regression(
    prior: ReferencePrior, logs: Floats, reads: Floats, weights: Floats
) -> Floats:
    """Types × predictors, for what the plain estimate misses. Shallow types are shrunk more."""
    plain, shares = prior.plain(logs), prior.depth_shares
    levels = np.minimum(reads / (reads.sum(axis=1, keepdims=True) * shares), _LARGEST_LEVEL)
    missed = levels * (plain @ shares)[:, None] - plain
    predictors = prior.predictors(logs)
    weighted = predictors.T * weights
    strengths, axes = np.linalg.eigh(weighted @ predictors)
    ridge = CONSTANTS.reference_ridge * (1 + CONSTANTS.reference_depth / prior.learnt.depth)
    return (axes @ (axes.T @ (weighted @ missed) / (strengths[:, None] + ridge))).T


def _whitening(residuals: Floats, weights: Floats) -> Floats:
    """Of their second moments, shrunk towards the diagonal."""
    moments = ((residuals.T * weights) @ residuals + np.eye(residuals.shape[1])) / (
        weights.sum() + 10
    )
    return np.linalg.inv(np.linalg.cholesky(moments + np.diag(moments.diagonal() / 10)))


def _smoother(gates: Gates, terms: Terms) -> Floats:
    """Cells × samples: the field's posterior mean for each unit of a sample's log ratio."""
    variances = starting_variances(gates.design.anatomy)
    ones, even = np.ones(gates.rows.shape[1]), np.ones(len(terms.feature_term), terms.precision)
    own = (variances[CELLS] + variances[SCATTER] / 4) * ones
    shared = terms.covariance_with_gates(ones, variances, even, own)[1][:, : len(gates)]
    total = gates.rows @ shared + _SMOOTHING_NOISE * np.eye(len(gates))
    return shared @ np.linalg.solve(total, gates.pooling)

"""Empirical Bayes: the prior that a sample of the experiment's genes calls for.

All sampled genes take Gauss-Newton steps together. After each, the terms' variances and the gates'
errors move to where the genes' pooled evidence is greatest, by MacKay's fixed point, and the
models' prior probabilities follow by expectation maximisation.
"""

import numpy as np

from decon_core.arrays import Arrays, Floats, Ints
from decon_core.measurement.replicates import without_outliers
from decon_core.methods.base import Block
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.features import problem_features, rescaled
from decon_core.methods.informed.gate_errors import ErrorLearner
from decon_core.methods.informed.latent_field import FieldState, LatentField
from decon_core.methods.informed.model_average import FIELD, FLAT, ModelAverage, trust_in_prior
from decon_core.methods.informed.observations import GateErrors, Gates, Likelihood, Observations
from decon_core.methods.informed.reference import ReferencePrior
from decon_core.methods.informed.reference_learning import learn_reference
from decon_core.methods.informed.second_moments import feature_scales
from decon_core.methods.informed.terms import LEVEL, Terms, pack_features, starting_variances
from decon_core.problem import Problem

_NOISY_GENES, _EXACT_GENES, _FEWEST_GENES = 640, 192, 4  # that are sampled
_MANY_GATES = 36  # beyond which fewer are, as each costs more and says more
_ENOUGH_READS = 20  # in the average sample, for a gene to say much
_STEPS, _FIRST_UPDATE, _SETTLING = 11, 2, (3, 6, 9)
_BASELINE_GENES, _BASELINE_BATCHES = 32, 5
_DECISIVE = 12.0  # log evidence for or against a shared baseline


def learn(problem: Problem) -> Arrays:
    """Everything that solving a gene needs from the atlas, the reference and the other genes."""
    samples = _common_samples(problem)
    cells = np.flatnonzero(problem.design.matrix[samples].any(axis=0))
    gates, genes = Gates(problem.design.subset(samples, cells)), _telling_genes(problem, samples)
    features, profiles = problem_features(problem)
    averages = (problem.totals[np.ix_(genes, samples)] / gates.design.sizes) @ gates.pooling.T
    seen = {term: columns[cells] for term, columns in features.items()}
    learnt = pack_features(rescaled(features, feature_scales(seen, gates, averages)), profiles)
    terms, block = Terms(gates, learnt, cells), _sample(problem, genes, samples, len(gates))
    baseline = np.ones(len(problem.design.anatomy))
    if problem.reference is not None:
        reference = learn_reference(problem, gates, terms, samples, cells)
        learnt |= reference.as_arrays()
        baselines = ReferencePrior(reference, gates, samples, cells).baselines(block).mean
    else:
        if problem.units == "totals":  # in CPM every cell has the same sum, so none is brighter
            baseline = _shared_baseline(gates, terms, block, features["brightness"][:, 0], cells)
        baselines = np.tile(baseline[cells], (len(block), 1))
    errors = ErrorLearner(problem, gates, samples, block)
    variances, probabilities = _learn_prior(problem, gates, terms, block, baselines, errors)
    return learnt | {
        "baseline": baseline,
        "abundance_known": np.array(problem.abundance_known and problem.composition_error is None),
        "term_variances": variances,
        "model_probabilities": probabilities,
        **errors.errors.as_arrays(gates, samples, len(problem.samples)),
    }


def _common_samples(problem: Problem) -> Ints:
    """The samples that most genes have, or else all that hold any cell."""
    missing, held = np.isnan(problem.totals), problem.design.sizes > 0
    common = held & (2 * missing.sum(axis=0) <= len(missing))
    return np.flatnonzero(common if common.any() else held)


def _telling_genes(problem: Problem, samples: Ints) -> Ints:
    """The well-measured genes, sorted by their profiles so that their order cannot matter."""
    design = problem.design
    totals, sizes = problem.totals[:, samples], design.sizes[samples]
    usable = totals.sum(axis=1) > 0  # NaN fails too
    if problem.uncounted is not None:
        usable &= ~problem.uncounted
    if design.noise and design.noise.read_size[samples].all():
        counted = usable & ((totals / design.noise.read_size[samples]).mean(1) >= _ENOUGH_READS)
        usable = counted if counted.any() else usable
    genes = np.flatnonzero(usable)
    return genes[np.argsort((totals[genes] / sizes).sum(axis=1) / totals[genes].max(axis=1))]


def _sample(problem: Problem, genes: Ints, samples: Ints, gates: int) -> Block:
    """Evenly spaced among the genes."""
    design, sizes = problem.design, problem.design.sizes[samples]
    most = _NOISY_GENES if design.noise else _EXACT_GENES
    most = max(int(most * min(_MANY_GATES / gates, 1) ** 2), _FEWEST_GENES)
    count = min(most, len(genes))
    genes = genes[(np.arange(count) * 2 + 1) * len(genes) // max(2 * count, 1)]
    totals = without_outliers(problem.totals[genes], design)[0][:, samples]
    scale = totals.max(axis=1, initial=0) / sizes.max()
    return Block(tuple(problem.genes[gene] for gene in genes), totals / scale[:, None], scale)


def _shared_baseline(
    gates: Gates, terms: Terms, block: Block, brightness: Floats, cells: Ints
) -> Floats:
    """Flat, or following the atlas's brightness if the genes' evidence says so.

    Imaged protein builds up over time as the reporters do, and mRNA does not.
    """
    likelihood = Likelihood(gates, GateErrors.none(len(gates)))
    field = LatentField(terms, likelihood, starting_variances(gates.design.anatomy))

    def baseline(power: float) -> Floats:
        levels = np.exp(power * brightness)
        return levels / levels.mean()

    def log_evidence(genes: Block, power: float) -> Floats:
        baselines = np.tile(baseline(power)[cells], (len(genes), 1))
        return field.fit(Observations.of(genes, gates), baselines).log_evidence

    gain, batches = 0.0, -(-len(block) // _BASELINE_GENES)
    for first in range(min(batches, _BASELINE_BATCHES)):
        genes = block[first::batches]
        gains = log_evidence(genes, CONSTANTS.brightness_power) - log_evidence(genes, 0)
        gain += np.nan_to_num(gains).clip(-3, 3).sum()  # no one gene may decide
        if abs(gain) > _DECISIVE:
            break
    share = np.clip(0.5 + gain / (2 * _DECISIVE), 0, 1) * len(block) / (len(block) + 3)
    return baseline(CONSTANTS.brightness_power * share * trust_in_prior(gates.rank))


def _learn_prior(
    problem: Problem,
    gates: Gates,
    terms: Terms,
    block: Block,
    baseline: Floats,
    learner: ErrorLearner,
) -> tuple[Floats, Floats]:
    """The terms' variances and the models' prior probabilities. `learner` is updated on the way."""
    trust, observed = trust_in_prior(gates.rank), Observations.of(block, gates)
    variances = start = starting_variances(gates.design.anatomy)
    probabilities = np.array(CONSTANTS.model_probabilities)
    field = LatentField(terms, Likelihood(gates, learner.errors), variances)
    state, weights = field.start(len(block)), np.ones(len(block))
    average = ModelAverage(field, own_baselines=problem.reference is not None)
    for step in range(_STEPS):
        field.likelihood, field.variances = Likelihood(gates, learner.errors), variances
        field.advance(state, observed, baseline, np.arange(len(state)), step)
        if not (intact := np.isfinite(state.log_evidence + state.levels.sum(axis=1))).all():
            observed, state = observed[intact], state[intact]
            baseline, weights = baseline[intact], weights[intact]
        if not len(state):
            break
        fitted = state.levels @ gates.rows.T
        if step in (_SETTLING[0], _STEPS - 1):
            data = average.data(observed, baseline, fitted, state.misfit_scale)
            odds = average.odds(state, map(average.fit_linear, data, state.levels))
            probabilities, by_gene = _model_probabilities(odds, trust)
            weights = 1 - by_gene[:, FLAT + 1 :].sum(axis=1)  # a flat gene is a field too
        if _FIRST_UPDATE <= step < _STEPS - 1:
            variances = _term_variances(state, variances, start, trust * weights)
            learner.update(state, fitted, weights, step in _SETTLING)
    # A faint field then imitates a flat gene, so the evidence cannot show that those are rare.
    if (baseline == 1).all():
        least = CONSTANTS.least_flat_odds * probabilities[FIELD]
        probabilities[FLAT] = max(probabilities[FLAT], least)
    return variances, probabilities / probabilities.sum()


def _term_variances(state: FieldState, variances: Floats, start: Floats, weights: Floats) -> Floats:
    """The terms' proportions follow the pooled evidence, and their sum the typical amplitude."""
    prior = CONSTANTS.starting_weight
    length = weights @ (state.squared_length * state.variances / state.expected_variances)
    length, freedom = length[:LEVEL] + 1e-12, (weights @ state.freedom)[:LEVEL] + 1e-12
    ratio, drift = length / freedom, (variances / start)[:LEVEL]
    ratio, drift = (x / np.exp(np.average(np.log(x), weights=freedom)) for x in (ratio, drift))
    overall = np.exp(weights @ np.log(state.amplitude) / (weights.sum() + prior))
    state.amplitude /= overall
    factors = overall * (freedom * ratio + prior / drift) / (freedom + prior)
    return variances * np.append(factors, 1)


def _model_probabilities(odds: Floats, trust: float) -> tuple[Floats, Floats]:
    """The models' prior probabilities, and each gene's posterior ones."""
    start = probabilities = np.array(CONSTANTS.model_probabilities)
    for _ in range(20):
        by_gene = odds * probabilities / (odds @ probabilities)[:, None]
        probabilities = trust * by_gene.sum(axis=0) + CONSTANTS.model_weight * start
        probabilities = probabilities / probabilities.sum()
    return probabilities, by_gene

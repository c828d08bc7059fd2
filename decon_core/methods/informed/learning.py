"""What a sample of the genes tells about all: how common each model is, and which gates err."""

import numpy as np

from decon_core.arrays import Arrays, Floats, Ints
from decon_core.methods.base import Block, Status
from decon_core.methods.feasible import Feasible
from decon_core.methods.informed.explanation import normalised, row_sums
from decon_core.methods.informed.gates import gate_signs
from decon_core.methods.informed.observed import Observed
from decon_core.methods.informed.patterned import PatternedFit
from decon_core.methods.informed.rivals import USUAL_SHARES, Rivals, evidences
from decon_core.problem import Design, Problem

_SAMPLED_GENES = 64
_ENOUGH_READS = 20  # in the average sample, for a gene to say much
_SHARES_PRIOR = 8  # the usual shares count as this many genes
_LEAST_RANK = 8  # with fewer fractions, the others cannot check one
# The sizes of a gate's error that are weighed, as shares of all cells, and the first guess.
_ERRORS = np.append(0, np.geomspace(1e-3, 0.25, 16))
_FIRST_ERROR = 0.01
_ROUNDS = 3
_TAILS = 4  # degrees of freedom of the misfits, which are far from normal
_CONVINCING = 0.75  # gain in log likelihood for each gate, and a further 10 in all
_CAUTION = 1.5  # turns the squared scale of those heavy tails into a variance


def learn_across_genes(problem: Problem, profiles: Arrays) -> Arrays:
    """`shares` of the models, and `sort_error`: the samples' covariance at an average level 1."""
    samples, block = _sample(problem)
    sort_error = np.zeros((len(problem.samples),) * 2)
    if not len(block):
        return {"shares": USUAL_SHARES, "sort_error": sort_error}
    cells = np.flatnonzero(problem.design.matrix[samples].any(axis=0))
    design = problem.design.subset(samples, cells)
    rivals = Rivals(design, {name: values[cells] for name, values in profiles.items()})
    gates = gate_signs(problem)[samples]
    gates = gates[:, gates.any(axis=0)]
    directions = design.basis.coordinates @ gates

    def explained(variances: Floats) -> tuple[PatternedFit, Floats]:
        observed = Observed(block, design, (directions * variances) @ directions.T)
        with np.errstate(all="ignore"):
            fit = rivals.patterned.fit(observed)
            return fit, np.array([evidences(gene) for gene in rivals.explain(observed, fit)])

    variances = np.zeros(gates.shape[1])
    if len(design.basis.rows) >= _LEAST_RANK and not _exact(design, block):
        variances += (_FIRST_ERROR * design.sizes.max()) ** 2
    for _ in range(_ROUNDS):
        fit, evidence = explained(variances)
        shares, chances = _shares(evidence)
        if not variances.any():
            break
        variances = _gate_errors(design, fit, chances[:, 0], directions, variances)
    sort_error[np.ix_(samples, samples)] = (gates * _CAUTION * variances) @ gates.T
    return {"shares": shares, "sort_error": sort_error}


def _sample(problem: Problem) -> tuple[Ints, Block]:
    """The samples that most genes have, and genes spread evenly over their profiles there.

    The choice depends on neither the genes' order nor their names.
    """
    design = problem.design
    missing = np.isnan(problem.totals)
    samples = np.flatnonzero((2 * missing.sum(axis=0) <= len(missing)) & (design.sizes > 0))
    totals = problem.totals[:, samples]
    totals = totals[totals.sum(axis=1) > 0]  # NaN fails too
    if design.noise and design.noise.read_size[samples].all() and len(totals):
        counted = (totals / design.noise.read_size[samples]).mean(axis=1) >= _ENOUGH_READS
        totals = totals[counted] if counted.any() else totals
    if len(totals) > _SAMPLED_GENES:
        order = np.argsort((totals / design.sizes[samples]).sum(axis=1) / totals.max(axis=1))
        totals = totals[
            order[(np.arange(_SAMPLED_GENES) * 2 + 1) * len(order) // (2 * _SAMPLED_GENES)]
        ]
    scale = totals.max(axis=1, initial=0) / design.sizes[samples].max(initial=0)
    return samples, Block(("",) * len(totals), totals / scale[:, None], scale)


def _exact(design: Design, block: Block) -> bool:
    """Data said to be exact are believed, until some gene's are impossible."""
    return design.noise is None and Status.ADJUSTED not in Feasible(design).fit(block).status


def _shares(evidence: Floats) -> tuple[Floats, Floats]:
    """The models' shares by expectation maximisation, and each gene's chance of each model."""
    odds = np.nan_to_num([normalised(gene)[0] for gene in evidence])
    shares = USUAL_SHARES
    for _ in range(20):
        chances = odds * shares / np.maximum(odds @ shares, 1e-300)[:, None]
        shares = chances.sum(axis=0) + _SHARES_PRIOR * USUAL_SHARES
        shares = shares / shares.sum()
    return shares, chances


def _gate_errors(
    design: Design, fit: PatternedFit, chances: Floats, directions: Floats, assumed: Floats
) -> Floats:
    """The error variance that best explains how each gate departs from what the rest predict."""
    usable = chances > 0
    information = row_sums(directions.T @ fit.inverse[usable], directions.T)
    misfit = fit.pull[usable] @ directions / information
    squared_level = fit.levels[usable].mean(axis=1, keepdims=True) ** 2
    predicted = np.maximum(1 / information - assumed * squared_level, 1e-9)
    candidates = (_ERRORS * design.sizes.max()) ** 2
    spread = predicted + candidates[:, None, None] * squared_level
    density = -(np.log(spread) + (_TAILS + 1) * np.log1p(misfit**2 / (_TAILS * spread))) / 2
    likelihood = chances[usable] @ density
    gain = (likelihood.max(axis=0) - likelihood[0]).sum()
    return candidates[likelihood.argmax(axis=0)] * (gain > 10 + _CONVINCING * len(assumed))

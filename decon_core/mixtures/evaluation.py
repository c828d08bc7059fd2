"""The evaluation of Lindsay et al.: mixtures simulated from single cells, solved, and scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.errors import InputError
from decon_core.mixtures.fitting import simplex_least_squares
from decon_core.mixtures.markers import choose_markers
from decon_core.mixtures.model import Measured, Model
from decon_core.mixtures.proportions import estimate_proportions
from decon_core.mixtures.reference import Cells, Reference, dense, spaced
from decon_core.mixtures.signatures import Multiplicative, least_squares

MIXTURE_COUNTS = (10, 20, 50, 100, 200, 300)
ESTIMATORS = ("default", "lindsay")
_CELLS_IN_MIXTURE = 50
_MOST_LEFT_OUT = 100
_MOST_CELLS = 500  # of one type, to draw mixtures from


@dataclass(frozen=True, eq=False)
class Trial:
    """One estimator on one simulation: proportions, and the signatures of the genes left out."""

    estimator: str
    repeat: int
    true_proportions: Floats
    proportions: Floats
    covered: float
    genes: Ints
    true_signatures: Floats
    signatures: Floats

    def centred_logs(self) -> tuple[Floats, Floats]:
        """True and estimated, in log2 less each gene's mean, after adding 1% of its top level."""
        floor = 0.01 * self.true_signatures.max(axis=1, keepdims=True)
        true, found = np.log2(self.true_signatures + floor), np.log2(self.signatures + floor)
        return true - true.mean(axis=1, keepdims=True), found - found.mean(axis=1, keepdims=True)

    def scores(self) -> dict[str, float]:
        errors = np.abs(self.signatures - self.true_signatures).sum(axis=1)
        return {
            "proportion_error": float(np.abs(self.proportions - self.true_proportions).mean()),
            "proportion_concordance": concordance(self.true_proportions, self.proportions),
            "interval_coverage": self.covered,
            "signature_error": float(np.median(errors / self.true_signatures.sum(axis=1))),
            "signature_concordance": concordance(*self.centred_logs()),
        }


def concordance(true: Floats, found: Floats) -> float:
    """Lin's coefficient: 1 only on the diagonal, where Pearson's accepts any line."""
    apart = true.var() + found.var() + (true.mean() - found.mean()) ** 2
    return float(1 - ((true - found) ** 2).mean() / apart)


def simulate_mixtures(
    pools: Sequence[Floats], count: int, rng: np.random.Generator, cells: int = _CELLS_IN_MIXTURE
) -> tuple[Floats, Floats]:
    """Mixtures × genes and their true proportions, from each type's pool of cells × genes.

    Concentrations are uniform and scaled to sum to 1; cells are drawn with replacement.
    """
    shares = rng.random((count, len(pools)))
    drawn = rng.multinomial(cells, shares / shares.sum(axis=1, keepdims=True))
    mixtures = np.zeros((count, pools[0].shape[1]))
    for pool, numbers in zip(pools, drawn.T, strict=True):
        mixtures += rng.multinomial(numbers, np.full(len(pool), 1 / len(pool))) @ pool
    return mixtures / cells, drawn / cells


def evaluate(
    cells: Cells,
    labels: Ints,
    counts: Sequence[int] = MIXTURE_COUNTS,
    repeats: int = 3,
    seed: int = 0,
) -> list[Trial]:
    """Half of each type's cells make the reference, and the other half the mixtures."""
    sizes = np.bincount(labels[labels >= 0])
    if sizes.min() < 2:
        raise InputError("The evaluation needs two cells of every type. Drop --evaluate.")
    rng, trials = np.random.default_rng(seed), []
    for repeat in range(repeats):
        halved, mixed = labels.copy(), []
        for label, size in enumerate(sizes):
            rows = rng.permutation(np.flatnonzero(labels == label))[: size // 2]
            halved[rows] = -1
            mixed.append(np.sort(rows[:_MOST_CELLS]))
        reference = Reference.average(cells, halved)
        genes = np.flatnonzero(reference.mean.sum(axis=1) > 0)
        genes = genes[choose_markers(Model.of(reference.of_genes(genes)))]
        reference = reference.of_genes(genes)
        pools = [dense(cells[rows][:, genes]).astype(float) for rows in mixed]
        pools = [
            np.where(np.isnan(pool), level, pool)
            for pool, level in zip(pools, reference.mean.T, strict=True)
        ]
        truth = np.transpose([pool.mean(axis=0) for pool in pools])
        left_out = spaced(np.flatnonzero(truth.any(axis=1)), _MOST_LEFT_OUT)
        for count in counts:
            mixtures, proportions = simulate_mixtures(pools, count, rng)
            data = Measured.of(mixtures, "linear")
            for estimator in ESTIMATORS:
                plain = estimator == "lindsay"
                found = estimate_proportions(reference, data, plain=plain)
                lower, upper = found.interval
                covered = float(np.mean((lower <= proportions) & (proportions <= upper)))
                signatures = _leave_one_out(reference, data, left_out, plain)
                scored = (genes[left_out], truth[left_out], signatures)
                trials.append(Trial(estimator, repeat, proportions, found.mean, covered, *scored))
    return trials


def _leave_one_out(reference: Reference, data: Measured, left_out: Ints, plain: bool) -> Floats:
    """Each gene's signature, from proportions that were estimated without it."""
    model = Model.of(reference)
    amounts = model.fit(data)[0]
    prior = Multiplicative.learn(amounts, data.read_size, data.values.T)
    signatures = np.empty((len(left_out), len(reference.sizes)))
    for signature, gene in zip(signatures, left_out, strict=True):
        others = np.delete(np.arange(len(reference.mean)), gene)
        rest, values = data.of_genes(others), data.values[None, :, gene]
        if plain:
            solved = least_squares(
                simplex_least_squares(reference.mean[others], rest.values), values
            )
        else:
            design = model.of_genes(others).fit(rest, amounts)[0]
            solved = replace(prior, design=design).solve(values)
        signature[:] = solved["signature_mean"][0]
    return signatures

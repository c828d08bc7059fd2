"""Sorts of known make-up, with a single-cell reference of their cell types."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from decon_flows.fractions.read import read
from decon_flows.options import ProblemOptions, with_tables


def per_million(values):
    return values / values.sum() * 1e6


def request_for(**given):
    return read(*with_tables(ProblemOptions, given))


@dataclass
class TypedSorts:
    """`truth` and `reference` are genes × types, `shares` sorts × types."""

    truth: pd.DataFrame
    shares: pd.DataFrame
    counts: pd.DataFrame
    reference: pd.DataFrame

    @classmethod
    def make(cls, seed=0, genes=600, types=12, sorts=8, depth=2e4, platform=0.7, abundance=0.5):
        rng = np.random.default_rng(seed)
        levels = rng.lognormal(0, 1.2, (genes, 1)) * rng.gamma(0.7, 1, (genes, types))
        names = [f"g{n}" for n in range(genes)], [f"t{n:02}" for n in range(types)]
        truth = per_million(pd.DataFrame(levels, *names))
        passing = rng.random((sorts, types)) < 0.4
        passing[np.arange(types) % sorts, np.arange(types)] = True
        passing[np.arange(sorts), np.arange(sorts) % types] = True
        amounts = passing * rng.lognormal(0, abundance, types)
        shares = pd.DataFrame(amounts, [f"s{n}" for n in range(sorts)], truth.columns)
        shares = shares.div(shares.sum(axis=1), axis=0)
        seen = per_million(truth * rng.lognormal(0, platform, (genes, 1)))
        sorted_levels = truth @ shares.T * rng.lognormal(0, 0.15, (genes, sorts))
        return cls(truth, shares, drawn(sorted_levels, rng), drawn(seen * depth / 1e6, rng))

    @classmethod
    def of_neurons(cls, shared_data, seed=0):
        """Seventeen real sorts, with 1% of their reads set aside as the reference."""
        path = shared_data / "neurons/counts_by_type_and_sort.tsv.gz"
        counts = pd.read_csv(path, sep="\t", index_col=0).astype(int)
        kind, sort = (counts.columns.str.split("__").str[part] for part in (0, 1))
        aside = np.random.default_rng(seed).binomial(counts, 0.01)
        counts, aside = counts - aside, pd.DataFrame(aside, counts.index, counts.columns)
        reads = counts.sum().groupby([sort, kind]).sum().unstack(fill_value=0)
        truth, sorts, reference = (
            values.T.groupby(by).sum().T
            for values, by in ((counts, kind), (counts, sort), (aside, kind))
        )
        return cls(per_million(truth), reads.div(reads.sum(axis=1), axis=0), sorts, reference)

    @property
    def sort_matrix(self):
        return self.shares.div(self.shares.max(axis=1), axis=0)

    @property
    def shuffled(self):
        return self.reference.set_axis(np.random.default_rng(1).permutation(self.reference.index))

    def options(self, **changes):
        given = {"fractions": self.counts, "units": "counts", "reference": self.reference}
        given |= {"reference_units": "counts"} | changes
        return {name: value for name, value in given.items() if value is not None}

    def experiment(self, **changes):
        return request_for(**self.options(**changes)).experiment

    def problem(self, **changes):
        return self.experiment(**changes).problems[""]


def drawn(expected, rng):
    return pd.DataFrame(rng.poisson(expected), expected.index, expected.columns)


def shares_of(problem):
    design = problem.design
    shares = design.matrix / design.sizes[:, None]
    return pd.DataFrame(shares, list(problem.samples), list(design.anatomy.cells))

"""Each gene takes memory for a few numbers a gate, and none for each group or cluster."""

import tracemalloc

import numpy as np

from decon_core.analysis.clusters import cluster_genes
from decon_core.analysis.conditions import changes, folds
from decon_core.analysis.enrichment import Comparison
from decon_core.analysis.profiles import Profiles
from decon_core.analysis.regions import Level
from decon_core.numerics.blocks import GENES_AT_ONCE
from tests.support.planted import WORM, gates, lineage, measured


def bytes_for_each_further_gene(work, matrix, fewer):
    peaks, rng = [], np.random.default_rng(0)
    shapes = rng.lognormal(0, 1, (100, len(WORM))) * (
        1 + 20 * matrix[rng.integers(len(matrix), size=100)]
    )
    for genes in (100, fewer, 2 * fewer):  # the first makes the imports
        problems = [measured(shapes[np.arange(genes) % 100], matrix, rng) for _ in range(2)]
        tracemalloc.start()
        work(*problems)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return (peaks[2] - peaks[1]) / fewer


def test_comparing_conditions(monkeypatch):
    monkeypatch.setattr(changes, "_LEARNING_GENES", 200)
    monkeypatch.setattr(changes, "_MOST_SETS", 20)
    monkeypatch.setattr(folds, "_GENES_AT_ONCE", 512)
    matrix = np.vstack([gates(2), np.random.default_rng(0).random((8, len(WORM))) < 0.5])

    def work(first, second):
        found = changes.Changes.between(first, second)
        assert len(found.ratios.groups.sizes) > 400  # so the pattern has over 3,200 bytes a gene
        level = Level(*np.ones((2, len(first.genes))))
        folds.FoldPosterior.of(found, lineage("P0"), Comparison(level, level, 0 * level.mean))

    assert bytes_for_each_further_gene(work, matrix, GENES_AT_ONCE) < 2000


def test_clustering():
    def work(problem, _):
        assert cluster_genes(Profiles.of(problem), 60).max() > 30

    # Its seeding takes 3,000 genes, and then no more.
    assert bytes_for_each_further_gene(work, gates(10), 3000) < 8 * 8 * 11

"""What counts towards a library's size."""

import numpy as np
import pandas as pd
import pytest

from decon_core.measurement.libraries import dominant_genes

SAMPLES = ["a1", "a2", "b1", "b2"]
SORT = pd.DataFrame([[1, 0], [1, 0], [0, 1], [0, 1]], SAMPLES, ["c1", "c2"], dtype=float)


def flat(genes=200, variation=0.1, seed=0):
    rng = np.random.default_rng(seed)
    means = rng.lognormal(6, 1, (genes, 1)) * rng.lognormal(0, variation, (genes, 4))
    return pd.DataFrame(rng.poisson(means), columns=SAMPLES).rename(index="g{}".format)


def swamped(counts, names, low, high):
    share = np.array([low, low, high, high])
    each = (counts.sum() * share / (1 - share) / len(names)).round()
    return pd.concat([counts, pd.DataFrame([each] * len(names), names)])


def per_million(experiment):
    problem = experiment.problems[""]
    return pd.DataFrame(problem.totals / problem.per_unit, problem.genes, problem.samples)


@pytest.mark.parametrize("units", ["counts", "cpm"])
@pytest.mark.parametrize(
    ("names", "low", "high", "variation"),
    [
        (["x"], 0.05, 0.75, 0.1),
        (["x"], 0.05, 0.75, 1.0),
        (["x"], 0.05, 0.3, 0.1),
        (list("uvwxyz"), 0.02, 0.5, 0.1),
        (["rrn-3.1"], 0.05, 0.3, 1.0),
        (["ERCC-00002", "ERCC-00003"], 0.01, 0.02, 0.1),
    ],
)
def test_swamping_genes_and_spike_ins_move_no_other_gene(read, units, names, low, high, variation):
    clean = flat(variation=variation)
    counts = swamped(clean, names, low, high)
    given = counts if units == "counts" else counts / counts.sum() * 1e6
    experiment = read(given, sort_matrix=SORT, units=units)
    np.testing.assert_allclose(per_million(experiment)[:200], clean / clean.sum() * 1e6)
    assert all(name in experiment.notes[0] for name in names)
    plain = read(given, sort_matrix=SORT, units=units, library_size="total")
    np.testing.assert_allclose(per_million(plain), counts / counts.sum() * 1e6)


@pytest.mark.parametrize("genes", [5, 20, 30, 60, 200, 2000])
def test_real_differences_and_steady_giants_stay_in(genes):
    tables = [flat(genes, 0.7, seed) for seed in range(20)]
    tables.append(swamped(flat(genes), ["giant"], 0.5, 0.52))
    assert not any(dominant_genes(t.to_numpy(), list(t.index)).any() for t in tables)


def test_real_sorted_gut_keeps_every_gene(worm_table):
    counts = worm_table("intestine_facs_counts.tsv.gz")
    assert not dominant_genes(counts.to_numpy(), list(counts.index)).any()


@pytest.mark.parametrize("row", [0, 7, 200])
@pytest.mark.parametrize("name", ["Total", "TOTAL:", "colSums", "Gesamt", ""])
def test_a_row_of_totals_is_dropped_wherever_it_stands(read, write, name, row):
    counts = flat()
    table = pd.concat([counts[:row], counts.sum().to_frame(name).T, counts[row:]])
    path = write("counts.csv", table.to_csv(index_label="gene"))
    found = per_million(read(path, sort_matrix=SORT, units="counts"))
    pd.testing.assert_frame_equal(found, counts / counts.sum() * 1e6)

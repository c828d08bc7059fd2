import numpy as np
import pandas as pd
import pytest

from decon_flows.fractions.experiment import read_experiment
from decon_storage.inputs.options import InputOptions
from decon_storage.inputs.sources import is_table


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes under a name, and returns the path as text."""

    def written(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return written


@pytest.fixture(scope="session")
def read():
    """`read_experiment` with paths and DataFrames as keywords."""

    def experiment(fractions, **given):
        given["fractions"] = (fractions,) if isinstance(fractions, str) else fractions
        tables = {name: value for name, value in given.items() if is_table(value)}
        options = {name: value for name, value in given.items() if name not in tables}
        return read_experiment(InputOptions(**options), tables)

    return experiment


@pytest.fixture
def sort():
    rows = [[1, 1, 1, 1], [1, 1, 0, 0], [0, 1, 0.5, 0]]
    return pd.DataFrame(rows, ["all", "left", "middle"], ["c1", "c2", "c3", "c4"], dtype=float)


@pytest.fixture
def totals():
    rows = [[10, 3, 3.5], [4, 4, 0], [7, 2, 2]]
    return pd.DataFrame(rows, ["g1", "g2", "g3"], ["all", "left", "middle"], dtype=float)


@pytest.fixture(scope="session")
def sequence():
    """Counts from genes × cells and samples × cells, at depths that differ eightfold."""

    def counts(truth, composition, variation=0.1, seed=0, depth=2e6):
        rng = np.random.default_rng(seed)
        rna = truth @ composition.T
        rna = rna * rng.gamma(variation**-2, variation**2, rna.shape)
        return rng.poisson(rna / rna.sum(axis=0) * depth * rng.uniform(1, 8, len(composition)))

    return counts

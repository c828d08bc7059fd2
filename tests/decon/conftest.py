import numpy as np
import pandas as pd
import pytest

from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.sulston import sulston_tree
from decon_core.simulation.embryo import Embryo


@pytest.fixture(scope="session")
def worm():
    return Anatomy.of(sulston_tree().names, sulston_tree())


@pytest.fixture(scope="session")
def small():
    """The cells that descend from MS, which hold left-right pairs and tissues."""
    tree = sulston_tree()
    root = tree.position["MS"]
    return Anatomy.of(tree.names[root : tree.stop[root]], tree)


@pytest.fixture(scope="session")
def atlas(small):
    intensity = Embryo(small, seed=3).reporters(16)
    return pd.DataFrame(intensity, list(small.cells), [f"r-{n:02}" for n in range(16)])


@pytest.fixture
def rng():
    return np.random.default_rng(7)

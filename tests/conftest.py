import os
import sys
from pathlib import Path

import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """No test reaches the developer's Prefect server, and commands find this installation."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PREFECT_")]:
            patch.delenv(name)
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        patch.setenv("DO_NOT_TRACK", "1")
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def worm_table(shared_data):
    """Reads a table of the worm data with pandas alone, independently of our readers."""
    return lambda name: pd.read_csv(shared_data / "worm" / name, sep="\t", index_col=0)


@pytest.fixture(scope="session")
def founder_truth(worm_table):
    """Genes × cells in CPM: real mRNA by founder and time, spread over the lineage."""
    levels, weights = worm_table("founder_cpm.tsv.gz"), worm_table("founder_weights.tsv.gz")
    truth = levels[levels @ weights.mean() > 20] @ weights.T
    return truth / truth.sum() * 1e6


@pytest.fixture(scope="session")
def neuron_sorts(shared_data):
    from tests.support.typed_sorts import TypedSorts

    return TypedSorts.of_neurons(shared_data)

"""`decon.demo`: the whole product on simulated data, scored against their truth."""

import os

import numpy as np
import pandas as pd
import xarray as xr

from decon.api.arguments import Location
from decon.api.open_result import open_result
from decon.api.run import run
from decon.api.simulate import simulate
from decon_core.arrays import Floats
from decon_core.methods import METHODS, method_named
from decon_core.methods.resumable import Resumable
from decon_core.numerics import scores
from decon_flows.execution.monitor import Monitor
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.simulated import CONFIG, TRUTH
from decon_storage.files import located

GENES, FRACTIONS, NOISE = 100, 30, 0.2
_METHODS = tuple(name for name in METHODS if not issubclass(method_named(name), Resumable))


def demo(
    out: Location = "demo-results",
    *,
    prefect: bool = False,
    seed: int = 0,
    monitor: Monitor | None = None,
) -> pd.DataFrame:
    """Simulate a sort of the worm embryo, run it into `out`, and score each method.

    The simulated inputs and their truth stay in `out`/inputs.

    Parameters
    ----------
    out
        Folder for the simulated inputs and the results.
    prefect
        Run as a Prefect flow even without PREFECT_API_URL, on an embedded server.
    seed
        Seed of the simulation.
    monitor
        Told of notes and progress.

    Returns
    -------
    For each method, the means over genes of Pearson's r with the truth, of the AUC for cells
    above the gene's average, and of the share of cells within 2 sd of their estimates.
    """
    Outputs().check_store(out)
    inputs = simulate(
        f"{os.fspath(out)}/inputs", genes=GENES, fractions=FRACTIONS, noise=NOISE, seed=seed
    )
    run(config=f"{inputs}/{CONFIG}", out=out, method=_METHODS, prefect=prefect, monitor=monitor)
    result = open_result(out)
    filesystem, path = located(f"{inputs}/{TRUTH}")
    with filesystem.open(path) as file:
        truth = pd.read_parquet(file).set_index("gene")
    levels = truth.loc[result["gene"].values, result["cell"].values].to_numpy(float)
    accuracy = {name: _accuracy(levels, result.sel(estimator=name)) for name in _METHODS}
    return pd.DataFrame.from_dict(accuracy, orient="index").rename_axis("method")


def _accuracy(truth: Floats, estimate: xr.Dataset) -> dict[str, float]:
    mean, variance = estimate["cell_mean"].values, estimate["cell_variance"].values
    on = truth > truth.mean(axis=1, keepdims=True)
    return {
        "correlation": float(np.mean(scores.correlation(truth, mean))),
        "auc": float(np.mean(scores.auc(on, mean))),
        "coverage": float(np.mean(scores.coverage(scores.z_scores(truth, mean, variance)))),
    }

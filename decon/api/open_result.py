"""`decon.open_result`: a stored run as a lazy Dataset."""

import xarray as xr

from decon.api.arguments import Location
from decon_storage.results.datasets import open_run
from decon_storage.store.folder import Store
from decon_storage.store.runs import find_run


def open_result(
    out: Location, run: int | str = "latest", condition: str | None = None
) -> xr.Dataset:
    """Open a run's finished estimates, stacked along `estimator`. Values are read on demand.

    Parameters
    ----------
    out
        The folder or URL that the run was written to.
    run
        `latest`, or a number that `decon status` lists.
    condition
        The one to open, if the run has several.
    """
    return open_run(find_run(Store.open(out), run), condition)

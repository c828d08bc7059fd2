"""`decon.remove`: free the space of a run."""

from decon.api.arguments import Location
from decon_storage.exports.pages import check_report_is_ours
from decon_storage.store.folder import Store
from decon_storage.store.removal import remove_run
from decon_storage.store.runs import find_run


def remove(out: Location, *, run: int | str) -> list[int]:
    """Remove a run other than the latest, and whatever no other run needs.

    Returns the runs that are too damaged to say what they need. No space is freed until they too
    are removed.

    Parameters
    ----------
    out
        The folder or URL that the runs were written to.
    run
        The number of the run to remove, as `status` lists it.
    """
    found = find_run(Store.open(out), run)
    check_report_is_ours(found)
    return remove_run(found)

"""`decon.remove`: free the space of a run."""

from decon.api.arguments import Location
from decon_storage.removal import remove_run
from decon_storage.runs import find_run
from decon_storage.store import Store


def remove(out: Location, *, run: int | str) -> None:
    """Remove a run other than the latest, and whatever no other run needs."""
    remove_run(find_run(Store.open(out), run))

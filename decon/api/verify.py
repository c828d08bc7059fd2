"""`decon.verify`: check a store against its checksums."""

from decon.api.arguments import Location
from decon_storage.store.audit import damaged_keys
from decon_storage.store.folder import Store


def verify(out: Location) -> list[str]:
    """The damaged or missing files of every run in `out`, relative to it. Changes nothing.

    Parameters
    ----------
    out
        The folder or URL that the runs were written to.
    """
    return damaged_keys(Store.open(out))

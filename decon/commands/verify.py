"""`decon verify`."""

import decon
from decon_core.errors import RunError


def command(out: str, /) -> None:
    """Check every stored chunk and record, and name the damaged ones.

    Parameters
    ----------
    out
        A run's output folder or URL.
    """
    damaged = decon.verify(out)
    for key in damaged:
        print(f"damaged: {key}")
    if damaged:
        raise RunError(
            f"Damaged or missing files: {len(damaged)}. Repeat the command that wrote them to "
            "recompute just those, or drop their run with decon remove."
        )
    print("Every chunk and record is intact.")

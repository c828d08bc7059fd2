"""`decon remove`."""

import decon


def command(out: str, /, *, run: int) -> None:
    """Remove a run, and whatever no other run needs. The latest run cannot be removed.

    Parameters
    ----------
    out
        A run's output folder or URL.
    run
        The run's number, as decon status lists it.
    """
    damaged = decon.remove(out, run=run)
    print(f"Removed run {run}.")
    for number in damaged:
        print(f"Run {number} is damaged and may need its files. Remove it too to free the space.")

"""`decon status`."""

import decon
from decon.views.terminal import duration, print_table


def command(out: str, /, *, run: str | None = None) -> None:
    """Show a folder's runs, and how far the last one has come.

    Parameters
    ----------
    out
        A run's output folder or URL.
    run
        The run whose progress to show; by default the last planned.
    """
    from decon.views.summaries import STATUS_HEADER

    found = decon.status(out, run)
    if not found.runs:
        print("No run has been planned yet.")
        return
    print_table(
        ["run", "kind", "planned", "state", "methods"],
        (
            [
                each.number,
                each.kind,
                each.planned,
                each.state + (", latest" if each.is_latest else ""),
                ", ".join(each.methods),
            ]
            for each in found.runs
        ),
    )
    print()
    print_table(
        [f"run {found.run}", "genes done", "ok (converged)", *STATUS_HEADER[1:], "time left"],
        (
            [
                f"{each.condition} {each.method}".strip(),
                f"{each.done:,} of {each.genes:,}",
                *each.by_status.values(),
                None if each.seconds_left is None else duration(each.seconds_left),
            ]
            for each in found.progress
        ),
    )

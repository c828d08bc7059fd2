"""`decon demo`."""

import shlex

from decon.views.terminal import TerminalMonitor, print_table


def command(*, out: str = "demo-results", prefect: bool = False, seed: int = 0) -> None:
    """Deconvolve simulated data on the worm lineage, and score the result.

    Parameters
    ----------
    out
        Folder for the simulated inputs and the results.
    prefect
        Run as a Prefect flow even without PREFECT_API_URL, on an embedded server.
    seed
        Seed of the simulation.
    """
    from decon.api.demo import FRACTIONS, GENES, NOISE, demo

    with TerminalMonitor() as monitor:
        monitor.note(
            f"Simulating {GENES} genes in the worm embryo, sorted into {FRACTIONS} fractions and "
            f"measured with {NOISE:.0%} noise"
        )
        accuracy = demo(out, prefect=prefect, seed=seed, monitor=monitor)
    print("Accuracy against the known truth, averaged over genes:")
    print_table(["method", "correlation", "AUC", "within 2 sd"], accuracy.itertuples())
    folder = shlex.quote(out)
    print(f"Next: decon plot {folder} gene001, or decon report {folder} --out report.html")

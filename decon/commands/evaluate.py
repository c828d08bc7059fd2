"""`decon evaluate`."""

from typing import Annotated

from decon.commands.flags import FLAGS, given
from decon.terminal import TerminalMonitor, print_table
from decon_flows.evaluate.options import EvaluateOptions


def command(*, options: Annotated[EvaluateOptions, FLAGS]) -> None:
    """Compare the methods on simulated experiments, as Burdick and Murray 2013 did.

    Repeating the command computes only what is missing.
    """
    from decon.api.evaluate import evaluate, markdown

    with TerminalMonitor() as monitor:
        tables = evaluate(monitor=monitor, **given(options))
    summary = tables["summary"].query("fault == 'none'")
    means = summary.pivot_table("correlation", ["dataset", "fractions"], "method", sort=False)
    print("Mean correlation with the truth:")
    print_table(["data set", "fractions", *means.columns], means.reset_index().itertuples(False))
    print(f"\n{markdown(tables['claims'])}")
    print(f"Tables and figures are in {options.out.rstrip('/')}/study")

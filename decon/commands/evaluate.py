"""`decon evaluate`."""

from typing import Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon.views.terminal import TerminalMonitor, print_table
from decon_flows.evaluate.options import EvaluateOptions
from decon_storage.exports.markdown import markdown_table


def command(*, options: Annotated[EvaluateOptions, FLAGS]) -> None:
    """Compare the methods on simulated experiments, as Burdick and Murray 2013 did.

    Repeating the command computes only what is missing.
    """
    with TerminalMonitor() as monitor:
        tables = decon.evaluate(monitor=monitor, **given(options))
    summary = tables["summary"].query("fault == 'none'")
    means = summary.pivot_table("correlation", ["dataset", "fractions"], "method", sort=False)
    print("Mean correlation with the truth:")
    print_table(["data set", "fractions", *means.columns], means.reset_index().itertuples(False))
    claims = tables["claims"]
    print(f"\n{markdown_table(claims.columns, claims.to_numpy())}")
    print(f"Tables and figures are in {options.out.rstrip('/')}/study")

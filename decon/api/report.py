"""`decon.report`: a run as a web page that works offline."""

from typing import Any

from decon.api.arguments import Location
from decon.html_report.fractions import fractions_content
from decon.html_report.mixtures import mixtures_content
from decon.html_report.page import write_page
from decon.view_options import ReportOptions
from decon_flows.options import validated
from decon_storage.outputs import format_of
from decon_storage.runs import find_run
from decon_storage.store import Store


def report(results: Location, /, **options: Any) -> str:
    """Write the report of a run, and return where its page is.

    Parameters
    ----------
    results
        The folder or URL that a run was written to.
    **options
        The options of `decon report`.
    """
    chosen = validated(ReportOptions, options)
    run = find_run(Store.open(results), chosen.run)
    out = chosen.out or run.store.url(run.report_key)
    format_of(out, ("html", "htm"))
    if run.plan["kind"] == "mixtures":
        content = mixtures_content(run, chosen.fdr)
    else:
        content = fractions_content(run, chosen.method, chosen.fdr)
    write_page(run, content, out)
    return out

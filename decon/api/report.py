"""`decon.report`: a run as a web page that works offline."""

from typing import Any

from decon.api.arguments import Location
from decon.api.keywords import takes
from decon.views.options import ReportOptions
from decon.views.report.fractions import fractions_content
from decon.views.report.mixtures import mixtures_content
from decon.views.report.page import write_page
from decon_flows.options import validated
from decon_storage.exports.outputs import Outputs, format_of
from decon_storage.exports.pages import PAGE_FORMATS
from decon_storage.store.folder import Store
from decon_storage.store.runs import find_run


@takes(ReportOptions)
def report(results: Location, /, **options: Any) -> str:
    """Write the report of a run, and return where its page is."""
    chosen = validated(ReportOptions, options)
    run = find_run(Store.open(results), chosen.run)
    out = chosen.out or run.store.url(run.report_key)
    format_of(out, PAGE_FORMATS)
    if run.plan["kind"] == "mixtures":
        content = mixtures_content(run, chosen.fdr)
    else:
        content = fractions_content(run, chosen.method, chosen.fdr)
    write_page(run, content, out, Outputs(chosen, results=results))
    return out

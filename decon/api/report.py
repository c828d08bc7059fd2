"""`decon.report`: a run as a web page that works offline."""

from typing import Any

from decon.api.arguments import Results
from decon.api.keywords import takes
from decon.views.options import ReportOptions
from decon.views.report.fractions import fractions_content
from decon.views.report.mixtures import mixtures_content
from decon.views.report.page import write_page
from decon_core.errors import InputError
from decon_flows.options import validated
from decon_storage.exports.outputs import Outputs, format_of
from decon_storage.exports.pages import PAGE_FORMATS
from decon_storage.results.held import is_held, run_of


@takes(ReportOptions)
def report(results: Results, /, **options: Any) -> str:
    """Write the report of a run, and return where its page is."""
    chosen = validated(ReportOptions, options)
    run = run_of(results, chosen.run)
    if chosen.out is None and is_held(run):
        raise InputError("A Dataset has no folder for its report. Name an .html file with out.")
    out = chosen.out or run.store.url(run.report_key)
    format_of(out, PAGE_FORMATS)
    if run.plan["kind"] == "mixtures":
        content = mixtures_content(run, chosen.fdr)
    else:
        content = fractions_content(run, chosen.method, chosen.fdr)
    write_page(run, content, out, Outputs(chosen, results=results))
    return out

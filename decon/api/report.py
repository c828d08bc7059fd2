"""`decon.report`: a run as one web page that works offline."""

from typing import Any

from threadpoolctl import threadpool_limits

from decon.api.arguments import Results
from decon.api.keywords import takes
from decon.views.options import ReportOptions
from decon.views.report.fractions import fractions_content
from decon.views.report.page import write_page
from decon_core.errors import InputError
from decon_flows.options import validated
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.pages import staged_page
from decon_storage.results.held import is_held, run_of


@takes(ReportOptions)
def report(results: Results, /, **options: Any) -> str:
    """Write the report of a run as one file, and return where it is."""
    chosen = validated(ReportOptions, options)
    run = run_of(results, chosen.run)
    if chosen.out is None and is_held(run):
        raise InputError("A Dataset has no folder for its report. Name an .html file with out.")
    out, most_bytes = chosen.out or run.store.url(run.report_key), 1e6 * chosen.max_size
    # The matrices are too small to share out: each core packs its own genes.
    with staged_page(Outputs(chosen, results=results), out, run) as path, threadpool_limits(1):
        if run.plan["kind"] == "mixtures":
            from decon.views.report.mixtures import mixtures_content  # numba is slow to import

            content = mixtures_content(run, chosen.fdr)
        else:
            content = fractions_content(run, chosen.method, chosen.fdr, most_bytes)
        write_page(path, run, content, most_bytes)
    return out

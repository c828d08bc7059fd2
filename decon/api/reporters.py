"""`decon.reporters`: what the built-in atlas holds."""

from typing import TYPE_CHECKING, Any

from decon.api.keywords import takes
from decon.planning.options import AtlasViewOptions
from decon.planning.reporters import reporter_figure, reporter_table
from decon_flows.options import validated
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.tables import TABLE_FORMATS, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@takes(AtlasViewOptions)
def reporters(name: str | None = None, **options: Any) -> "DataFrame | Figure":
    """List the reporters of the built-in worm atlas, or draw one on the lineage tree.

    Parameters
    ----------
    name
        The reporter to draw, by any name of its gene.

    Returns
    -------
    With no name, a row for each reporter: the numbers of cells that are on, borderline and
    traced, and the lineages and tissues that are mostly on. With a name, the figure.
    """
    chosen = validated(AtlasViewOptions, options)
    if name is None:
        out, table = Outputs().file(chosen.out, TABLE_FORMATS), reporter_table()
        if out:
            write_table(table, out)
        return table
    from decon.views.figures.style import FORMATS, save  # Matplotlib is slow to import

    out, figure = Outputs().file(chosen.out, FORMATS), reporter_figure(name, chosen.lineage)
    if out:
        save(figure, out)
    return figure

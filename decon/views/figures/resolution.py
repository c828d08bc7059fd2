"""The resolution matrix: whose expression the design credits to whom."""

import numpy as np
from matplotlib.figure import Figure

from decon.views.figures.intervals import mark_cells
from decon.views.figures.patterns import Scene
from decon.views.figures.style import literal, new_figure, styled
from decon_core.problem import Design

_MOST_NAMED, _MOST_DRAWN = 40, 1500
_SATURATION = 0.998  # a few well resolved cells would otherwise leave the rest blank


@styled()
def resolution_figure(scene: Scene, design: Design) -> Figure:
    """Weighted by the first pattern, and plain. Dark blocks are cells that are conflated."""
    pattern, cells = scene.patterns[0], scene.cells
    drawn = cells[:: -(-len(cells) // _MOST_DRAWN)]
    rows = design.basis.rows[:, drawn]  # only this part of A⁺A is ever formed
    plain = rows.T @ rows
    weights = np.nan_to_num(pattern.levels["cell"].mean[drawn])
    extent = (-0.5, len(cells) - 0.5, len(cells) - 0.5, -0.5)
    panels = {
        f"{scene.title} ({pattern.label}): weighted": (plain * weights, "Expression"),
        "Resolution matrix of the design": (plain, "Share"),
    }
    figure = new_figure(10, 4.5)
    for axes, (title, (values, unit)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        top = float(np.quantile(np.abs(values), _SATURATION) or np.abs(values).max()) or 1.0
        image = axes.imshow(values, cmap="RdBu", vmin=-top, vmax=top, extent=extent)
        bar = figure.colorbar(image, shrink=0.6, extend="both", label=f"{unit} credited")
        bar.outline.set_linewidth(0.4)
        for which in "xy":
            mark_cells(axes, scene, which, _MOST_NAMED, 0.25)
        axes.set(xlabel="Cell that expresses", ylabel="Cell that is credited")
        axes.set_title(literal(title), fontweight="bold")
        axes.spines[:].set_visible(True)
    return figure

"""One look for every figure, and saving as PNG, SVG or PDF."""

import io
from typing import Any, Literal

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from decon.views.figures.colours import PALETTE
from decon.views.options import FIGURE_FORMATS
from decon_storage.exports.outputs import OutputFile

FORMATS = FIGURE_FORMATS

_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=PALETTE),
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.fonttype": "none",  # text stays editable
}


def styled() -> Any:
    """The style, for a `with` block or as the decorator of a function that draws."""
    return matplotlib.rc_context(_STYLE)


class Page(Figure):
    """A figure that needs no pyplot and no screen, and shows itself in a notebook."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png", dpi=120)


def new_figure(
    width: float, height: float, layout: Literal["constrained"] | None = "constrained"
) -> Figure:
    """Sizes are in inches."""
    return Page(figsize=(width, height), layout=layout)


def literal(text: str) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


def rendered(figure: Figure, kind: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    with styled():
        figure.savefig(buffer, format=kind, **options)
    return buffer.getvalue()


def save(figure: Figure, out: OutputFile) -> None:
    with out.staged() as path:
        path.write_bytes(rendered(figure, out.kind))

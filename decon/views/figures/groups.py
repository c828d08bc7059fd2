"""A strip that shows which neighbouring cells the gates cannot tell apart."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from decon.views.figures.colours import INK
from decon_core.analysis.resolution import Groups
from decon_core.arrays import Ints

# Paul Tol's light colours for the largest groups in view, and two greys in turn for the others.
_LARGEST = ("#77AADD", "#EEDD88", "#44BB99", "#FFAABB", "#99DDFF", "#BBCC33")
_OTHERS = ("#b4b8be", "#dfe1e5")
_DIGIT = 3.6  # points


def strip_key() -> dict[str, Artist]:
    return {"Group: cells that the\ngates cannot tell apart": Patch(color=_LARGEST[1], linewidth=0)}


def draw_groups(axes: Axes, groups: Groups, cells: Ints, pitch: float) -> None:
    """A bar for each run of `cells` in one group, at 0, 1, 2 and so on, `pitch` points apart.

    A cell that is a group by itself has none. Neither has position -1, which is no cell.
    """
    shared = (groups.sizes[groups.of_cell] > 1) & groups.seen
    numbers = np.where((cells >= 0) & shared[cells], groups.of_cell[cells], -1)
    starts = np.flatnonzero(np.diff(numbers, prepend=-2))
    lengths = np.diff(starts, append=len(numbers))
    starts, lengths = starts[numbers[starts] >= 0], lengths[numbers[starts] >= 0]
    in_view = np.bincount(numbers[numbers >= 0])
    largest = dict(zip(np.argsort(-in_view, kind="stable").tolist(), _LARGEST, strict=False))
    colours = [largest.get(numbers[start], _OTHERS[at % 2]) for at, start in enumerate(starts)]
    axes.broken_barh(list(zip(starts - 0.5, lengths, strict=True)), (0, 1), facecolors=colours)
    for start, length in zip(starts, lengths, strict=True):
        if length * pitch > _DIGIT * len(name := str(numbers[start])) + 2:
            middle = start + (length - 1) / 2
            axes.text(middle, 0.45, name, ha="center", va="center", fontsize=5.5, color=INK)
    axes.set(xlim=(-1, len(cells)), ylim=(0, 1), xticks=[])
    axes.set_yticks([0.5], ["Groups"])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)

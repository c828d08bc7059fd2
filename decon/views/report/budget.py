"""Fitting a run into a page of a given size: which methods go in, and how finely."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from decon.views.report.packing import Packer

STEPS = np.geomspace(1e-4, 0.15, 109)  # each 7% coarser than the last
_COARSEST_FOR_MORE = 0.025  # a further method must leave the others at least this precise


def finest_step(packers: Sequence[Packer], room: float) -> int:
    """The position in STEPS at which these should fit, or the last if none does."""
    return bisect_left(STEPS[:-1], True, key=lambda step: _fits(packers, step, room))


def has_room_for(packers: Sequence[Packer], room: float) -> bool:
    return _fits(packers, _COARSEST_FOR_MORE, room)


def _fits(packers: Sequence[Packer], step: float, room: float) -> bool:
    return sum(packer.size(float(step)) for packer in packers) <= room

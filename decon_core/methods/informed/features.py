"""Patterns over the cells that genes tend to follow: time, founders, tissues and reporters.

Each term of the prior is a set of columns (cells × features) with independent normal
coefficients. Columns are centred and scaled so that a term's average variance over cells is 1.
"""

import numpy as np

from decon_core.arrays import Bools, Floats
from decon_core.lineage.anatomy import Anatomy
from decon_core.measurement.sorting import life_spans
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.problem import Problem, TypeProfiles

_MOST_FOUNDERS = 30  # four rounds of division
_MOST_COLUMNS = 48
_KEPT_VARIANCE = 0.99
_MIRROR_WEIGHT = 0.5  # of a cell's left-right partner, which evens out errors of imaging
_REFERENCE_GENES, _REFERENCE_READS = 4000, 30


def problem_features(problem: Problem) -> tuple[dict[str, Floats], Floats]:
    """Every term's columns, and the profiles that the atlas's columns stand for."""
    anatomy = problem.design.anatomy
    atlas = gates_as_atlas(problem) if problem.atlas is None else problem.atlas
    features, profiles = atlas_features(anatomy, atlas)
    if problem.reference is not None:
        features["reference"] = standardised(_reference_patterns(problem.reference))
    return features | anatomy_features(anatomy), profiles


def gates_as_atlas(problem: Problem) -> Floats:
    """Cells × gates. A gate is a reporter called on or off, so gates make a rough atlas.

    Replicates count once. Where both sides of a gate were sorted, the smaller is the lit one.
    """
    rows, tied = _membership(problem), same_reporter(problem)
    return rows[np.unique(np.where(tied, rows.sum(axis=1), np.inf).argmin(axis=1))].T


def same_reporter(problem: Problem) -> Bools:
    """Samples × samples: whether two have the same gate, or the two sides of one."""
    rows = _membership(problem)
    centred = rows - rows.max() / 2
    lengths = np.maximum(np.linalg.norm(centred, axis=1), 1e-12)
    return abs(centred @ centred.T) > (1 - 1e-5) * np.outer(lengths, lengths)


def _membership(problem: Problem) -> Floats:
    return problem.design.matrix if problem.membership is None else problem.membership


def anatomy_features(anatomy: Anatomy) -> dict[str, Floats]:
    if anatomy.tree is None:
        return {}
    trend, phase, pulse = CONSTANTS.time_widths
    founders, fates, time = _founders(anatomy), _fates(anatomy), _time(anatomy)
    features = {"founders": founders, "tissues": fates}
    if time is not None:
        phases = founders[:, :, None] * _bumps(time, phase)[:, None, :]
        features |= {
            "time_trend": _bumps(time, trend),
            "time_pulse": _bumps(time, pulse),
            "maternal": np.exp(-time[:, None] / CONSTANTS.maternal_decays),
            "founders_in_time": phases.reshape(len(time), -1),
            "tissues_late": fates * time[:, None] ** 2,
        }
    return {term: standardised(columns) for term, columns in features.items() if columns.size}


def atlas_features(anatomy: Anatomy, atlas: Floats) -> tuple[dict[str, Floats], Floats]:
    """The terms from an atlas (cells × reporters), and each reporter's profile at a mean of 1."""
    lit = np.maximum(atlas, 0)
    lit = lit[:, np.ptp(lit, axis=0) > 0]
    profiles = lit / lit.mean(axis=0)
    # Narrow reporters count for little, and one flat profile steadies a small atlas.
    brightness = (np.sqrt(profiles) @ (1 / (profiles**2).mean(axis=0)) + 0.5) ** 2
    brightness = brightness / brightness.mean() + CONSTANTS.least_brightness
    ratios = np.log(profiles / brightness[:, None] + CONSTANTS.dark)
    ratios += _MIRROR_WEIGHT * ratios[_mirror_cells(anatomy)]
    ratios /= np.maximum(ratios.std(axis=0), 0.1)
    features = {"atlas": ratios, "brightness": np.log(brightness)[:, None]}
    return {term: standardised(columns) for term, columns in features.items()}, profiles


def rescaled(features: dict[str, Floats], scales: dict[str, Floats]) -> dict[str, Floats]:
    """With each column scaled, and no more columns than a term needs. Reporters keep their own."""
    scaled = {term: columns * scales[term] for term, columns in features.items()}
    return {
        term: standardised(columns if term in ("atlas", "brightness") else _leading(columns))
        for term, columns in scaled.items()
    }


def standardised(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return centred / max(np.sqrt((centred**2).sum() / len(centred)), 1e-6)


def _leading(columns: Floats) -> Floats:
    """The fewest principal components that keep nearly all of the columns' covariance."""
    centred = columns - columns.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    dropped = (np.cumsum(variances) <= (1 - _KEPT_VARIANCE) * variances.sum()).sum()
    return centred @ axes[:, max(dropped, len(variances) - _MOST_COLUMNS) :]


def _reference_patterns(reference: TypeProfiles) -> Floats:
    """The principal components of the best-read genes' log profiles."""
    reads = np.nansum(reference.reads, axis=1)
    genes = np.argsort(-reads, kind="stable")[:_REFERENCE_GENES]
    genes = genes[reads[genes] >= _REFERENCE_READS]
    expected = np.outer(reads[genes], reference.depth / reference.depth.sum())
    levels = (np.nan_to_num(reference.reads[genes]) + 1) / (expected + 1)
    logs = np.log(levels / levels.mean(axis=1, keepdims=True) + 0.2)
    logs -= logs.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(logs.T @ logs)
    of_type = (axes * np.sqrt(variances.clip(0)))[:, -_MOST_COLUMNS:]
    return np.vstack([of_type, 0 * of_type[0]])[reference.type_of_cell]


def _time(anatomy: Anatomy) -> Floats | None:
    """Each cell's midlife from 0 to 1, halfway between minutes and ranks.

    Without times, generations stand in, unless the tree only classifies its leaves.
    """
    assert anatomy.tree is not None
    tree, node = anatomy.tree, anatomy.node
    if spans := life_spans(tree):
        time = (spans[0] + spans[1])[node]
    elif not tree.is_terminal[node].all():
        time = tree.depth[node]
    else:
        return None
    if not np.ptp(time):
        return None
    ranks = sum(np.searchsorted(np.sort(time), time, side) for side in ("left", "right")) / 2
    return ((time - time.min()) / np.ptp(time) + ranks / len(time)) / 2


def _bumps(time: Floats, width: float) -> Floats:
    """Overlapping Gaussian bumps, whose products approximate a squared-exponential kernel."""
    bumps = np.exp(-(((time[:, None] - np.arange(-width / 2, 1 + width, width)) / width) ** 2))
    return bumps / np.linalg.norm(bumps, axis=1, keepdims=True)


def _founders(anatomy: Anatomy) -> Floats:
    """The clades of the first divisions, however few cells they have. Each round counts half."""
    assert anatomy.tree is not None
    depth, cells = anatomy.tree.depth, np.arange(len(anatomy))[:, None]
    nodes = np.flatnonzero(np.cumsum(np.bincount(depth))[depth] <= _MOST_FOUNDERS + 1)[1:]
    inside = (anatomy.lineage_start[nodes] <= cells) & (cells < anatomy.lineage_stop[nodes])
    return inside * np.sqrt(0.5 ** depth[nodes])


def _fates(anatomy: Anatomy) -> Floats:
    """Cells × fates: the share of a cell's terminal descendants that join each tissue, or none."""
    assert anatomy.tree is not None
    fates = anatomy.tissue_of[:, None] == np.arange(-1, len(anatomy.tissues))
    fates &= anatomy.tree.is_terminal[anatomy.node, None]
    counts = anatomy.group_totals(fates.T).T[anatomy.node]
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _mirror_cells(anatomy: Anatomy) -> Floats:
    """Each cell's left-right partner, or itself."""
    cells = np.arange(len(anatomy))
    if anatomy.tree is None:
        return cells
    mirror = np.append(anatomy.cell_of, -1)[anatomy.tree.partner[anatomy.node]]
    return np.where(mirror < 0, cells, mirror)

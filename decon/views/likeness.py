"""Genes that were measured alike, for `decon similar`, `decon cluster` and the report."""

from dataclasses import replace

import numpy as np

from decon_core.analysis.descriptions import natural_sets
from decon_core.analysis.profiles import Profiles
from decon_core.analysis.two_levels import TwoLevels, gate_shares
from decon_core.arrays import Floats, Ints
from decon_core.errors import InputError
from decon_core.numerics.blocks import slices
from decon_storage.exports.outputs import OutputFile
from decon_storage.results.contrasts import group_means
from decon_storage.results.published import Result

FEW_COMPARISONS = 3
_WELL, _PARTLY = 0.85, 0.65  # shares of a cluster's profile that its description explains
_CLEARLY = 1.2  # times, by which one description must fit better than another


def profiles_of(result: Result) -> Profiles:
    return Profiles.of(result.problem)


def comparable_profiles(result: Result) -> Profiles:
    profiles = profiles_of(result)
    if not profiles.comparisons:
        raise InputError(
            "Every sample holds the same cells, so genes have no profiles to compare. Sort on at "
            "least one reporter."
        )
    return profiles


def caution(profiles: Profiles) -> str:
    """What to bear in mind with a design of very few gates, or a blank."""
    count = profiles.comparisons
    if count >= FEW_COMPARISONS:
        return ""
    return (
        f"The gates make only {'one comparison' if count == 1 else 'two comparisons'} between "
        "cells. Genes that look alike here may be expressed in quite different cells."
    )


def cluster_means(values: Floats, labels: Ints, clusters: int) -> Floats:
    """Clusters × columns, for the labels from 1. Gaps are left out."""
    sums, counts = np.zeros((2, clusters, values.shape[1]))
    for genes in slices(len(labels)):
        members = (np.arange(1, clusters + 1)[:, None] == labels[genes]).astype(float)
        sums += members @ np.nan_to_num(values[genes])
        counts += members @ (1.0 - np.isnan(values[genes]))
    with np.errstate(invalid="ignore"):
        return sums / counts


def cluster_descriptions(result: Result, profiles: Profiles, labels: Ints) -> list[str]:
    """For each cluster from 1, the resolved set that best accounts for its measurements."""
    groups, averages = result.groups, profiles.averages
    sets = [each for each in natural_sets(result.anatomy) if groups.resolves(each.cells)]
    levels = cluster_means(profiles.relative, labels, labels.max())
    if not sets:
        return [""] * len(levels)
    shares = gate_shares(averages, [each.cells for each in sets])
    sizes, descriptions = [each.cells.sum() for each in sets], []
    for level in levels[:, None]:
        zeros = np.zeros_like(level)
        centre = replace(averages, level=level, dispersion=zeros, read_size=zeros + 1e-3)
        fits = TwoLevels.of(centre, shares)
        higher, lower = fits.misfits(1), fits.misfits(-1)
        is_lower = _CLEARLY * lower.min() < higher.min()
        misfit = lower if is_lower else higher
        # A small set can stand in for one gate, so the largest that fits about as well is named.
        best = np.where(misfit <= _CLEARLY * misfit.min() + 1, sizes, 0).argmax()
        words = f"{'lower' if is_lower else 'higher'} in {sets[best]}"
        explained = 1 - misfit.min() / fits.flat
        descriptions.append(
            words if explained > _WELL else f"partly {words}" * int(explained > _PARTLY)
        )
    return descriptions


def draw_heatmap(
    result: Result,
    profiles: Profiles,
    labels: Ints,
    columns: list[str],
    title: str,
    out: OutputFile,
) -> None:
    """A column for each label from 1: the average of its genes, each relative to its own."""
    from decon.views.figures.heatmap import Heatmap, heatmap_figure  # Matplotlib is slow to import
    from decon.views.figures.style import save

    estimated = _relative_patterns(result, labels)
    measured = cluster_means(profiles.relative, labels, len(columns))
    gates, title = _gate_names(result, profiles), f"{title} ({result.label})"
    save(heatmap_figure(Heatmap(title, columns, result.anatomy, estimated, gates, measured)), out)


def _relative_patterns(result: Result, labels: Ints) -> Floats:
    """Clusters × cells: the estimates relative to each gene's average, averaged in each group."""
    groups, clusters = result.groups, labels.max()
    sums, counts = np.zeros((2, clusters, len(groups.sizes)))
    for genes in result.blocks(np.flatnonzero(labels)):
        means = group_means(result, genes)
        known, means = ~np.isnan(means), np.nan_to_num(means)
        average = means @ groups.sizes / np.maximum(known @ groups.sizes, 1)
        members = (np.arange(1, clusters + 1)[:, None] == labels[genes]) * (average > 0.0)
        sums += members @ (means / np.maximum(average, 1e-300)[:, None])
        counts += members @ known.astype(float)
    with np.errstate(invalid="ignore"):
        return (sums / counts)[:, groups.of_cell]


def _gate_names(result: Result, profiles: Profiles) -> list[str]:
    rows = result.run.summary["quality"][result.condition]["samples"]
    gates = {row["sample"]: row["gate"] for row in rows}
    return [gates.get(sample, sample) for sample in profiles.averages.samples]

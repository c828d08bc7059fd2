"""The prior's constants that are not learnt from the experiment, and where they come from.

`python -m benchmarks.informed_constants` sets the tuned ones: it tries each higher and lower on
every kind of truth at once. All enter the key of a stored estimate, so a change recomputes it.
Variances are those of the latent field, where 1 is about a factor of e in expression.
"""

from dataclasses import dataclass, field


@dataclass
class Constants:
    # Tuned on correlation. Learning starts here, and with few genes or gates stays near here.
    term_variances: dict[str, float] = field(
        default_factory=lambda: {
            "atlas": 0.4,
            "reference": 0.3,
            "brightness": 0.1,
            "time_trend": 0.1,
            "time_pulse": 0.05,
            "maternal": 0.05,
            "founders": 0.05,
            "founders_in_time": 0.05,
            "tissues": 0.08,
            "tissues_late": 0.06,
            "large_clades": 0.1,
            "small_clades": 0.2,
            "twigs": 0.1,
            "cells": 0.03,
            "scatter": 0.4,
        }
    )
    cells_without_tree: float = 0.5  # in place of `cells`, where it stands for clades too
    starting_weight: float = 20.0  # the measurements that each starting variance is worth
    feature_weight: float = 20.0  # the same, for a term's features having equal variances
    moment_error: float = 0.07  # that the linear model of the second moments is allowed
    feature_floor: float = 0.5  # of a term's variance, which its features share evenly

    # Tuned on correlation. How far one gene may depart from what is learnt.
    term_concentration: float = 2.0  # in measurements' worth
    amplitude_concentration: float = 0.8
    likeness_power: float = 2.0
    likeness_floor: float = 0.15  # of the atlas's variance, shared out whatever the gene is like
    narrow_gain: float = 0.6  # narrow genes put more in clades...
    narrow_tilt: float = 0.28  # ...and more in the small ones
    link_knee: float = 0.5
    brightness_power: float = 0.75  # of the baseline, where genes follow the atlas's brightness
    noise_floor: float = 0.01  # of a gene's level: errors of lower values stop shrinking

    # Tuned on the totals of very narrow genes, whose fit they keep from running away.
    log_reach: float = 2.0  # errors by which a working value may fall short of its datum
    overshoot: float = 1.1  # times the gates' sum, to which a step that passes it is lowered
    unmet_slack: float = 0.02  # of the squared gap between fit and data, added to their errors
    largest_miss: float = 3.0  # errors by which a fit may miss a gate...
    wrong_gate_leeway: float = 3.0  # ...times this if the sort matrix is found to be wrong

    # Tuned on correlation, with a reference.
    reference_ridge: float = 100.0
    reference_depth: float = 5000.0  # reads of a type at which its ridge is doubled
    reference_reads: float = 50.0  # with which a gene counts half as an example

    # Tuned on coverage. They scale the Laplace variance, since a mode flattens peaks.
    quiet_widening: float = 3.4  # of a gene with little pattern, whose variances are least sure
    bright_widening: float = 1.0
    uneven_widening: float = 1.0  # the power of a cell's prior variance over the average cell's
    half_bright: float = 2.0  # times the baseline: half of the bright widening applies
    abundance_widening: float = 2.0  # further, where the cells' abundances are unknown
    reference_widening: float = 0.5  # of the variance that a reference leaves...
    shallow_widening: float = 2.0  # ...and more in its shallowest types

    # Measured on imaged reporters by Murray et al. 2012 and later work, as summarised in the atlas.
    mirror_correlation: float = 0.85  # between the effects of left-right partners
    least_brightness: float = 0.06  # a gene can be on where no reporter is
    dark: float = 0.3  # of a cell's brightness: reporter levels well below it all count as off
    clade_size_power: float = -0.2

    # Chosen, not tuned: broad priors and round numbers.
    level_variance: float = 4.0
    largest_variance: float = 30.0
    model_probabilities: tuple[float, ...] = (0.6, 0.25, 0.145, 0.005)
    least_flat_odds: float = 0.4  # against the field, as they start
    model_weight: float = 8.0  # the genes that those are worth
    fewest_gates: int = 2  # independent gates with which the prior adds no detail...
    enough_gates: int = 8  # ...and with which it is fully trusted
    time_widths: tuple[float, float, float] = (0.5, 0.25, 0.15)  # trend, phase and pulse
    maternal_decays: tuple[float, ...] = (0.1, 0.25)  # as shares of development
    rise: float = 3.0  # scale of a clade's rise, in average levels
    fall: float = 0.7
    fall_odds: float = 0.3  # against a rise
    tissue_odds: float = 10.0  # against one sublineage
    pair_odds: float = 0.5
    full_odds_size: int = 5  # smaller groups are less likely in proportion
    dividing_cell_odds: float = 0.25  # as a lone expressing cell, against a terminal one
    # The shape and mean of each gamma that a type's departure from its expected level may follow.
    reference_departures: tuple[tuple[float, float], ...] = (
        (30, 1), (4, 0.5), (4, 1), (3, 2), (0.7, 0.1), (1, 1), (1, 8),
    )  # fmt: skip
    replicate_freedom: float = 8.0  # that the experiment's scatter is worth to one gene
    infeasible_noise: float = 0.05  # assumed of exact data that no expression can give


CONSTANTS = Constants()

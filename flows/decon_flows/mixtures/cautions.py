"""What users are warned of, once the proportions and signatures are known."""

import numpy as np

from decon_core.arrays import Ints
from decon_core.errors import listed
from decon_core.methods.base import Status
from decon_core.mixtures.solvability import WEAK_GAIN
from decon_flows.mixtures.proportions import Mixed

_UNSURE_SCALE = 0.25  # standard deviation of a type's log amount against the others'
_MUCH_UNKNOWN = 0.2
_MOST_UNCONVERGED = 0.01  # of the genes; fewer are only marked in their status


def proportion_warnings(mixed: Mixed, types: tuple[str, ...]) -> list[str]:
    found, samples = mixed.proportions, np.array(mixed.panel.samples, object)
    warnings = []
    if not found.usable.all():
        warnings.append(
            f"No marker gene was detected in {listed(samples[~found.usable])}, which have no "
            "proportions."
        )
    for names in mixed.inseparable(types):
        warnings.append(
            f"The types {listed(names, 20)} cannot be told apart by the {mixed.shared_genes:,} "
            "shared genes. Only their sum is known, so each one's interval runs from 0 to that "
            "sum. Merge them, or add genes that separate them."
        )
    if (poor := mixed.poor_fit).any():
        warnings.append(
            f"{poor.sum()} of {len(samples)} mixtures fit poorly (see fit.csv): "
            f"{listed(samples[poor][np.argsort(found.fit[poor])])}. They hold genes that no known "
            "type accounts for, so a cell type may be missing from the reference."
        )
    if (foreign := found.unknown > _MUCH_UNKNOWN).any():
        warnings.append(
            f"In {foreign.sum()} of {len(samples)} mixtures, up to {np.nanmax(found.unknown):.0%} "
            "of the RNA is from no known type (unknown_rna in fit.csv). The proportions are among "
            "the known types only, and the signatures include that RNA."
        )
    if (outliers := found.outliers.sum(axis=0)).any():
        genes = [mixed.markers[at] for at in np.argsort(-outliers, kind="stable") if outliers[at]]
        warnings.append(
            f"In {found.outliers.any(axis=1).sum()} of {len(samples)} mixtures a marker is far "
            f"above what the others imply, and was given little weight (see fit.csv): "
            f"{listed(genes)}."
        )
    if (unsettled := found.usable & ~found.converged).any():
        warnings.append(
            f"The proportions of {listed(samples[unsettled])} did not converge (see fit.csv), and "
            "may be off by more than their intervals."
        )
    if found.platform.type_error > _UNSURE_SCALE:
        warnings.append(
            "The genes' scales differ between the reference and the mixtures, and there are too "
            "few markers or distinct mixtures to correct for it well. The intervals are wide."
        )
    return warnings


def signature_warnings(mixed: Mixed, types: tuple[str, ...]) -> list[str]:
    check, sets, names = mixed.solvability, mixed.proportions.sets, np.array(types, object)
    mixtures, solved = int(mixed.proportions.usable.sum()), mixed.has_signature
    if len(check.solved) == 1:
        return ["No signatures: none of the types can be told from the others."]
    if check.too_few:
        return [
            f"No signatures: too few mixtures. There are {mixtures} for {len(types)} types, and at "
            "least one for each type is needed. Add mixtures that differ in their proportions."
        ]
    if not solved.any():
        return [
            f"No signatures: the {mixtures} mixtures are too alike in their proportions, as far "
            f"as {len(mixed.markers):,} markers can measure them, to tell the types' expression "
            "apart. Add mixtures that are rich in different types, or more marker genes."
        ]
    warnings = [
        f"The types {listed(each, 20)} share one signature."
        for each in mixed.inseparable(types)
        if solved[types.index(each[0])]
    ]
    if not solved.all():
        warnings.append(f"No signature for {listed(names[~solved])}: too rare in every mixture.")
    if (weak := solved & (check.gain[sets] > WEAK_GAIN)).any():
        warnings.append(
            f"The mixtures are few or alike: errors in the signatures of {listed(names[weak])} are "
            f"up to {check.gain[sets][weak].max():.1f} times those of one measurement."
        )
    if mixtures == check.solved.sum():
        warnings.append(
            "With only as many mixtures as types there are too few to measure the error: the "
            "signatures' variances are assumed, or blank for least squares."
        )
    return warnings


def convergence_warnings(status: Ints, genes: tuple[str, ...]) -> list[str]:
    unsettled = np.array(genes, object)[status == Status.NOT_CONVERGED]
    if len(unsettled) <= _MOST_UNCONVERGED * len(genes):
        return []
    return [
        f"The signatures of {len(unsettled):,} genes did not converge, such as "
        f"{listed(unsettled, 3)}. `decon export` gives each gene's status."
    ]

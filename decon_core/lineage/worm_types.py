"""The cell types of the worm's single-cell atlases whose names do not spell out their cells.

The names and their cells are those of Packer et al. 2019 and Large et al. 2025. Each entry is a
pattern over the terminal cells' names, and optionally one over their lineage names.
"""

import re

from decon_core.lineage.tree import Tree

_TYPES = {
    "ALM_PLM": r"(ALN|PLM)[LR]",  # as the atlas lists it; ALM is in ALM_BDU
    "Anterior_arcade_cell": r"arc_ant",
    "Posterior_arcade_cell": r"arcpost",
    "B_F_K_Kp_U_Y": r"[BFKU]'?|PDA/Y",
    "BWM_headrow1_in": r"mu_bod MS.p(ap|pa)pp",
    "BWM_headrow1_out": r"mu_bod MS.pa.ap",
    "BWM_headrow2_in": r"mu_bod MS.ppppa|D.apa",
    "BWM_headrow2_out": r"mu_bod MS.p(app|ppa)a",
    "BWM_anterior": r"mu_bod D.a(a.|pp)",
    "BWM_middle": r"mu_bod AB.*|D.p.*|MS.ppp.p|MS.app.*",
    "BWM_posterior": r"mu_bod C.p(a...|pa(a.|pa)|ppa.)",
    "BWM_far_posterior": r"mu_bod C.pp(app|pp.)",
    "Coelomocytes": r"cc.*",
    "Excretory_cell": r"exc_cell",
    "Excretory_duct_and_pore": r"exc_duct",
    "Excretory_gland": r"exc_gl.*",
    "hmc_homolog": r".* MSpppaaa",
    "hyp1V": r"hyp1 ABarappaapa",
    "hyp1_hyp2": r"hyp[12] (?!ABarappaapa).*",
    "hyp7_AB_lineage": r"hyp7 AB.*",
    "hyp7_C_lineage": r"hyp7 C.*",
    "Intestine_anterior": r"int Ea.aa.",
    "Intestine_middle": r"int Ea.(ap|pa)|Ep.aa",
    "Intestine_middle_and_posterior": r"int Ea.pp|Ep.(ap|pa)",
    "Intestine_far_posterior": r"int Ep.pp.",
    "M_cell": r"M",
    "mu_int_mu_anal": r"mu_(int_.|anal)",
    "P_cells": r"P\d.*",
    "Pharyngeal_intestinal_valve": r"vpi.*",
    "PVQ_and_possibly_PVC": r"PV[CQ][LR]",
    "Rectal_gland": r"rect_.*",
    "Seam_cells": r"(H[O12]|V[12346])[LR]",
    "Tail_hypodermis": r"hyp(8/9|10|11)|spike",
} | {f"pm{ring}": rf"m{ring}[DVLR]*" for ring in range(1, 9)}

NAMES = tuple(_TYPES)


def nodes_of(name: str, tree: Tree) -> list[int]:
    """The terminal cells of one of `NAMES`."""
    terminal, _, lineage = _TYPES[name].partition(" ")
    pattern = re.compile(f"(?:{terminal}) (?:{lineage or '.*'})")
    labels = zip(tree.terminal_name, tree.names, strict=True)
    return [node for node, label in enumerate(labels) if pattern.fullmatch(" ".join(label))]

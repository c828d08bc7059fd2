"""The worm's tissues, each a pattern over the terminal cells' names. Dying cells are in none."""

import re
from collections.abc import Iterable

_PHARYNGEAL_NEURON = r"(I\d|M[\dCI]|NSM)[LR]?"

# A surviving cell belongs to the first of these that matches. Results are summarised over them.
TISSUES = {
    "arcade": r"arc.*",
    "coelomocyte": r"cc.*",
    "excretory": r"exc_.*",
    "germline": r"Z[23]",
    "glia": r"[A-Z]+s[ho].*",
    "hypodermis": r"hyp.*|XXX[LR]|G[12]|P\d.*|W",
    "intestine": r"int",
    "muscle": r"mu_.*",
    "other mesoderm": r"GLR.*|hmc|M",
    "pharynx": rf"(e|g|m|mc)\d.*|{_PHARYNGEAL_NEURON}",
    "rectum": r"[BFKU]'?|PDA/Y|rect_.*",
    "seam": r"(H[O12]|Q|T|V\d)[LR]",
    "somatic gonad": r"Z[14]",
    "valve": r"vir.|vpi.*",
    "neuron": r".+",
}

_SYNONYMS = {
    "gut": ("intestine",),
    "endoderm": ("intestine",),
    "epidermis": ("hypodermis", "seam"),
    "seam cell": ("seam",),
    "neuron support": ("glia",),
    "excretory system": ("excretory",),
    "germ line": ("germline",),
    "germ cell": ("germline",),
    "gonad": ("germline", "somatic gonad"),
}
_PARTS = {
    ("body wall muscle", "body muscle", "BWM"): r"mu_bod",
    ("enteric muscle",): r"mu_(?!bod).*",
    ("pharyngeal muscle", "pharynx muscle"): r"m\d.*",
    ("pharyngeal neuron", "pharynx neuron"): _PHARYNGEAL_NEURON,
    ("pharyngeal gland", "pharynx gland"): r"g\d.*",
    ("pharyngeal epithelium",): r"e\d.*",
    ("marginal cell",): r"mc\d.*",
    ("GLR",): r"GLR.*",
}


def tissue_of(terminal_name: str) -> str:
    """The tissue of a surviving terminal cell."""
    return next(name for name, cells in TISSUES.items() if re.fullmatch(cells, terminal_name))


def tissue_groups(terminal_names: Iterable[str]) -> dict[str, set[str]]:
    """The terminal names in each tissue, under all its names, and in each named part of one."""
    names = set(terminal_names) - {""}
    groups: dict[str, set[str]] = {tissue: set() for tissue in TISSUES}
    for name in names:
        groups[tissue_of(name)].add(name)
    for synonym, tissues in _SYNONYMS.items():
        groups[synonym] = set().union(*(groups[tissue] for tissue in tissues))
    for spellings, cells in _PARTS.items():
        for part in spellings:
            groups[part] = {name for name in names if re.fullmatch(cells, name)}
    return groups

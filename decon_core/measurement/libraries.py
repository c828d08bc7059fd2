"""Which genes count towards a library's size.

Values per million are comparable between libraries only if what they are divided by is. Spike-ins
are no part of a sample. And if a few genes hold shares s and t of two libraries, as rRNA does when
its removal worked in one, every other gene seems to change (1 - s) / (1 - t) times.
"""

import re
from collections.abc import Sequence

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.numerics.missing import known_sum

WHOLE_TABLE = 1000  # genes, among which the weakest is likely to have had one read

_SPIKE_IN = re.compile(r"g?(ERCC[-_.]?\d{5}(_gene)?|SIRV\d+[A-Z]?|R[12]_\d+(_\d+)?)", re.IGNORECASE)
_RIBOSOMAL_RNA = re.compile(
    r"rRNA|^rrn-|^mt-rnr|^rna?(5|5-8|18|28|45)s|^RDN\d|^MTCE\.(7|33)$|^(18|28)S$", re.IGNORECASE
)
_MOST_DOMINANT = 20
_LEAST_SHARE = 0.02  # that a gene must reach in some library
_LEAST_CHANGE = 2.5  # in the odds of its share
_NEGLIGIBLE, _NOTICEABLE, _GROSS = 1.1, 1.2, 2.0  # false folds in all other genes
# Times the average gene's share, and the false fold that genes so large must cause.
_TIERS = ((5, 1.6), (15, _NOTICEABLE))
_FEWEST_GENES = 25  # to measure real differences by
_MANY_GENES = 200  # among fewer, real differences alone can move a large share of the reads


def spike_ins(genes: Sequence[str]) -> Bools:
    """ERCC, SIRV and sequin controls, by name."""
    return np.array([bool(_SPIKE_IN.fullmatch(gene)) for gene in genes], dtype=bool)


def dominant_genes(values: Floats, names: Sequence[str]) -> Bools:
    """The few genes whose changing share of the libraries would move all the others together.

    `values` are genes × libraries. A cell type's own strong genes are part of its RNA, so the
    false fold must be gross, or exceed the real differences between the libraries, or come from
    genes with the names of rRNA.
    """
    libraries = np.maximum(known_sum(values, axis=0), np.finfo(float).tiny)
    if (np.fmax.reduce(values, axis=0, initial=0) / libraries < _LEAST_SHARE).all():
        return np.zeros(len(values), dtype=bool)
    shares = values / libraries
    shares[np.isnan(shares)] = 0
    high, low = shares.max(axis=1), shares.min(axis=1)
    changing = (high >= _LEAST_SHARE) & (high * (1 - low) >= _LEAST_CHANGE * low * (1 - high))
    large = np.flatnonzero(changing)
    large = large[np.argsort((low - high)[large], kind="stable")][:_MOST_DOMINANT]
    chosen = large[[bool(_RIBOSOMAL_RNA.search(names[gene])) for gene in large.tolist()]]
    chosen = chosen if _false_fold(shares, chosen) >= _NOTICEABLE else chosen[:0]
    for times, least in _TIERS:
        genes = large[high[large] >= times / len(values)]
        fold = _false_fold(shares, genes)
        if fold < least:
            continue
        real = np.exp(_log_ratio_sd(shares, genes))
        if fold > (min(real, _GROSS) if len(values) >= _MANY_GENES else real**2):
            negligible = np.clip(np.sqrt(real), _NEGLIGIBLE, _GROSS)
            chosen = np.union1d(chosen, _fewest(shares, genes, negligible))
            break
    return np.isin(np.arange(len(values)), chosen)


def _false_fold(shares: Floats, genes: Ints) -> float:
    rest = 1 - shares[genes].sum(axis=0)
    return float(rest.max() / rest.min()) if rest.min() > 1e-9 else 1.0


def _fewest(shares: Floats, genes: Ints, negligible: float) -> Ints:
    """The first of these genes, up to where the others hardly matter."""
    rest = 1 - shares[genes].sum(axis=0)
    left = rest / (1 - shares[genes].cumsum(axis=0))
    return genes[: np.argmax(left.max(axis=1) < negligible * left.min(axis=1)) + 1]


def _log_ratio_sd(shares: Floats, genes: Ints) -> float:
    """The robust sd of other strong genes' log ratios, where `genes` hold most and least."""
    held = shares[genes].sum(axis=0)
    pair = np.delete(shares[:, [held.argmax(), held.argmin()]], genes, axis=0)
    pair = pair[(pair > 0).all(axis=1)]
    if len(pair) < _FEWEST_GENES:
        return np.inf
    strong = pair[pair.prod(axis=1) >= np.median(pair.prod(axis=1))]
    ratios = np.log(strong[:, 0] / strong[:, 1])
    return float(1.4826 * np.median(abs(ratios - np.median(ratios))))


def are_whole_libraries(values: Floats, units: str | None) -> bool:
    """Values per million that do not sum to a million are a selection, or are normalised."""
    if units in ("cpm", "tpm"):
        return np.allclose(known_sum(values, axis=0), 1e6, rtol=0.01)
    return units == "counts"


def library_sizes(counts: Floats) -> Floats:
    """Each library's sum. A missing count is taken at the gene's average share."""
    known = ~np.isnan(counts)
    libraries = observed = known_sum(counts, axis=0)
    if not known.all():
        reads, known = known_sum(counts, axis=1), known.astype(float)
        for _ in range(50):
            gene_shares = reads / np.maximum(known @ libraries, 1e-300)
            libraries = observed * gene_shares.sum() / (gene_shares @ known)
    return libraries

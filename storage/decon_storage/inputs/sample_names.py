"""The names that a sample may go by when a path names it."""

import re

_ENDINGS = re.compile(
    r"([._-]?(ReadsPerGene|Aligned)\..*|(^|[._-])(gz|txt|tsv|csv|tab|xlsx|sf|bam|sam|cram|sorted"
    r"|out|counts?|htseq|quant|genes|abundance|results|isoforms|rsem|salmon|kallisto))$",
    re.IGNORECASE,
)
# A slash alone makes no path: CD4/CD8 is a name.
_PATH = re.compile(r"\\|^(\.{0,2}|[A-Za-z]:)/|\.(bam|sam|cram|sf|txt|tsv|tab|results)$")


def shortenings(name: str) -> tuple[str, ...]:
    """A file's name as tools' endings come off it one by one, shortest first."""
    names = [name]
    while (shorter := _ENDINGS.sub("", names[0], count=1)) != names[0]:
        names.insert(0, shorter)
    return tuple(names)


def names_of_file(path: str) -> tuple[str, ...]:
    """By the file's name or, if nothing is left of that, by its folder's. Shortest first."""
    *folders, name = re.split(r"[/\\]", path.rstrip("/\\"))
    names = shortenings(name)
    if not names[0] and folders:
        names = (*shortenings(folders[-1]), *names)
    return tuple(filter(None, names))


def names_within(name: str) -> tuple[str, ...]:
    """What else a sample may be called, if its name is a Unix or Windows path."""
    return names_of_file(name) if _PATH.search(name) else ()


def is_in_folder(name: str) -> bool:
    return "/" in name or "\\" in name

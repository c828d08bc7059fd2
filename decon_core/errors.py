"""Errors that the user can cure."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cure."""


class RunError(RuntimeError):
    """Work stopped for a cause outside the input. The message says how to go on."""


class QualityWarning(UserWarning):
    """The quality check doubts a sample. The result was computed with it all the same."""


def listed(names: Iterable[object], most: int = 5) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = len(quoted) - most
    return ", ".join(quoted[:most]) + (f" and {rest} more" if rest > 0 else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known names, with a space before it, or nothing."""
    spelling = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), spelling, n=3)
    return f" Did you mean {' or '.join(repr(spelling[key]) for key in close)}?" if close else ""

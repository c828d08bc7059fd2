"""How a group of options becomes flags."""

from typing import Any

from cyclopts import Parameter

from decon_core.settings import Options

FLAGS = Parameter(name="*")


def given(options: Options | None) -> dict[str, Any]:
    """The options that were typed, as keywords for the command's function."""
    return options.model_dump(exclude_unset=True) if options else {}

"""How a group of options becomes flags."""

from copy import copy
from typing import Annotated, Any

from cyclopts import Group, Parameter
from pydantic import create_model

from decon_core.settings import Options, Subject

FLAGS = Parameter(name="*")


GROUPS = {subject: Group(subject.value, sort_key=subject.rank) for subject in Subject}


def by_subject(kind: type[Options], *positional: str) -> Any:
    """The options with their flags under headings, and with none for the positional ones."""
    fields: dict[str, Any] = {}
    for name, field in kind.model_fields.items():
        flag = Parameter(group=GROUPS[kind.subject_of(name)], parse=name not in positional)
        fields[name] = Annotated[field.annotation, flag], copy(field)
    return create_model(kind.__name__, __base__=kind, **fields)


def given(options: Options | None) -> dict[str, Any]:
    """The options that were typed, as keywords for the command's function."""
    return options.model_dump(exclude_unset=True) if options else {}

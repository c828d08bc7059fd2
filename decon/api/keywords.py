"""A function's keywords, listed in its signature and its help from the options' own definitions."""

import inspect
import os
import re
import textwrap
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Any, ForwardRef, Literal, TypeVar, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from decon_core.settings import Options
from decon_storage.inputs.options import TABLE

Function = TypeVar("Function", bound=Callable[..., Any])

_SECTION = re.compile(r"^(?=\w[\w ]*\n-{3,}$)", re.MULTILINE)
_ENTRY = re.compile(r"^(\w+).*\n((?: .*\n?)+)", re.MULTILINE)
_HEADING = "Parameters\n----------\n"
_SHARED = {
    "monitor": "Told of notes and progress.",
    "results": "The folder or URL of a run, or a Dataset from `deconvolve` or `open_result`.",
}


def takes(kind: type[Options]) -> Callable[[Function], Function]:
    """Spell out a function's `**options` as the fields of `kind`, for help() and completion.

    The function's own docstring need describe only the parameters that are no such field.
    """

    def listed(function: Function) -> Function:
        signature = inspect.signature(function)
        parameters = {
            name: own.replace(annotation=_type_name(own.annotation))
            for name, own in signature.parameters.items()
            if own.kind is not own.VAR_KEYWORD
        }
        fields = sorted(kind.model_fields.items(), key=lambda item: kind.subject_of(item[0]).rank)
        for name, field in fields:
            parameters.setdefault(name, _keyword(name, field))
        function.__signature__ = signature.replace(  # type: ignore[attr-defined]
            parameters=list(parameters.values()),
            return_annotation=_type_name(signature.return_annotation),
        )
        described = _SHARED | {name: field.description or "" for name, field in fields}
        function.__doc__ = _help(inspect.getdoc(function) or "", parameters, described)
        return function

    return listed


def _keyword(name: str, field: FieldInfo) -> inspect.Parameter:
    typed = _type_name(field.annotation)
    typed = re.sub(r"tuple\[(\w+), \.\.\.\]", r"\1 | Sequence[\1]", typed)
    if TABLE in field.metadata:
        typed = typed.replace("str", "str | PathLike | DataFrame | AnnData", 1)
    default = field.get_default(call_default_factory=True)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.is_required() else default,
        annotation=typed,
    )


def _type_name(annotation: Any) -> str:
    """As one would write it: without modules or constraints, and with | for a union."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_name(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(map(_type_name, parts))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, parts))}]"
    if origin is not None:
        inside = f"[{', '.join(map(_type_name, parts))}]" * (origin is not os.PathLike)
        return origin.__name__ + inside
    if isinstance(annotation, ForwardRef | str):
        return getattr(annotation, "__forward_arg__", str(annotation))
    plain = {NoneType: "None", None: "None", ...: "..."}
    return plain.get(annotation) or annotation.__name__


def _help(doc: str, parameters: dict[str, inspect.Parameter], described: dict[str, str]) -> str:
    summary, *sections = _SECTION.split(doc)
    own = "".join(part.removeprefix(_HEADING) for part in sections if part.startswith(_HEADING))
    described = described | dict(_ENTRY.findall(own))
    lines = []
    for name, parameter in parameters.items():
        unset = parameter.default in (parameter.empty, None, (), {})
        default = "" if unset else f", default {parameter.default!r}"
        lines.append(f"{name} : {parameter.annotation}{default}")
        text = " ".join(described.get(name, "").split())
        lines += textwrap.wrap(text, 92, initial_indent="    ", subsequent_indent="    ")
    rest = [part.strip() for part in sections if not part.startswith(_HEADING)]
    return "\n\n".join([summary.strip(), _HEADING + "\n".join(lines), *rest])

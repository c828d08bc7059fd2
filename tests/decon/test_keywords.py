"""Every function and command shows its options, from their one definition."""

import inspect
import re
from typing import get_args, get_type_hints

import pytest

import decon
from decon.api.keywords import takes
from decon.cli import build_app
from decon_core.settings import Options
from decon_flows.options import RunOptions

FUNCTIONS = [name for name in decon.__all__ if inspect.isfunction(getattr(decon, name))]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_keyword_has_a_type_and_a_description(name):
    function = getattr(decon, name)
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.kind is not parameter.VAR_KEYWORD, "put @takes(its options) above it"
        assert parameter.annotation is not parameter.empty
        entry = rf"^{parameter.name}( : .*)?\n    \S"
        assert re.search(entry, inspect.getdoc(function), re.MULTILINE), parameter.name


@pytest.mark.parametrize("name", decon.COMMANDS)
def test_every_flag_is_a_keyword(name):
    command = __import__(f"decon.commands.{name}", fromlist=["command"]).command
    hints = get_type_hints(command)
    groups = [kind for kind in get_args(hints.get("options")) if issubclass(kind, Options)]
    flags = {flag for group in groups for flag in group.model_fields}
    assert flags <= inspect.signature(getattr(decon, name)).parameters.keys()


def test_a_new_option_needs_only_its_definition():
    class Extended(RunOptions):
        colours: tuple[str, ...] = ("red",)
        """What to paint with."""

    @takes(Extended)
    def paint(**options) -> None:
        """Paint."""

    assert inspect.signature(paint).parameters["colours"].default == ("red",)
    entry = "colours : str | Sequence[str], default ('red',)\n    What to paint with."
    assert entry in paint.__doc__
    assert "atlas : str | PathLike | DataFrame | AnnData | None\n" in paint.__doc__


def test_the_help_of_run_is_grouped_by_subject(capsys):
    build_app()(["run", "--help"])
    text = capsys.readouterr().out
    order = ["Expression data", "--units", "What was sorted", "--samples", "─ Method", "--seed"]
    order += ["Where to compute", "--workers"]
    assert re.search(".*".join(order), text.partition("╭")[2], re.DOTALL)

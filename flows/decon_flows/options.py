"""The options of a run. Light to import, since the command line is built from it."""

import os
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, ValidationError

from decon_core.errors import InputError, listed, suggestion
from decon_core.methods import DEFAULT_METHOD, METHODS
from decon_core.settings import MethodOptions, Options, Subject
from decon_storage.inputs.options import InputOptions, ReporterOptions, several, table_options

Chosen = TypeVar("Chosen", bound=Options)


def _several(value: Any) -> Any:
    """One value, several, or several with commas between them."""
    given = value if isinstance(value, list | tuple) else [value]
    pieces = (item.split(",") if isinstance(item, str) else [item] for item in given)
    return tuple(
        p.strip() if isinstance(p, str) else p for piece in pieces for p in piece if p != ""
    )


SEVERAL = BeforeValidator(_several)


class AtlasOptions(ReporterOptions):
    subject = Subject.OTHER

    seed: int = Field(default=0, ge=0)
    """Seed of every random choice."""


class ClusterOptions(Options):
    subject = Subject.CLUSTER

    workers: int | None = Field(default=None, ge=1)
    """Worker processes; by default one for each core. On Slurm and others, the most at once."""

    scheduler: str | None = None
    """Address, or scheduler file, of a running Dask scheduler to use."""

    cluster: str = "local"
    """local, slurm, or a Dask cluster class such as dask_jobqueue.PBSCluster."""

    cluster_options: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments of that cluster class."""

    chunk_size: int | None = Field(default=None, ge=1)
    """Genes in each task and stored chunk. Results do not depend on it."""

    prefect: bool = False
    """Run as a Prefect flow even without PREFECT_API_URL, on an embedded server."""


class _MethodChoice(Options):
    subject = Subject.METHOD

    method: Annotated[tuple[str, ...], BeforeValidator(several)] = Field(
        default=(DEFAULT_METHOD,),
        min_length=1,
        description=f"One of {', '.join(METHODS)}. Repeat it for several.",
    )


class ProblemOptions(MethodOptions, _MethodChoice, InputOptions):
    """All that a result depends on."""


class RunOptions(ClusterOptions, ProblemOptions):
    subject = Subject.OUTPUT

    out: str | None = None
    """Folder or s3:// URL for the results. Earlier runs in it are kept."""


class ScheduleOptions(Options):
    name: str = Field(default="decon", pattern=r"^[\w][\w .-]*$")
    """Name of the deployments, to tell experiments apart on one Prefect server."""

    interval: float = Field(default=600, ge=1)
    """Seconds between checks of the inputs."""

    cron: str | None = None
    """A cron schedule, in UTC, in place of the interval."""

    settle: float = Field(default=30, ge=0)
    """Seconds to wait after an input last changed before using it."""

    port: int = Field(default=4200, ge=1, le=65535)
    """Loopback port of the Prefect server that is started if none is configured."""


class ServiceOptions(ScheduleOptions, RunOptions):
    """Every key of `decon.toml`."""


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def validated(kind: type[Chosen], values: Mapping[str, Any], source: str = "") -> Chosen:
    """Options from keywords or a file's keys. Paths may be Path objects."""
    plain = {name: _plain(value) for name, value in values.items()}
    try:
        return kind(**plain)
    except ValidationError as error:
        raise InputError(source + explained(error, kind.model_fields)) from None


def tables_apart(
    kind: type[Options], given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords with a blank for each table in memory, and those tables."""
    from pandas import Series

    from decon_storage.inputs.sources import is_table

    given = dict(given)
    for name in given.keys() & table_options(kind):
        if isinstance(given[name], Series):
            given[name] = given[name].to_frame()
    tables = {name: value for name, value in given.items() if is_table(value)}
    if strays := (tables.keys() & kind.model_fields.keys()) - set(table_options(kind)):
        raise InputError(f"{listed(strays)} cannot be a table. Check the option's name.")
    return given | dict.fromkeys(tables, ""), tables


def with_tables(kind: type[Chosen], given: Mapping[str, Any]) -> tuple[Chosen, dict[str, Any]]:
    """Checked options, and apart from them the tables that were given in place of paths."""
    keywords, tables = tables_apart(kind, given)
    return validated(kind, keywords), tables


def explained(error: ValidationError, known: Iterable[str] = ()) -> str:
    """The first fault, without its value, which may be a secret."""
    fault = error.errors()[0]
    name = str(fault["loc"][0]) if fault["loc"] else "options"
    if fault["type"] == "extra_forbidden":
        hint = suggestion(name, known) or " Remove it."
        return f"There is no option {name!r}.{hint}"
    return f"{name}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}."

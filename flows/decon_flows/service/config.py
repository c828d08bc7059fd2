"""decon.toml: every option of a run and of its schedule, under the option's own name."""

import glob
import os
import tomllib
from collections.abc import Mapping
from typing import Any

from decon_core.errors import InputError
from decon_flows.execution.clusters import check_cluster
from decon_flows.options import ServiceOptions, validated
from decon_storage.files import is_url, located, reading, shown
from decon_storage.inputs.options import PATH_OPTIONS
from decon_storage.store.folder import Store

_MOST_BYTES = 1 << 20


def load_options(
    config: str | os.PathLike[str] | None, overrides: Mapping[str, Any] | None = None
) -> ServiceOptions:
    """Checked options, from a file if there is one and then from keywords or flags."""
    values = _read(os.fspath(config)) if config else {}
    options = validated(ServiceOptions, {**values, **(overrides or {})})
    if options.out is None:
        raise InputError("Say where the results go, with --out or the key out.")
    Store(options.out)
    check_cluster(options)
    return options


def _read(config: str) -> dict[str, Any]:
    source = f"{shown(config)}: "
    with reading(config):
        filesystem, path = located(config)
        with filesystem.open(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(_MOST_BYTES + 1)
    if len(text) > _MOST_BYTES:
        raise InputError(f"{source}over 1 MB is too large for a configuration. Check the path.")
    try:
        written = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{source}{error}. Write one key = value to a line, with text in quotes and "
            "Windows paths in 'single quotes'."
        ) from None
    values = validated(ServiceOptions, written, source).model_dump(exclude_unset=True)
    folder = os.path.dirname(shown(config) if is_url(config) else os.path.abspath(config))

    def beside(path: str) -> str:
        base = glob.escape(folder) if glob.has_magic(path) else folder
        return path if is_url(path) else os.path.join(base, os.path.expanduser(path))

    for name in values.keys() & {*PATH_OPTIONS, "out"}:
        value = values[name]
        values[name] = beside(value) if isinstance(value, str) else tuple(map(beside, value))
    return values

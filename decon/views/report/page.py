"""Filling in the page, and writing it after the data that it needs."""

import json
from dataclasses import dataclass
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from decon.views.report.shards import View
from decon.views.terminal import formatted
from decon_core.methods.base import Status
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.pages import data_folder, staged_page
from decon_storage.store.runs import Run

_MOST_VALUES_IN_PAGE = 2_000_000
_DATA_PREFIX = "genes-"


@dataclass(frozen=True)
class Content:
    """`text` fills the template, and `data` is what its scripts read."""

    template: str
    text: dict[str, Any]
    data: dict[str, Any]
    views: list[View]


def write_page(run: Run, content: Content, out: str, outputs: Outputs) -> None:
    """A small run makes one file. A large one keeps its genes in `<name>_files` beside it."""
    values = sum(view.width * view.estimate.plan["genes"] for view in content.views)
    in_page = {}
    with staged_page(outputs, out, run) as (path, beside):
        for key, shard in (part for view in content.views for part in view.shards()):
            if values <= _MOST_VALUES_IN_PAGE:
                in_page[key] = shard
                continue
            # A script, since a page opened from disk may load scripts but may not fetch files.
            script = f"decon.receive({json.dumps(key)}, {json.dumps(shard)});"
            file = beside / f"{_DATA_PREFIX}{key}.js"
            file.parent.mkdir(exist_ok=True)
            file.write_text(script)
        data = content.data | {
            "views": [view.describe() for view in content.views],
            "shards": in_page,
            "shardFolder": f"{quote(data_folder(path.name), safe='')}/{_DATA_PREFIX}",
            "statuses": [status.name.lower().replace("_", " ") for status in Status],
        }
        path.write_text(_rendered(run, content, data), encoding="utf-8")


def _rendered(run: Run, content: Content, data: dict[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["shown"] = formatted
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    plotly = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")
    return environment.get_template(content.template).render(
        content.text, run=run, views=content.views, data=data, plotly=plotly
    )

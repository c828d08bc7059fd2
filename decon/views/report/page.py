"""Filling in the page: one file that holds its own styles, scripts and values."""

import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.environment import TemplateStream

from decon.views.figures.colours import EXPRESSION_COLOURS, PALETTE
from decon.views.report import packing
from decon.views.report.budget import STEPS, finest_step
from decon.views.report.packing import Packer
from decon.views.terminal import formatted
from decon_core.analysis.enrichment import Z95
from decon_core.arrays import Floats
from decon_core.methods.base import Status
from decon_storage.store.runs import Run

_SHARED_SCRIPTS = ("dom", "address", "values", "search", "table", "charts", "enrichment")
_TEXT_BYTES = 250_000  # allowed for the scripts, the words and the columns' descriptions
STATUS_NOTES = {
    Status.OK: "",
    Status.ALL_ZERO: "No sample detected this gene.",
    Status.ADJUSTED: "No pattern fits this gene's data exactly, so the nearest fit is shown.",
    Status.NOT_CONVERGED: "The fit did not converge for this gene: do not trust its values.",
    Status.FAILED: "The calculation failed for this gene, so it has no values.",
}


@dataclass(frozen=True)
class View:
    """One estimate: its values, and what else the scripts know of it."""

    packer: Packer
    details: dict[str, Any]


@dataclass(frozen=True)
class Content:
    """`text` fills the template, and `data` is what its scripts read."""

    template: str
    scripts: tuple[str, ...]
    text: dict[str, Any]
    data: dict[str, Any]
    views: dict[str, list[View]]  # under the names that the scripts know them by

    @property
    def every_view(self) -> list[View]:
        return [view for views in self.views.values() for view in views]


def plain(values: Floats) -> list[Any]:
    """To three places, as JSON can hold them."""
    return np.where(np.isfinite(values), values.astype(float).round(3), np.array(None)).tolist()


def room_for_values(data: dict[str, Any], views: list[View], most_bytes: float) -> float:
    described = [data, *(view.details for view in views)]
    return most_bytes - len(json.dumps(described, separators=(",", ":"))) - _TEXT_BYTES


def write_page(path: Path, run: Run, content: Content, most_bytes: float) -> None:
    """With values as precise as the page's size allows. It is larger only at the coarsest."""
    room = room_for_values(content.data, content.every_view, most_bytes)
    at = finest_step([view.packer for view in content.every_view], room)
    while True:
        _page(run, content, float(STEPS[at])).dump(str(path), "utf-8")
        if path.stat().st_size <= most_bytes or at == len(STEPS) - 1:
            return
        at = min(at + 3, len(STEPS) - 1)


def _page(run: Run, content: Content, step: float) -> TemplateStream:
    described: dict[str, list[dict[str, Any]]] = {kind: [] for kind in content.views}
    packers = {}
    for kind, views in content.views.items():
        for at, view in enumerate(views):
            packers[key := f"{kind}{at}"] = view.packer
            described[kind].append(view.details | view.packer.description(step) | {"key": key})
    parts = (
        (f"{key}-{name}", text) for key, each in packers.items() for name, text in each.parts(step)
    )
    data = content.data | {
        **described,
        "title": f"lineage-decon, run {run.number}",
        "z": Z95,
        "palette": PALETTE,
        "colours": EXPRESSION_COLOURS,
        "testable": [Status.OK, Status.ADJUSTED],
        "statusNotes": list(STATUS_NOTES.values()),
        "statuses": [status.name.lower().replace("_", " ") for status in Status],
        "packing": {
            "floor": packing.FLOOR,
            "tileGenes": packing.TILE_GENES,
            "tileColumns": packing.TILE_COLUMNS,
        },
    }
    folder = files(__package__) / "scripts"
    scripts = [
        (folder / f"{name}.js").read_text("utf-8") for name in _SHARED_SCRIPTS + content.scripts
    ]
    template = _environment().get_template(content.template)
    shared = {"run": run, "data": data, "parts": parts, "scripts": scripts, "step": step}
    return template.stream(content.text | shared)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["shown"] = formatted
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment

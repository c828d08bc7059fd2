"""A published run in Markdown, for its Prefect artifact."""

import re
from collections.abc import Iterable, Iterator, Sequence

from decon_storage.changes import largest_changes
from decon_storage.runs import Run, all_runs


def run_markdown(run: Run) -> str:
    """The quality check, and the genes that changed most since the run before."""
    lines = [f"# Run {run.number}", f"In {_text(run.store.location)}"]
    earlier = (other for other in reversed(all_runs(run.store)) if other.number < run.number)
    previous = next((other for other in earlier if other.manifest_keys), None)
    for condition, quality in run.summary["quality"].items():
        suffix = f": {_text(condition)}" if condition else ""
        lines.append(f"## Quality check{suffix}")
        lines += [_text(quality["summary"]), *(f"- {_text(line)}" for line in quality["warnings"])]
        samples = quality["samples"]
        lines.append(
            _table([key.replace("_", " ") for key in samples[0]], (row.values() for row in samples))
        )
        if previous and condition in previous.plan["estimates"]:
            lines.append(f"## Genes that changed most since run {previous.number}{suffix}")
            lines += _changes(previous, run, condition)
    return "\n\n".join(lines)


def _changes(previous: Run, run: Run, condition: str) -> Iterator[str]:
    old, new = previous.estimates(condition), run.estimates(condition)
    method = next((method for method in new if method in old), None)
    if method is None or previous.plan["kind"] != run.plan["kind"]:
        yield "The two runs have no method in common."
        return
    names = run.plan["gene_names"]
    rows = [
        (names.get(gene, gene), before, after, f"{moved:.0%}")
        for gene, before, after, moved in largest_changes(old[method], new[method]).itertuples()
    ]
    header = [f"gene ({method})", "average before", "average after", "expression moved"]
    yield _table(header, rows) if rows else "None changed."


def _table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    cells = [map(_text, header), ["---"] * len(header), *(map(_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _text(value: object) -> str:
    """Character references keep a name from being read as Markdown or HTML."""
    if value is None:
        return ""
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return re.sub(r"[\\`*_\[\]<>|&#~!$:@\r\n]", lambda found: f"&#{ord(found[0])};", text)

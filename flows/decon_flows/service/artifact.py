"""A published run in Markdown, for its Prefect artifact."""

from collections.abc import Iterable, Iterator, Sequence

from decon_storage.exports.markdown import markdown_table, markdown_text
from decon_storage.results.changes import largest_changes
from decon_storage.store.folder import DamagedError
from decon_storage.store.runs import Run, all_runs


def run_markdown(run: Run) -> str:
    """The quality check, and the genes that changed most since the run before."""
    lines = [f"# Run {run.number}", f"In {markdown_text(run.store.location)}"]
    earlier = (other for other in reversed(all_runs(run.store)) if other.number < run.number)
    previous = next((other for other in earlier if other.manifest_keys and other.has_plan), None)
    for condition, quality in run.summary["quality"].items():
        suffix = f": {markdown_text(condition)}" if condition else ""
        lines.append(f"## Quality check{suffix}")
        lines += [
            markdown_text(quality["summary"]),
            *(f"- {markdown_text(line)}" for line in quality["warnings"]),
        ]
        samples = quality["samples"]
        lines.append(
            _table([key.replace("_", " ") for key in samples[0]], (row.values() for row in samples))
        )
        checks = (estimate.self_check() for estimate in run.estimates(condition).values())
        lines += [markdown_text(check) for check in checks if check]
        if previous and condition in previous.plan["estimates"]:
            lines.append(f"## Genes that changed most since run {previous.number}{suffix}")
            try:
                lines += _changes(previous, run, condition)
            except DamagedError:
                lines.append(f"Run {previous.number} is damaged, so it cannot be compared.")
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
    return markdown_table(header, (map(markdown_text, row) for row in rows))

"""Progress and tables in the terminal."""

import time
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Self

from rich import progress as bars
from rich.console import Console
from rich.table import Table

from decon_flows.execution.monitor import Monitor

_LOG_SECONDS = 15.0


def _console(stderr: bool = False) -> Console:
    """Users' names are printed as they are, never read as markup."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000
    return console


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(formatted, row))
    _console().print(table)


def formatted(value: object) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class TerminalMonitor(Monitor):
    """A bar for each method on a terminal; a line now and then in a log."""

    def __init__(self) -> None:
        self.console = _console(stderr=True)
        self.bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(elapsed_when_finished=True),
            console=self.console,
            disable=not self.console.is_terminal,
            speed_estimate_period=600,
        )
        self.tasks: dict[str, bars.Task] = {}
        self.logged = time.monotonic()

    def __enter__(self) -> Self:
        self.bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self.console.is_terminal:
            self.bars.stop()

    def note(self, text: str) -> None:
        self.console.print(text, soft_wrap=True)

    def dashboard(self, link: str) -> None:
        self.note(f"Dask dashboard: {link}")

    def progress(self, label: str, done: int, total: int) -> None:
        if label not in self.tasks:
            self.bars.add_task(label, total=total, completed=done)
            self.tasks[label] = self.bars.tasks[-1]
        task = self.tasks[label]
        self.bars.update(task.id, completed=done, total=total)
        due = done == total or time.monotonic() - self.logged > _LOG_SECONDS
        if due and not self.console.is_terminal:
            self.logged = time.monotonic()
            left = task.time_remaining
            self.note(
                f"{label}: {done:,} of {total:,}" + (f", {duration(left)} left" if left else "")
            )

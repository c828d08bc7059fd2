"""Signs that an input is a copy that has stalled, however long it has lain still."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import pandas as pd

from decon_core.errors import InputError, listed
from decon_flows.fractions.read import Request
from decon_storage.files import expand, located, reading, sha256_of, shown
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import DamagedError, Store
from decon_storage.store.problems import StoredProblem
from decon_storage.store.runs import Run, latest_run

_IF_COMPLETE = "If it is complete, publish it once with decon run."


def last_run(out: str) -> Run | None:
    """The latest run of fractions, which later input is compared with."""
    run = latest_run(Store(out))
    return run if run and run.has_plan and run.plan["kind"] == "fractions" else None


def unended_tables(patterns: Iterable[str], last: Run | None) -> Iterator[tuple[str, str]]:
    """Text files with no line end after their last row, each with what to say of it."""
    accepted: set[str] = set()
    with suppress(DamagedError):
        for estimate in last.planned_estimates if last else ():
            accepted.update(estimate.attributes["input_hashes"].values())
    for location in expand(patterns):
        with suppress(InputError):  # reading it reports the fault
            if _stops_mid_row(location) and sha256_of(location) not in accepted:
                name = shown(location)
                yield name, f"{name} stops mid-row, as its last line has no end. {_IF_COMPLETE}"


def _stops_mid_row(location: str) -> bool:
    with reading(location):
        filesystem, path = located(location)
        size = filesystem.size(path)
        if not size:
            return True
        head, tail = filesystem.cat_file(path, 0, 512), filesystem.cat_file(path, max(size - 2, 0))
    is_utf_16 = head.startswith((b"\xff\xfe", b"\xfe\xff"))
    is_text = is_utf_16 or b"\0" not in head  # archives and workbooks check their own ends
    return is_text and not tail.rstrip(b"\0").endswith((b"\n", b"\r"))


def lost_genes(request: Request, last: Run | None) -> str | None:
    """What to say if the input lacks genes that the last run had, in any of its tables."""
    if last is None:
        return None
    problems = request.experiment.problems.values()
    now = pd.concat([pd.DataFrame(p.totals, p.genes, p.samples) for p in problems], axis=1)
    with suppress(DamagedError):
        for keys in last.plan["estimates"].values():
            estimate = Estimate(last.store, next(iter(keys.values())))
            stored = StoredProblem(last.store, estimate.attributes["problem"])
            genes, totals = stored.read(slice(0, estimate.plan["genes"]))
            before = pd.DataFrame(totals, genes, stored.outline.samples)
            # A new sample should have the genes that every earlier one had.
            expected = before.notna().reindex(columns=now.columns, fill_value=False)
            expected.loc[before.notna().all(axis=1), now.columns.difference(before.columns)] = True
            absent = ~now.notna().reindex(before.index, fill_value=False)
            # Tables lose rows from their ends. A blank elsewhere is a value withdrawn.
            at_the_end = absent[::-1].cummin()[::-1]
            lost = ~before.index.isin(now.index) | (expected & at_the_end).any(axis=1)
            if lost.any():
                return (
                    f"the input has lost genes since run {last.number}: "
                    f"{listed(before.index[lost])}. {_IF_COMPLETE}"
                )
    return None

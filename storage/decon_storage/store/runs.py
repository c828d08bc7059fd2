"""Runs: numbered in the order planned, and published as manifests of finished estimates."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from decon_core.errors import InputError, listed, suggestion
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import DamagedError, Document, Store, digest, is_intact

# Estimate keys by condition (blank if there are none), then by method.
Contents = Mapping[str, Mapping[str, str]]

_MANIFEST = re.compile(r"manifest-\d+\.json")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Run:
    store: Store
    number: int

    @property
    def folder(self) -> str:
        return f"runs/{self.number:06d}"

    @property
    def report_key(self) -> str:
        """Where the service writes this run's report."""
        return f"reports/{self.number:06d}/index.html"

    @property
    def pointer_key(self) -> str:
        return f"latest/{self.number:06d}"

    @cached_property
    def plan(self) -> Document:
        """`key`, `kind`, `planned` (a time), `estimates`, `summary` and `gene_names`."""
        return self.store.read_document(f"{self.folder}/plan.json")

    @property
    def summary(self) -> Document:
        return self.plan["summary"]

    @property
    def planned_estimates(self) -> list[Estimate]:
        return [Estimate(self.store, key) for key in _keys(self.plan["estimates"])]

    @property
    def has_plan(self) -> bool:
        """Whether its plan is intact."""
        return is_intact(lambda: self.plan)

    @property
    def known_estimates(self) -> list[Estimate]:
        """Those planned or, if the plan is damaged, those published."""
        document = None if self.has_plan else self.manifest
        return [Estimate(self.store, key) for key in _keys((document or self.plan)["estimates"])]

    @property
    def manifest_keys(self) -> list[str]:
        """A run gains a second manifest when its slow methods finish. The last is current."""
        names = self.store.names(self.folder)
        return [f"{self.folder}/{name}" for name in names if _MANIFEST.fullmatch(name)]

    @property
    def manifest(self) -> Document | None:
        """`published` (a time), `estimates` and each one's `status` counts; None if unpublished."""
        keys = self.manifest_keys
        return self.store.read_document(keys[-1]) if keys else None

    @property
    def is_complete(self) -> bool:
        manifest = self.manifest
        return manifest is not None and manifest["estimates"] == self.plan["estimates"]

    def publish(self, methods: Iterable[str]) -> None:
        """Seal these methods' estimates, list them in a manifest, then move `latest`."""
        methods = set(methods)
        contents = {
            condition: {method: key for method, key in keys.items() if method in methods}
            for condition, keys in self.plan["estimates"].items()
        }
        status = {key: Estimate(self.store, key).finish()["status"] for key in _keys(contents)}
        manifest = {"published": now(), "estimates": contents, "status": status}
        self.store.claim_document(f"{self.folder}/manifest-{len(methods):03d}.json", manifest)
        # The pointer is the highest name in a folder, so no race can move it backwards.
        self.store.write(self.pointer_key, b"published\n")
        for older in _numbers(self.store, "latest")[:-2]:
            self.store.delete(Run(self.store, older).pointer_key)

    def estimates(self, condition: str | None = None) -> dict[str, Estimate]:
        """One condition's published estimates, by method."""
        manifest = self.manifest
        if manifest is None:
            raise InputError(
                f"Run {self.number} in {self.store.location} is unfinished. Repeat its command."
            )
        keys = manifest["estimates"][chosen_condition(manifest["estimates"], condition)]
        return {method: Estimate(self.store, key) for method, key in keys.items()}


def chosen_condition(conditions: Iterable[str], condition: str | None) -> str:
    known = list(conditions)
    if condition is None:
        if len(known) > 1:
            raise InputError(f"There are several conditions. Name one of {listed(known, 20)}.")
        return known[0]
    if condition not in known:
        choices = f"Name one of {listed(known, 20)}." if any(known) else "There are none."
        raise InputError(
            f"There is no condition {condition!r}.{suggestion(condition, known)} {choices}"
        )
    return condition


def _keys(contents: Contents) -> list[str]:
    return [key for keys in contents.values() for key in keys.values()]


def _numbers(store: Store, folder: str) -> list[int]:
    return [int(name) for name in store.names(folder) if name.isdecimal()]


def all_runs(store: Store) -> list[Run]:
    runs = (Run(store, number) for number in _numbers(store, "runs"))
    return [run for run in runs if store.names(run.folder)]


def latest_run(store: Store) -> Run | None:
    """The last planned of the published runs, even in a copy that has lost its pointers."""
    pointed = max(_numbers(store, "latest"), default=0)
    later = (Run(store, number) for number in _numbers(store, "runs")[::-1] if number > pointed)
    otherwise = Run(store, pointed) if pointed else None
    return next((run for run in later if run.manifest_keys), otherwise)


def find_run(store: Store, run: int | str = "latest") -> Run:
    if run == "latest":
        if latest := latest_run(store):
            return latest
        raise InputError(
            f"{store.location} has no finished run yet. See `decon status`, and repeat the "
            "command if it was interrupted."
        )
    runs = {found.number: found for found in all_runs(store)}
    if not str(run).isdecimal() or int(run) not in runs:
        raise InputError(f"{store.location} has no run {run!r}. It has {listed(runs, 20)}.")
    return runs[int(run)]


def run_key(contents: Contents, gene_names: Mapping[str, str]) -> str:
    return digest(contents, gene_names)


def run_to_resume(store: Store, key: str) -> Run | None:
    """The last planned run, if it is this one."""
    for run in all_runs(store)[-1:]:
        if run.has_plan and run.plan["key"] == key:
            return run
    return None


def plan_run(
    store: Store,
    kind: str,
    contents: Contents,
    summary: Document,
    gene_names: Mapping[str, str] | None = None,
) -> Run:
    """Resume the last planned run if it has these contents, or else start the next."""
    names = dict(gene_names or {})
    key = run_key(contents, names)
    plan = {"key": key, "kind": kind, "planned": now(), "estimates": contents}
    plan |= {"summary": summary, "gene_names": names}
    for earlier in all_runs(store):
        if _is_repairable(earlier, contents):
            store.write_document(f"{earlier.folder}/plan.json", plan)
    while (run := run_to_resume(store, key)) is None:
        last = all_runs(store)[-1:]
        number = last[0].number + 1 if last else 1
        store.claim_document(f"{Run(store, number).folder}/plan.json", plan)
    return run


def _is_repairable(run: Run, contents: Contents) -> bool:
    """Whether a run's plan is damaged and its manifest shows that it had these contents."""
    if run.has_plan:
        return False
    try:
        return (run.manifest or {}).get("estimates") == contents
    except DamagedError:
        return False

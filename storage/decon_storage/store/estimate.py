"""An estimate: one Zarr group, written a chunk of genes at a time, and its bookkeeping."""

import hashlib
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import zarr

from decon_core.analysis.self_check import SelfCheck, held_out_sums
from decon_core.arrays import Arrays
from decon_core.errors import RunError
from decon_core.methods import METHODS, method_named
from decon_core.methods.base import Status
from decon_storage.store.chunks import read_genes
from decon_storage.store.consistency import contradictions, counts_by_status
from decon_storage.store.folder import DamagedError, Document, Store, is_intact
from decon_storage.store.layout import Layout
from decon_storage.store.problems import StoredProblem
from decon_storage.store.zarr_group import (
    CheckedGroup,
    array_metadata,
    chunk_key,
    chunk_shapes,
    empty_group,
    encoded,
    rounded,
)


@dataclass(frozen=True)
class Estimate:
    """Any process can work on an estimate from its store and key alone."""

    store: Store
    key: str

    def __reduce__(self) -> tuple[Any, ...]:
        return Estimate, (self.store, self.key)  # leave what is cached behind

    @property
    def group(self) -> str:
        return f"estimates/{self.key}.zarr"

    @property
    def folder(self) -> str:
        """Where everything that is not Zarr goes."""
        return f"work/{self.key}"

    @property
    def learnt_key(self) -> str:
        return f"{self.folder}/learnt.npz"

    @classmethod
    def create(
        cls, store: Store, key: str, layout: Layout, attributes: Document, chunk_size: int
    ) -> "Estimate":
        """Lay out the group. If it exists, its own chunk size and attributes stand."""
        estimate = cls(store, key)
        genes, stored = layout.sizes["gene"], estimate._stored_chunk_size()
        plan: Document = {
            "genes": genes,
            "chunk_size": stored or min(chunk_size, genes),
            "variables": list(layout.variables),
            "precision": {name: (each.dtype, each.bits) for name, each in layout.variables.items()},
            "attributes": attributes,
        }
        claimed = store.claim_document(estimate._plan_key, plan)
        if stored in (None, claimed["chunk_size"]):
            plan = claimed
        else:
            store.write_document(estimate._plan_key, plan)
        # NFS would remember for a minute that the folder was absent, and hide workers' records.
        store.make_folder(estimate._records_folder)
        if store.holds_cubes and estimate.damaged_metadata():
            files = empty_group(layout, plan["attributes"], plan["chunk_size"])
            for name, data in files.items():
                store.write(f"{estimate.group}/{name}", data)
            hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
            store.write_document(f"{estimate.folder}/metadata.json", hashes)
        return estimate

    def _stored_chunk_size(self) -> int | None:
        """The group's own. Chunks whose size neither it nor the plan can tell are discarded."""
        recorded = self.store.names(self._records_folder)  # first, in case a twin is starting
        if not self.damaged_metadata():
            return chunk_shapes(self.store, self.group)["status"][0]
        if recorded and not is_intact(self.store.read_document, self._plan_key):
            self.store.delete(self._records_folder)
            self.store.delete(self.group)
        return None

    @property
    def _plan_key(self) -> str:
        return f"{self.folder}/plan.json"

    @property
    def _records_folder(self) -> str:
        return f"{self.folder}/records"

    @property
    def is_planned(self) -> bool:
        return self.store.exists(self._plan_key)

    @cached_property
    def plan(self) -> Document:
        return self.store.read_document(self._plan_key)

    @property
    def attributes(self) -> Document:
        return self.plan["attributes"]

    @property
    def chunks(self) -> range:
        return range(-(-self.plan["genes"] // self.plan["chunk_size"]))

    def rows(self, chunk: int) -> slice:
        """The positions of a chunk's genes."""
        start = chunk * self.plan["chunk_size"]
        return slice(start, min(start + self.plan["chunk_size"], self.plan["genes"]))

    def size(self, chunk: int) -> int:
        rows = self.rows(chunk)
        return rows.stop - rows.start

    def zarr_store(self) -> CheckedGroup:
        return CheckedGroup.at(self.store, self.group)

    @cached_property
    def _readable(self) -> zarr.Group:
        return zarr.open_group(self.zarr_store(), mode="r", zarr_format=3)

    @cached_property
    def _chunk_shapes(self) -> dict[str, tuple[int, ...]]:
        return chunk_shapes(self.store, self.group)

    @cached_property
    def _metadata(self) -> dict[str, Document]:
        return array_metadata(self.store, self.group)

    def read(self, name: str, selection: Any = slice(None)) -> np.ndarray:
        """Part of one variable or coordinate, without the cost of importing xarray."""
        if name in self.plan["variables"]:
            axes = selection if isinstance(selection, tuple) else (selection,)
            return read_genes(self.store, self.group, name, self._metadata[name], *axes)
        array = self._readable[name]
        assert isinstance(array, zarr.Array)
        return np.asarray(array.oindex[selection])

    def write_chunk(self, chunk: int, arrays: Arrays, seconds: float) -> None:
        """Write a chunk of every variable, then its record. `seconds` were spent solving it."""
        for name, (dtype, bits) in self.plan["precision"].items():
            values, (genes, *shape) = np.asarray(arrays[name], dtype), self._chunk_shapes[name]
            if genes != self.plan["chunk_size"]:  # tasks would overwrite each other's genes
                raise DamagedError(self.store.location, self._plan_key)
            if values.size:
                values = values.reshape(self.size(chunk), *shape)
                data = encoded(rounded(values, bits), genes)
                self.store.write(chunk_key(self.group, name, chunk, values.ndim), data)
        record = {
            "status": counts_by_status(arrays["status"]),
            "held_out": held_out_sums(arrays),
            "seconds": seconds,
            "finished": time.time(),
        }
        self.store.write_document(self.record_key(chunk), record)

    def record_key(self, chunk: int) -> str:
        rows = self.rows(chunk)
        return f"{self._records_folder}/{rows.start}-{rows.stop}.json"

    def is_recorded(self, chunk: int) -> bool:
        return is_intact(self.store.read_document, self.record_key(chunk))

    def _listed_chunks(self) -> Iterator[int]:
        names = set(self.store.names(self._records_folder))
        return (c for c in self.chunks if self.record_key(c).rpartition("/")[2] in names)

    def records(self) -> dict[int, Document]:
        """The intact completion records, by chunk."""
        records = {}
        for chunk in self._listed_chunks():
            try:
                records[chunk] = self.store.read_document(self.record_key(chunk))
            except DamagedError:
                continue
        return records

    @property
    def is_finished(self) -> bool:
        return self.store.exists(f"{self.folder}/finished.json")

    def finish(self) -> Document:
        """Seal the estimate, and count its genes by status. Refuses while a record is missing."""
        records = self.records()
        if missing := len(self.chunks) - len(records):
            raise RunError(
                f"{self.key} lacks {missing} of its {len(self.chunks)} chunks. Repeat the "
                "command to compute them; every worker must see the same output folder."
            )
        check = SelfCheck.of(record.get("held_out") for record in records.values())
        summary = {
            "status": status_counts(records),
            "held_out": check and check.as_lists(),
            "seconds": sum(record["seconds"] for record in records.values()),
        }
        return self.store.claim_document(f"{self.folder}/finished.json", summary)

    def self_check(self) -> str | None:
        """Of a finished estimate: how well it predicted held-out gates, if it tried."""
        sums = self.store.read_document(f"{self.folder}/finished.json").get("held_out")
        if not (check := SelfCheck.of([sums])):
            return None
        problem = StoredProblem(self.store, self.attributes["problem"])
        return check.described(problem.outline.samples)

    def damaged_metadata(self) -> list[str]:
        """The keys of the group's damaged metadata and coordinates."""
        try:
            hashes = self.store.read_document(f"{self.folder}/metadata.json")
        except DamagedError as error:
            return [error.key]
        keys = {f"{self.group}/{name}": expected for name, expected in hashes.items()}
        return [
            key
            for key, expected in keys.items()
            if not self.store.exists(key)
            or hashlib.sha256(self.store.read(key)).hexdigest() != expected
        ]

    def damaged_chunks(self) -> dict[int, list[str]]:
        """For each chunk that was completed and is no longer intact, the keys at fault."""
        chunks = self.chunks if self.is_finished else self._listed_chunks()
        return {chunk: keys for chunk in chunks if (keys := self._damage_of(chunk))}

    def _damage_of(self, chunk: int) -> list[str]:
        keys, arrays = [], {}
        if not self.is_recorded(chunk):
            keys.append(self.record_key(chunk))
        for name in self.plan["variables"]:
            try:
                arrays[name] = self.read(name, self.rows(chunk))
            except DamagedError as error:
                keys.append(error.key)
        if keys:
            return keys
        record, method = self.store.read_document(self.record_key(chunk)), self.attributes["method"]
        has_variance = method in METHODS and method_named(method).has_variance
        return [
            chunk_key(self.group, name, chunk, arrays[name].ndim)
            for name in contradictions(arrays, record, has_variance)
        ]

    def reopen_damaged(self) -> list[str]:
        """Log the damaged chunks and withdraw their records, so that they are computed again."""
        damage = self.damaged_chunks()
        keys = [key for keys in damage.values() for key in keys]
        if damage:
            entry = {"time": time.time(), "damaged": keys}
            self.store.write_document(f"{self.folder}/repairs/{uuid.uuid4().hex}.json", entry)
        for chunk in damage:
            self.store.delete(self.record_key(chunk))
        return keys


def status_counts(records: Mapping[int, Document]) -> dict[str, int]:
    names = (status.name.lower() for status in Status)
    return {name: sum(record["status"][name] for record in records.values()) for name in names}

"""Checkpoints of chains: immutable files, numbered by gene and by the draws that they hold."""

from collections.abc import Iterator

from decon_core.arrays import Arrays
from decon_core.settings import STOPPING_OPTIONS
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import DamagedError, digest

_GENES_PER_FOLDER = 100  # so that no listing is long, and folders are few


def chain_key(estimate: Estimate) -> str:
    """The same for estimates that differ only in where their chains stop."""
    attributes = estimate.attributes
    drawn = {n: v for n, v in attributes["settings"].items() if n not in STOPPING_OPTIONS}
    return f"{attributes['method']}-" + digest(
        attributes["problem"], attributes["algorithm_version"], drawn
    )


class Checkpoints:
    """One task's view of an estimate's checkpoints. Genes are given by position in the problem."""

    def __init__(self, estimate: Estimate) -> None:
        self._store = estimate.store
        self._root = f"checkpoints/{chain_key(estimate)}"
        self._listed: dict[str, dict[int, set[int]]] = {}

    def read(self, gene: int) -> Iterator[Arrays]:
        """A gene's intact checkpoints, the longest first. Damaged ones are deleted."""
        for length in sorted(self._lengths(gene), reverse=True):
            try:
                yield self._store.read_arrays(self._key(gene, length))
            except DamagedError:
                self._delete(gene, length)

    def write(self, gene: int, length: int, arrays: Arrays) -> None:
        """Add a checkpoint, and keep one earlier in case it is damaged."""
        self._store.write_arrays(self._key(gene, length), arrays, replace=False)
        self._lengths(gene).add(length)
        self.prune(gene, length, spare=1)

    def prune(self, gene: int, length: int, spare: int = 0) -> None:
        """Delete the checkpoints that `length` supersedes, but for the last `spare` of them."""
        earlier = sorted((other for other in self._lengths(gene) if other < length), reverse=True)
        for other in earlier[spare:]:
            self._delete(gene, other)

    def _delete(self, gene: int, length: int) -> None:
        self._store.delete(self._key(gene, length))
        self._lengths(gene).discard(length)

    def _folder(self, gene: int) -> str:
        return f"{self._root}/{gene - gene % _GENES_PER_FOLDER}"

    def _key(self, gene: int, length: int) -> str:
        return f"{self._folder(gene)}/{gene}-{length}.npz"

    def _lengths(self, gene: int) -> set[int]:
        if (folder := self._folder(gene)) not in self._listed:
            found = self._listed[folder] = {}
            for name in self._store.names(folder):
                owner, _, length = name.removesuffix(".npz").partition("-")
                if owner.isdecimal() and length.isdecimal():
                    found.setdefault(int(owner), set()).add(int(length))
        return self._listed[folder].setdefault(gene, set())

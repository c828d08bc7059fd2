"""An input's bytes and text, within the limits on size."""

import gzip
import hashlib
import io
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO, TypeAlias, Union

from bs4.dammit import UnicodeDammit
from pandas import DataFrame

from decon_core.errors import InputError
from decon_core.settings import Options
from decon_storage import limits
from decon_storage.files import located, reading, shown

if TYPE_CHECKING:
    from anndata import AnnData

Given: TypeAlias = Union[str, DataFrame, "AnnData"]

GZIP = b"\x1f\x8b"
_PIECE = 2**22


@dataclass(frozen=True, eq=False)
class Source:
    """A path, URL, DataFrame or AnnData. Reading a file enters its SHA-256 in `hashes`."""

    given: Given
    name: str = "table"  # what messages call a table in memory
    hashes: dict[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        if isinstance(self.given, str):
            return shown(self.given)
        return f"{type(self.given).__name__} {self.name}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self.label}: {message}")

    def has_suffix(self, *suffixes: str) -> bool:
        return self.label.lower().removesuffix(".gz").endswith(suffixes)

    def read(self, limit: limits.Limit = limits.FILE_BYTES) -> bytes:
        """The file's content, decompressed if it is gzip."""
        content = self.stream(limit)
        return (
            content.getvalue()
            if isinstance(content, io.BytesIO)
            else self._gathered(content, limit)
        )

    def stream(self, limit: limits.Limit) -> io.BufferedIOBase:
        """The same, to be decompressed piece by piece."""
        assert isinstance(self.given, str)
        with reading(self.given):
            filesystem, path = located(self.given)
            with filesystem.open(path) as file:
                limit.check(file.size or 0, self.label)
                data = self._gathered(file, limit)
            self.hashes[self.label] = hashlib.sha256(data).hexdigest()
            if not data.startswith(GZIP):
                return io.BytesIO(data)
            unpacked = gzip.GzipFile(fileobj=io.BytesIO(data))
            while unpacked.read(_PIECE):  # measured before any is kept
                limit.check(unpacked.tell(), self.label)
            unpacked.seek(0)
            return unpacked

    def _gathered(self, file: io.BufferedIOBase, limit: limits.Limit) -> bytes:
        content = io.BytesIO()
        for piece in iter(partial(file.read, _PIECE), b""):
            limit.check(content.tell() + len(piece), self.label)
            content.write(piece)
        return content.getvalue()

    def text(self, data: bytes) -> TextIO:
        """The bytes as lines of text, whatever their encoding and line ends."""
        # Part of an ASCII file spares a copy of the rest, and a space spares a warning on nothing.
        sample = (data[:_PIECE] or b" ") if data.isascii() else data
        found = UnicodeDammit(sample, user_encodings=["utf-8", "cp1252"])
        stream = io.BytesIO(data)
        stream.seek(len(sample) - len(found.markup))  # past any byte-order mark
        return io.TextIOWrapper(stream, found.original_encoding or "utf-8", errors="replace")


SourceOf = Callable[[str], Source | None]  # from an option's name


def is_anndata(value: Any) -> bool:
    module = sys.modules.get("anndata")  # slow to import, and loaded already if there is one
    return module is not None and isinstance(value, module.AnnData)


def is_table(value: Any) -> bool:
    """Whether a value is a table in memory, which can stand for a file."""
    return isinstance(value, DataFrame) or is_anndata(value)


def named_sources(
    options: Options, tables: Mapping[str, DataFrame], hashes: dict[str, str]
) -> Callable[[str], Source | None]:
    """From an option's name to its DataFrame or its path, if it has either."""

    def named(name: str) -> Source | None:
        given = tables.get(name, getattr(options, name))
        return None if given is None else Source(given, name, hashes)

    return named


def source_of(given: Source | Given) -> Source:
    return given if isinstance(given, Source) else Source(given)

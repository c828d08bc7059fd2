"""An input's bytes and text, within the limits on size."""

import gzip
import hashlib
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TextIO

from charset_normalizer import from_bytes
from pandas import DataFrame

from decon_core.errors import InputError
from decon_core.settings import Options
from decon_storage import limits
from decon_storage.files import located, reading, shown

_GZIP = b"\x1f\x8b"
_PIECE = 2**22


@dataclass(frozen=True, eq=False)
class Source:
    """A path, URL or DataFrame. Reading a file enters its SHA-256 in `hashes`."""

    given: str | DataFrame
    name: str = "table"  # what messages call a DataFrame
    hashes: dict[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return shown(self.given) if isinstance(self.given, str) else f"DataFrame {self.name}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self.label}: {message}")

    def has_suffix(self, *suffixes: str) -> bool:
        return self.label.lower().removesuffix(".gz").endswith(suffixes)

    def read(self, limit: limits.Limit = limits.FILE_BYTES) -> bytes:
        """The file's content, decompressed if it is gzip."""
        assert isinstance(self.given, str)
        with reading(self.given):
            filesystem, path = located(self.given)
            with filesystem.open(path) as file:
                limit.check(file.size or 0, self.label)
                data = self._gathered(file, limit)
            self.hashes[self.label] = hashlib.sha256(data).hexdigest()
            if not data.startswith(_GZIP):
                return data
            with gzip.open(io.BytesIO(data)) as unpacked:
                while unpacked.read(_PIECE):  # measured before any is kept
                    limit.check(unpacked.tell(), self.label)
                unpacked.seek(0)
                return self._gathered(unpacked, limit)

    def _gathered(self, file: io.BufferedIOBase, limit: limits.Limit) -> bytes:
        content = io.BytesIO()
        for piece in iter(partial(file.read, _PIECE), b""):
            limit.check(content.tell() + len(piece), self.label)
            content.write(piece)
        return content.getvalue()

    def text(self, data: bytes) -> TextIO:
        """The bytes as lines of text, whatever their encoding and line ends."""
        sample = data[:_PIECE] if data.isascii() else data  # spares a copy of a large file
        found = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
        if found is None:
            raise self.error("this is not text. Save it as CSV (UTF-8), TSV or xlsx.")
        encoding = "utf_8_sig" if found.encoding == "utf_8" else found.encoding
        return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")


def named_sources(
    options: Options, tables: Mapping[str, DataFrame], hashes: dict[str, str]
) -> Callable[[str], Source | None]:
    """From an option's name to its DataFrame or its path, if it has either."""

    def named(name: str) -> Source | None:
        given = tables.get(name, getattr(options, name))
        return None if given is None else Source(given, name, hashes)

    return named


def source_of(given: Source | str | DataFrame) -> Source:
    return given if isinstance(given, Source) else Source(given)

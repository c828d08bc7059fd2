"""A store that lives in this process, for results that are never written."""

from typing import Any

from decon_storage.store.folder import DamagedError, Store


class MemoryStore(Store):
    """Files that it lacks are read from the store `behind` it, which is never written to."""

    is_local = holds_cubes = False
    location = "the Dataset"

    def __init__(self, behind: Store | None = None) -> None:
        self.behind = behind
        self.files: dict[str, bytes] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return MemoryStore, (), vars(self)

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def exists(self, key: str) -> bool:
        return key in self.files or bool(self.behind and self.behind.exists(key))

    def names(self, folder: str) -> list[str]:
        inside = (key for key in self.files if key.startswith(f"{folder}/"))
        own = {key.removeprefix(f"{folder}/").partition("/")[0] for key in inside}
        return sorted(own.union(self.behind.names(folder) if self.behind else ()))

    def read(self, key: str) -> bytes:
        if key in self.files:
            return self.files[key]
        if self.behind is None:
            raise DamagedError(self.location, key)
        return self.behind.read(key)

    def write(self, key: str, data: bytes, *, replace: bool = True) -> None:
        if replace or key not in self.files:
            self.files[key] = data

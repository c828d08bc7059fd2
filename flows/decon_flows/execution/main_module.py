"""Worker processes that do not run the user's script again.

A spawned process first imports its parent's main module, which for a script without an
`if __name__ == "__main__":` guard would start the whole job anew. Our tasks need nothing from it.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from types import ModuleType
from typing import Any

_lock = Lock()


class _Nameless(ModuleType):
    """The main module, but for the file and module name by which a new process would find it."""

    def __init__(self, main: ModuleType) -> None:
        super().__init__("__main__")
        self._main, self._users = main, 0

    def __getattr__(self, name: str) -> Any:
        if name == "__file__":
            raise AttributeError(name)
        return getattr(self._main, name)


@contextmanager
def main_module_hidden() -> Iterator[None]:
    """Hold this while a cluster lives, since it replaces the workers that die."""
    with _lock:
        main = sys.modules["__main__"]
        sys.modules["__main__"] = hidden = main if isinstance(main, _Nameless) else _Nameless(main)
        hidden._users += 1
    try:
        yield
    finally:
        with _lock:
            hidden._users -= 1
            if not hidden._users:
                sys.modules["__main__"] = hidden._main

"""Commands that are writing to a store just now, so that nothing is removed from under them.

Each renews a lease. A killed command's lease lapses, and on its own host at once.
"""

import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from decon_storage.store.folder import DamagedError, Document, Store

_FOLDER = "work/writers"
_RENEWAL_SECONDS = 15
LAPSE_SECONDS = 120


class Lease:
    def __init__(self, store: Store) -> None:
        self.store, self.key = store, f"{_FOLDER}/{uuid.uuid4().hex}.json"
        self.run: int | None = None  # until it is planned

    def hold(self, run: int) -> None:
        self.run = run
        self.renew()

    def renew(self) -> None:
        writer = {"host": socket.gethostname(), "process": os.getpid()}
        self.store.write_document(self.key, writer | {"run": self.run, "time": time.time()})


@contextmanager
def writing(store: Store) -> Iterator[Lease]:
    lease, ended = Lease(store), threading.Event()

    def keep_renewing() -> None:
        while not ended.wait(_RENEWAL_SECONDS):
            with suppress(OSError):  # the run's own writes report a failing disk
                lease.renew()

    lease.renew()
    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        yield lease
    finally:
        ended.set()
        renewer.join()
        store.delete(lease.key)


def active_writers(store: Store) -> list[Document]:
    """Each one's `host`, `process` and `run`, which is None while it is being planned."""
    leases = []
    for name in store.names(_FOLDER):
        with suppress(DamagedError):
            leases.append(store.read_document(f"{_FOLDER}/{name}"))
    return [lease for lease in leases if _is_alive(lease)]


def _is_alive(lease: Document) -> bool:
    if lease["host"] != socket.gethostname():
        return bool(time.time() - lease["time"] < LAPSE_SECONDS)
    try:
        process = psutil.Process(lease["process"])
        is_newer = process.create_time() > lease["time"] + _RENEWAL_SECONDS  # the id was reused
        return not is_newer and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False

"""The files in the output folder itself, which always belong to the last run."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from decon_core.errors import InputError
from decon_storage.store.folder import DamagedError, Store

NAMES = (
    "proportions.csv",
    "proportion_intervals.csv",
    "fit.csv",
    "signatures.csv",
    "signature_variances.csv",
    "cell_types.csv",
    "cell_signatures.csv",
    "dct.csv",
    "mixtures_dct.csv",
    "warnings.txt",
    "evaluation.csv",
    "evaluation.png",
)
_WRITTEN = "work/mixtures.json"


def check_inputs_survive(out: str, inputs: Iterable[str]) -> None:
    outputs = {Store(out).url(name) for name in NAMES}
    for location in inputs:
        if location in outputs or ("://" not in location and Store(location).location in outputs):
            raise InputError(f"{location} would be overwritten. Copy it, or choose another --out.")


def write_files(store: Store, files: Mapping[str, bytes]) -> None:
    """Write these files, and remove those of the run before that would pass for this one's."""
    assert set(files) <= set(NAMES)
    with suppress(DamagedError):
        for name in set(NAMES).intersection(store.read_document(_WRITTEN)["files"]) - set(files):
            store.delete(name)
    store.write_document(_WRITTEN, {"files": list(files)})
    for name, data in files.items():
        store.write(name, data)

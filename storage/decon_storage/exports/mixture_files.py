"""The files of `decon mixtures` in the output folder, which always belong to the last run."""

from collections.abc import Mapping

from decon_storage.exports.outputs import Outputs
from decon_storage.store.folder import Store

_ALWAYS = (
    "proportions.csv",
    "proportion_intervals.csv",
    "fit.csv",
    "signatures.csv",
    "signature_variances.csv",
    "cell_types.csv",
    "cell_signatures.csv",
    "warnings.txt",
)
_OF_CT = ("dct.csv", "mixtures_dct.csv")
_OF_GROUPS = ("proportion_tests.csv", "expression_tests.csv")
_OF_EVALUATION = ("evaluation.csv", "evaluation.png")


def check_files(outputs: Outputs, out: str, *, ct: bool, groups: bool, evaluation: bool) -> None:
    """Refuse before the run is stored, if its tables could not be written after it."""
    outputs.check_store(out)
    names = _ALWAYS + _OF_CT * ct + _OF_GROUPS * groups + _OF_EVALUATION * evaluation
    outputs.folder(out, "mixtures", names)


def write_files(store: Store, files: Mapping[str, bytes]) -> None:
    """Write these files, and remove those of the run before that would pass for this one's."""
    assert set(files) <= {*_ALWAYS, *_OF_CT, *_OF_GROUPS, *_OF_EVALUATION}
    Outputs().folder(store.location, "mixtures").write(files)

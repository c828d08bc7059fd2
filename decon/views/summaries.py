"""What the commands print about a run."""

from decon.views.terminal import print_table
from decon_core.methods.base import Status
from decon_storage.store.runs import Run

STATUS_NAMES = [status.name.lower() for status in Status]
STATUS_HEADER = [name.replace("_", " ") for name in STATUS_NAMES]


def print_outcome(run: Run) -> None:
    """The quality check and the self-check in short, then genes by status."""
    for condition, quality in run.summary["quality"].items():
        print(f"Quality check{f' of {condition}' if condition else ''}: {quality['summary']}")
        for line in quality["warnings"]:
            print(f"  {line}")
        for method, estimate in run.estimates(condition).items():
            if check := estimate.self_check():
                print(f"Self-check of {f'{condition} {method}'.strip()}: {check}")
    manifest = run.manifest
    assert manifest is not None
    print(f"Published run {run.number} in {run.store.location}")
    print_table(
        ["genes by status", *STATUS_HEADER],
        (
            [f"{condition} {method}".strip(), *map(manifest["status"][key].get, STATUS_NAMES)]
            for condition, keys in manifest["estimates"].items()
            for method, key in keys.items()
        ),
    )

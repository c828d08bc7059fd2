"""Where a report goes: to a file that the user names, or into the folder of its run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from decon_storage.exports.outputs import OutputFolder, Outputs
from decon_storage.files import located
from decon_storage.store.runs import Run

PAGE_FORMATS = ("html", "htm")
# What the pages and data files hold that store format 1 kept with no record of them.
_PAGE_MARK, _DATA_MARK = b"const decon = { receive:", b"decon.receive("


@contextmanager
def staged_page(outputs: Outputs, out: str, run: Run) -> Iterator[Path]:
    """A local path to fill, which becomes the page if the block ends well."""
    file = outputs.file(out, PAGE_FORMATS)
    if out != run.store.url(run.report_key):
        with file.staged() as page:
            yield page
        return
    folder, name = _stored_report(outputs, run), file.location.rpartition("/")[2]
    folder.check([name])
    with folder.staged() as scratch:
        yield scratch / name


def check_report_is_ours(run: Run) -> None:
    """Refuse to remove a run whose report's folder holds anything of the user's."""
    folder = _stored_report(Outputs(), run)
    filesystem, root = located(folder.store.location)
    names = (path.removeprefix(f"{root}/") for path in filesystem.find(root))
    folder.check(name for name in names if not name.rpartition("/")[2].startswith("."))


def _stored_report(outputs: Outputs, run: Run) -> OutputFolder:
    """The folder of the report that is kept with a run."""
    folder = run.store.url(run.report_key).rpartition("/")[0]
    return outputs.folder(folder, "report", marks=[_PAGE_MARK, _DATA_MARK])

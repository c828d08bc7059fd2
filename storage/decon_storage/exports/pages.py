"""Where a report goes: a page, and beside it a folder for data that the page cannot hold."""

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
def staged_page(outputs: Outputs, out: str, run: Run | None) -> Iterator[tuple[Path, Path]]:
    """A path for the page and a folder for its data, which the page finds in `data_folder`."""
    file = outputs.file(out, PAGE_FORMATS)
    parent, _, name = file.location.rpartition("/")
    if run is not None and out == run.store.url(run.report_key):
        folder = _stored_report(outputs, run)
        folder.check([name])
        with folder.staged() as scratch:
            (scratch / data_folder(name)).mkdir()
            yield scratch / name, scratch / data_folder(name)
    else:
        beside = outputs.folder(f"{parent}/{data_folder(name)}", "report", marks=[_DATA_MARK])
        with file.staged() as page, beside.staged() as data:
            yield page, data


def data_folder(page_name: str) -> str:
    return f"{page_name.rpartition('.')[0]}_files"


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

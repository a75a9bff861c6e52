"""The report folder, which never shows an earlier verdict as the current one."""

import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from pytest_rag.base.errors import UsageError, describe_exception
from pytest_rag.base.files import ensure_untracked_folder, replacing
from pytest_rag.base.text import one_line
from pytest_rag.model.report import Report
from pytest_rag.reports.csv_file import render_csv
from pytest_rag.reports.json_file import REPORT_FILE, render_json
from pytest_rag.reports.markdown import render_markdown
from pytest_rag.reports.page.render import PAGE_FILE, render_page

Renderer = Callable[[Report], str | Iterable[str]]

BUILT_IN: dict[str, Renderer] = {
    REPORT_FILE: render_json,
    PAGE_FILE: render_page,
    "summary.md": render_markdown,
    "cases.csv": render_csv,
}

_PREVIOUS_FILE = "previous.json"
# A run whose conftest fails to import can't ask it for these names.
_OWN_FILES = ".own-files"


def clear_outputs(folder: Path, names: Iterable[str] = (), keep_report: bool = False) -> None:
    """Clear the earlier run's outputs as a run starts, and keep its report as previous.json."""
    report, own_files = folder / REPORT_FILE, folder / _OWN_FILES
    try:
        ensure_untracked_folder(folder)
        tempfile.TemporaryFile(dir=folder).close()
        listed = own_files.read_text("utf-8", "replace").splitlines() if own_files.exists() else []
        plain = (name for name in listed if name and Path(name).name == name)
        outputs = [folder / name for name in {*BUILT_IN, *names, *plain} - {REPORT_FILE}]
        for path in (*outputs, report, folder / _PREVIOUS_FILE):
            if path.is_dir():
                raise IsADirectoryError(f"{path.name} there is a folder")
        # report.json goes last: a kill in between leaves no page without its report.
        for path in (*outputs, own_files):
            path.unlink(missing_ok=True)
        if report.exists() and not keep_report:
            report.replace(folder / _PREVIOUS_FILE)
    except OSError as error:
        raise UsageError(
            f"Can't write reports to {folder}: {error.strerror or error}. "
            "Name a folder that can be written with --rag-report-dir."
        ) from error


def clear_outputs_early(folder: Path, inputs: Iterable[Path | None]) -> None:
    """Before anything that can fail. A report that is among the inputs has yet to be read."""
    reports = [(folder / name).resolve() for name in (REPORT_FILE, _PREVIOUS_FILE)]
    if folder.is_dir():
        clear_outputs(
            folder, keep_report=any(path and path.resolve() in reports for path in inputs)
        )


def write(report: Report, folder: Path, renderers: Mapping[str, Renderer]) -> None:
    """Write every file that can be written, report.json first, and then raise for the others."""
    failures = []
    if own := sorted(renderers.keys() - BUILT_IN.keys()):
        with replacing(folder / _OWN_FILES) as stream:
            stream.writelines(f"{name}\n" for name in own)
    for name in sorted(renderers, key=lambda name: name != REPORT_FILE):
        try:
            with replacing(folder / name) as stream:
                text = renderers[name](report)
                stream.writelines([text] if isinstance(text, str) else text)
        except UsageError as error:
            failures.append(str(error))
        except Exception as error:  # noqa: BLE001 - a user's renderer may raise anything
            cause = one_line(describe_exception(error, 200))
            failures.append(
                f"{name} was not written, as its renderer raised {cause}. "
                "A renderer takes the report and returns a str or an iterable of str."
            )
    if failures:
        raise UsageError(" ".join(failures))

"""The state of the user's checkout: which commit a run measured, and whether code has changed."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pytest_rag.base.files import file_hash
from pytest_rag.base.text import well_formed

STUB_FILE = "benchmark.py"
STUB_TEXT = '"""pytest-rag names its generated tests after this file."""\n'

_PATIENCE = 30
# Untracked JSON, CSV and XML are more often a run's output than its input.
_SOURCE = re.compile(
    r"\.(py[ix]?|toml|ini|cfg|conf|ya?ml|env|j2|jinja2?|prompty?|sql|sh|[jt]s|go|rs|java|c|cpp|h)$",
    re.I,
)
_CACHE_FOLDER = re.compile(
    r"(^|/)(__pycache__|\.\w+_cache|\.[tn]ox|\.venv|site-packages|node_modules|htmlcov)/"
)
_OUTPUT = re.compile(r"(\.py[co]|\.log|junit[^/]*\.xml|coverage\.xml|\.coverage(\.[^/]*)?)$", re.I)
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}
# With no repository to bound it, the root may be a whole home folder.
_DEEPEST = 4
_MOST_FILES = 1000


@dataclass(frozen=True)
class GitState:
    commit: str | None = None
    branch: str | None = None
    dirty: bool = False
    fingerprint: str = ""
    """Changes with the commit and with any uncommitted change that counts."""
    code: str = ""
    """The same without untracked files other than Python's, which a run may have written."""


def git_state(root: Path, ignoring: Iterable[Path] = ()) -> GitState:
    """The repository that holds `root`. Relative paths to ignore start at `root`.

    Without one, the source files under `root` count as untracked.
    """
    places = ((root / path).resolve() for path in ignoring)
    # A report folder of "." must not hide the whole project.
    below = [place for place in places if not root.resolve().is_relative_to(place)]
    if top := _git(root, "rev-parse", "--show-toplevel"):
        return _state(Path(top.removesuffix("\n")), below)
    folder = root.resolve()
    sources = islice(_sources(folder, below), _MOST_FILES)
    names = [path.relative_to(folder).as_posix() for path in sources]
    return GitState(
        fingerprint=_fingerprint("", folder, names, below),
        code=_fingerprint("", folder, [name for name in names if name.endswith(".py")], below),
    )


def _state(top: Path, ignoring: list[Path]) -> GitState:
    status = _git(top, "status", "--porcelain=v2", "--branch", "-z", "-uall", "--no-renames")
    if status is None:
        return GitState()
    lines = status.split("\0")
    headers = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
    commit, branch = headers["branch.oid"], headers["branch.head"]
    changed = sorted({name for name in _changed(lines) if _counts(top / name, ignoring)})
    untracked = {line[2:] for line in lines if line.startswith("? ")}
    code = [name for name in changed if name not in untracked or name.endswith(".py")]
    return GitState(
        commit=None if commit == "(initial)" else commit,
        branch=None if branch == "(detached)" else well_formed(branch),
        dirty=bool(changed),
        fingerprint=_fingerprint(commit, top, changed, ignoring),
        code=_fingerprint(commit, top, code, ignoring),
    )


def _fingerprint(commit: str, top: Path, names: list[str], ignoring: list[Path]) -> str:
    fingerprint = hashlib.sha256(commit.encode())
    for name in names:
        fingerprint.update(os.fsencode(f"\0{name}\0{_content_hash(top / name, ignoring)}"))
    return fingerprint.hexdigest()[:16]


def _sources(root: Path, ignoring: list[Path]) -> Iterator[Path]:
    """The nearest first, so that a limit keeps the project's own."""
    folders = [root]
    for _ in range(_DEEPEST):
        deeper: list[Path] = []
        for folder in folders:
            _, inner, files = next(os.walk(folder), ("", [], []))
            if folder == root or not _is_generated(folder, files):
                paths = (folder / name for name in _visible(files) if _SOURCE.search(name))
                yield from (path for path in paths if _counts(path, ignoring))
                deeper += (folder / name for name in _visible(inner))
        folders = deeper


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if name[0] != "." and not _CACHE_FOLDER.search(f"{name}/"))


def _is_generated(folder: Path, files: list[str]) -> bool:
    """A virtual environment, or a folder that asks git to ignore it, as a report's does."""
    try:
        return "pyvenv.cfg" in files or (folder / ".gitignore").read_bytes().strip() == b"*"
    except OSError:
        return False


def _changed(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if fields := _FIELDS_BEFORE_PATH.get(line[:1]):
            name = line.split(" ", fields)[-1]
            is_input = not line.startswith("?") or _SOURCE.search(name)
            if is_input and not (_CACHE_FOLDER.search(name) or _OUTPUT.search(name)):
                yield name


def _counts(path: Path, ignoring: list[Path]) -> bool:
    """Another shard's report folder may hold the file that its generated tests stand on."""
    is_stub = path.name == STUB_FILE and path.is_file() and path.read_bytes() == STUB_TEXT.encode()
    return not (is_stub or any(path.is_relative_to(place) for place in ignoring))


def _content_hash(path: Path, ignoring: list[Path]) -> str:
    try:
        if path.is_symlink():
            return f"link to {path.readlink()}"
        if (path / ".git").exists():
            return _state(path, ignoring).fingerprint
        if not path.is_file():
            return "no file"
        return file_hash(path)
    except OSError:
        return "unreadable"


def _git(folder: Path, *arguments: str) -> str | None:
    # Without the option, `git status` takes the index lock from under the user's own commands.
    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout)

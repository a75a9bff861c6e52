import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_rag.run.git import GitState, git_state

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def write(folder, name, text="text"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text, encoding="utf-8")


def committed(folder, *names):
    for name in names:
        write(folder, name, "first")
    git(folder, "init", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    return folder


@pytest.fixture(autouse=True)
def _no_outside_git(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))


@pytest.fixture
def repository(tmp_path):
    return committed(tmp_path, "app/rag.py", "prompt.txt", "baseline.json", "run.log")


def test_the_commit_and_the_branch(repository):
    state = git_state(repository / "app")
    head = git(repository, "rev-parse", "HEAD")
    assert state == GitState(head, "main", False, state.fingerprint, code=state.fingerprint)
    git(repository, "commit", "--allow-empty", "-m", "Next")
    git(repository, "checkout", "--detach")
    assert git_state(repository).branch is None
    assert git_state(repository).fingerprint != state.fingerprint


@pytest.mark.parametrize("name", ["app/rag.py", "prompt.txt", "new/mő dule.py", "a.YAML", ".env"])
def test_each_change_to_the_code_changes_the_fingerprint(repository, name):
    states = [git_state(repository / "app")]
    for text in ("second", "third!"):
        write(repository, name, text)
        states.append(git_state(repository / "app"))
    assert [state.dirty for state in states] == [False, True, True]
    assert len({state.fingerprint for state in states}) == 3
    git(repository, "add", ".")
    added = git_state(repository)
    assert added == replace(states[-1], code=added.fingerprint)


def test_a_deletion_and_a_renaming_count(repository):
    clean = git_state(repository)
    git(repository, "mv", "prompt.txt", "other.txt")
    renamed = git_state(repository)
    (repository / "app/rag.py").unlink()
    assert len({clean, renamed, git_state(repository)}) == 3


def test_what_a_run_writes_does_not_count(repository):
    clean = git_state(repository)
    written = ["junit.xml", "run.log", "calls.txt", "out.json", "app/__pycache__/rag.pyc"]
    for name in (*written, "env/lib/site-packages/a.py", "baseline.json", "reports/extra.yaml"):
        write(repository, name)
    assert git_state(repository, [repository / "baseline.json", Path("reports")]) == clean


def test_ignoring_the_project_s_own_folder_hides_nothing(repository):
    write(repository, "app/rag.py")
    assert git_state(repository, [repository]).dirty


def test_each_change_inside_a_submodule_counts(tmp_path):
    committed(tmp_path / "inner", "lib.py")
    committed(tmp_path)
    states = {git_state(tmp_path)}
    for text in ("second", "third!"):
        write(tmp_path, "inner/lib.py", text)
        states.add(git_state(tmp_path))
    assert len(states) == 3


def test_before_the_first_commit(tmp_path):
    git(tmp_path, "init", "-b", "main")
    write(tmp_path, "rag.py")
    state = git_state(tmp_path)
    assert (state.commit, state.branch, state.dirty) == (None, "main", True)


def test_with_no_repository(tmp_path):
    empty = git_state(tmp_path / "missing")
    assert empty == GitState(fingerprint=empty.fingerprint, code=empty.fingerprint)
    for name in ("calls.log", ".env", "out/a.py", "env/pyvenv.cfg", "env/a.py", "old/a.py"):
        write(tmp_path, name)
    write(tmp_path, "old/.gitignore", "*\n")
    seen = [git_state(tmp_path, [Path("out")])]
    assert seen == [empty]
    for name, text in [("conftest.py", "one"), ("conftest.py", "two"), ("src/bot/a.py", "one")]:
        write(tmp_path, name, text)
        seen.append(git_state(tmp_path, [Path("out")]))
    assert len(set(seen)) == 4


def test_with_no_git(repository, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert git_state(repository).commit is None

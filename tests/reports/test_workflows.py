"""The workflows in docs/ci.md."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from pytest_rag.judge import KEY_VARIABLE
from pytest_rag.settings.table import SETTINGS

DOCS = Path(__file__).parents[2] / "docs"
PAGE, SHARDS = ((DOCS / name).read_text(encoding="utf-8") for name in ("ci.md", "rag-shards.yml"))
FILES = dict(re.findall(r'```yaml title="(.+?)"\n(.*?)```', PAGE, re.DOTALL))
FILES[".github/workflows/rag-shards.yml"] = SHARDS


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
@pytest.mark.parametrize("name", ["rag.yml", "rag-shards.yml"])
def test_actionlint_accepts_the_workflow(name):
    workflow = FILES[f".github/workflows/{name}"]
    linted = subprocess.run(
        ["actionlint", "-"], input=workflow, capture_output=True, encoding="utf-8", check=False
    )
    assert linted.returncode == 0, linted.stdout + linted.stderr


def test_the_gitlab_job_keeps_its_cache_and_report_when_it_is_red():
    job = yaml.safe_load(FILES[".gitlab-ci.yml"])["rag"]
    assert (job["cache"]["when"], job["artifacts"]["when"]) == ("always", "always")


def test_every_setting_on_the_page_exists():
    known = {name for s in SETTINGS for name in (s.flag, s.variable, s.config_key)}
    used = set(re.findall(r"--rag-[a-z-]+|PYTEST_RAG_\w+|^rag_\w+", PAGE + SHARDS, re.MULTILINE))
    assert len(used) > 5
    assert used <= known | {KEY_VARIABLE}


def shell_of(file, job):
    """The job's commands, up to the one that gives a verdict, and the depth of its checkout."""
    workflow = yaml.safe_load(FILES[file])
    if "jobs" not in workflow:
        return workflow[job]["script"], 1
    checkout, *steps = workflow["jobs"][job]["steps"]
    commands = [step["run"] for step in steps if "run" in step]
    verdict = next(n for n, command in enumerate(commands) if "pytest" in command)
    return commands[: verdict + 1], checkout.get("with", {}).get("fetch-depth", 1)


GITLAB = ".gitlab-ci.yml", "rag"
GITHUB = [
    (".github/workflows/rag.yml", "rag"),
    (".github/workflows/rag-shards.yml", "shard"),
    (".github/workflows/rag-shards.yml", "verdict"),
]
STAND_INS = """
pip() { :; }
pytest() { cmp baseline.json baseline.replay.jsonl && cat baseline.json; }
pytest-rag() { pytest; }
"""


class Forge:
    """A repository with a request from `topic` into `main`, and a runner for its jobs."""

    def __init__(self, folder):
        self.origin, self.runner = folder / "origin", folder / "runner"
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        for role in ("AUTHOR", "COMMITTER"):
            self.environment |= {f"GIT_{role}_NAME": "a", f"GIT_{role}_EMAIL": "a@example.com"}
        self.origin.mkdir()
        self.runner.mkdir()
        self.git("init -q -b main")

    def shell(self, script, folder, **variables):
        return subprocess.run(
            ["bash", "-e", "-c", script],
            cwd=folder,
            env=self.environment | variables,
            capture_output=True,
            encoding="utf-8",
            check=True,
        ).stdout.strip()

    def git(self, arguments):
        return self.shell(f"git {arguments}", self.origin)

    def commit(self, branch, baseline=None):
        if branch != self.git("branch --show-current"):
            self.git(f"switch -q {branch} || git switch -qc {branch}")
        for name in ("baseline.json", "baseline.replay.jsonl") if baseline else ():
            (self.origin / name).write_text(baseline)
        self.git(f"add -A && git commit -q --allow-empty -m {branch}")

    def merge(self):
        self.git("switch -qc merged main && git merge -q --no-ff --no-edit topic")

    def baseline_tested(self, job, *, merged=False, **variables):
        commands, depth = shell_of(*job)
        ref = "merged" if merged or job != GITLAB else "topic"
        if job == GITLAB:
            base = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": self.git("merge-base main topic")}
            if merged:
                base["CI_MERGE_REQUEST_TARGET_BRANCH_SHA"] = self.git("rev-parse merged^1")
            variables = base | variables
        checkout = f"git clone -q --depth={depth} -b {ref} {self.origin.as_uri()} ."
        return self.shell("\n".join([STAND_INS, checkout, *commands]), self.runner, **variables)


@pytest.fixture
def forge(tmp_path):
    if not (shutil.which("git") and shutil.which("bash")):
        pytest.skip("git or bash is not on PATH")
    return Forge(tmp_path)


EVERY_JOB = pytest.mark.parametrize("job", [*GITHUB, GITLAB], ids=":".join)


@EVERY_JOB
def test_a_branch_cannot_hide_a_drop_by_saving_a_baseline(forge, job):
    forge.commit("main", "trusted")
    forge.commit("topic", "lowered")
    forge.commit("topic")
    forge.merge()
    assert forge.baseline_tested(job) == "trusted"


@EVERY_JOB
def test_the_first_baseline_is_tested_against_itself(forge, job):
    forge.commit("main")
    forge.commit("topic", "first")
    forge.merge()
    assert forge.baseline_tested(job) == "first"


@pytest.mark.parametrize(
    ("job", "merged", "baseline"),
    [*((job, True, "newer") for job in (*GITHUB, GITLAB)), (GITLAB, False, "old")],
)
def test_an_old_branch_meets_the_baseline_of_the_code_that_runs(forge, job, merged, baseline):
    forge.commit("main", "old")
    forge.commit("topic")
    forge.commit("main", "newer")
    forge.merge()
    forge.commit("main", "saved after the job was made")
    assert forge.baseline_tested(job, merged=merged) == baseline


@pytest.mark.parametrize(
    ("labels", "baseline"), [("bug,new-baseline", "lowered"), ("no-new-baseline", "trusted")]
)
def test_a_label_accepts_a_drop_on_gitlab(forge, labels, baseline):
    forge.commit("main", "trusted")
    forge.commit("topic", "lowered")
    assert forge.baseline_tested(GITLAB, CI_MERGE_REQUEST_LABELS=labels) == baseline


@pytest.mark.parametrize("base", ["", "1" * 40], ids=["unset", "gone"])
def test_a_base_that_cannot_be_had_is_not_taken_for_one_without_a_baseline(forge, base):
    forge.commit("main", "trusted")
    forge.commit("topic", "lowered")
    with pytest.raises(subprocess.CalledProcessError):
        forge.baseline_tested(GITLAB, CI_MERGE_REQUEST_DIFF_BASE_SHA=base)

"""Runs an answer's code against the case's tests. It limits time and memory, and is no sandbox."""

import ast
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field

from pytest_rag.base.text import one_line
from pytest_rag.metrics.definition import Attempt, MetricFailure, Scorer, Setup, defines
from pytest_rag.model.case import Case
from pytest_rag.model.score import Score

_CHILD = Path(__file__).with_name("code_tests_child.py")
# The rest of the environment stays behind, since it holds the project's keys.
_PASSED_ON = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH")
_FENCE = r"(?ms)^[ \t]*```(\w*)[^\n]*\n(.*?)(?:^[ \t]*```|\Z)"


@defines("code_tests", "custom")
def code_tests(
    setup: Setup,
    *,
    timeout: Annotated[float, Field(gt=0, le=3600)] = 10.0,
    memory: Annotated[int, Field(ge=64, le=2**20)] = 1024,
) -> Scorer:
    """1 when the answer's Python code passes the case's tests. It runs the code: no sandbox."""

    def measure(attempt: Attempt) -> Score:
        tests = _tests(attempt.case)
        _check_tests(tests)
        code = _code(attempt.response.answer)
        if not code.strip():
            return Score(0.0, "the answer contains no code")
        problem = _run_tests(code, tests, timeout, memory)
        return Score(0.0, one_line(problem, 500)) if problem else Score(1.0, "the tests passed")

    def lacks(case: Case) -> str | None:
        return None if _tests(case) else "the case has no tests"

    return Scorer(measure, may_block=True, lacks=lacks, depends_on=["expected"])


def _tests(case: Case) -> str:
    tests = case.gold.get("tests") or case.labels.get("tests", "")
    if isinstance(tests, str) and tests.startswith("["):
        with suppress(ValueError):  # A label holds a list as JSON. Anything else is code.
            tests = json.loads(tests)
    parts = tests if isinstance(tests, list) else [tests]
    return "\n".join(textwrap.dedent(str(part)) for part in parts).strip()


def _check_tests(tests: str) -> None:
    """Tests that check nothing would pass every answer."""
    try:
        statements = ast.parse(tests).body
    except SyntaxError as error:
        raise MetricFailure(f"the case's tests are not Python: {error}") from None
    if not any(map(_is_a_check, statements)):
        raise MetricFailure(
            "the case's tests check nothing: they need an assert, a call or a test_ function"
        )


def _is_a_check(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        return statement.name.startswith("test")
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Call)
    if isinstance(statement, ast.ClassDef | ast.Assign | ast.AnnAssign):
        return False
    return any(isinstance(node, ast.Assert | ast.Call) for node in ast.walk(statement))


def _code(answer: str) -> str:
    blocks = re.findall(_FENCE, answer)
    python = [code for language, code in blocks if language.lower().startswith("py")]
    unnamed = [code for language, code in blocks if not language]
    return "\n".join(map(textwrap.dedent, python or unnamed[:1] or [answer]))


def _run_tests(code: str, tests: str, seconds: float, memory: int) -> str:
    """Why the tests did not pass, or nothing."""
    with tempfile.TemporaryDirectory(prefix="pytest-rag-", ignore_cleanup_errors=True) as folder:
        job, outcome = Path(folder, "job.json"), Path(folder, "outcome.json")
        work = {"code": code, "tests": tests, "seconds": seconds, "memory": memory}
        job.write_text(json.dumps(work), encoding="utf-8")
        child = subprocess.Popen(
            [sys.executable, "-I", "-X", "utf8", _CHILD, job, outcome],
            cwd=folder,
            env={name: os.environ[name] for name in _PASSED_ON if name in os.environ},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            status = child.wait(seconds)
        except subprocess.TimeoutExpired:
            return f"the tests did not finish within {seconds:g} s"
        finally:
            _kill(child)
        if not outcome.exists():
            return f"the code ended its process, with status {status}, before the tests finished"
        return str(json.loads(outcome.read_text(encoding="utf-8")))


def _kill(child: "subprocess.Popen[bytes]") -> None:
    """Also kills what the answer's code has started."""
    if sys.platform == "win32":
        child.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):  # All have ended already.
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()

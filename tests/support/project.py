"""A scratch project in which real pytest runs."""

import gc
import json
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_rag.base import declarations

# Only the plugins that a test names are loaded: it is quicker, and the same on every machine.
PLUGINS = ("-p", "rag", "-p", "xdist")


class Project:
    def __init__(self, pytester, monkeypatch):
        self.pytester = pytester
        self.path = pytester.path
        self._monkeypatch = monkeypatch
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        monkeypatch.setenv("COLUMNS", "160")
        monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
        # pytester would otherwise unload what a run imported, and C extensions can't load twice.
        monkeypatch.setattr("_pytest.pytester.SysModulesSnapshot.restore", self._unload_own_modules)
        # Or each inner run would pay for walking all that this process holds.
        gc.freeze()
        self.write("pytest.ini", "[pytest]\n")

    def _unload_own_modules(self):
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__") if module else "").startswith(str(self.path)):
                del sys.modules[name]

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def rows(self, rows, name="golden.jsonl"):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def run(self, *arguments, subprocess=False):
        # The run's modules are unloaded after it, as if it had a process of its own.
        self._monkeypatch.setattr(declarations, "_declarations", {})
        (self.path / "junit.xml").unlink(missing_ok=True)
        arguments = (*PLUGINS, "--junitxml=junit.xml", *map(str, arguments))
        if subprocess:
            result = self.pytester.runpytest_subprocess(*arguments, timeout=120)
        else:
            result = self.pytester.runpytest_inprocess(*arguments, no_reraise_ctrlc=True)
        return Run(result, self.path)


@dataclass
class Run:
    """Reads the project's files when asked, so look at a run before starting the next."""

    result: pytest.RunResult
    path: Path

    @property
    def exit(self):
        return int(self.result.ret)

    @property
    def output(self):
        return f"{self.result.stdout.str()}\n{self.result.stderr.str()}"

    @property
    def report(self):
        return json.loads((self.path / "rag-report/report.json").read_text(encoding="utf-8"))

    @property
    def suite(self):
        (suite,) = self.report["suites"]
        return suite

    @property
    def cases(self):
        return {case["id"]: case for case in self.suite["cases"]}

    @property
    def gates(self):
        return {gate["rule"]: gate for gate in self.suite["gates"]}

    @property
    def junit(self):
        """Each test's outcome by its name: passed, failure, error or skipped."""
        tests = ElementTree.parse(self.path / "junit.xml").iter("testcase")
        bad = ("failure", "error", "skipped")
        return {
            test.get("name"): next((part.tag for part in test if part.tag in bad), "passed")
            for test in tests
        }

    def agrees(self, verdict, exit=None):
        """The exit code, JUnit XML, the terminal and report.json all give this verdict."""
        expected_exit = (0 if verdict == "passed" else 1) if exit is None else exit
        assert self.exit == expected_exit, self.output
        assert self.report["verdict"] == verdict, self.output
        assert bool({"failure", "error"} & set(self.junit.values())) == (expected_exit != 0)
        assert verdict.upper() in self.output
        return self

    def rejects(self, *phrases):
        """Exit 4, with a message that holds the phrases and no traceback."""
        assert self.exit == pytest.ExitCode.USAGE_ERROR, self.output
        for phrase in phrases:
            assert phrase in self.output
        assert "Traceback" not in self.output
        return self

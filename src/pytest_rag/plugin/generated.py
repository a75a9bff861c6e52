"""test_rag and test_rag_judge, for a project that has no test file of its own."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType

import pytest

from pytest_rag.base.files import ensure_untracked_folder, replacing, unwritable
from pytest_rag.plugin.internals.collection import system_fixture
from pytest_rag.plugin.invocation import Invocation
from pytest_rag.run.git import STUB_FILE, STUB_TEXT
from pytest_rag.run.plan import GENERATED_TEST

JUDGE_TEST = f"{GENERATED_TEST}_judge"


class GeneratedModule(pytest.Module):
    """Listed under a real file, a conftest if possible, so that its node ids work as arguments."""

    filled = True
    suite_prefix = ""
    is_judged: Callable[[], bool]

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        self.obj = ModuleType(self.path.stem)
        if not self.filled:
            return []
        items = self._items(GENERATED_TEST, pytest.mark.rag)
        if self.is_judged():
            items += self._items(
                JUDGE_TEST, pytest.mark.rag, pytest.mark.rag_judge, pytest.mark.slow
            )
        return items

    def funcnamefilter(self, name: str) -> bool:
        """Whatever the project's python_functions says."""
        return True

    def _items(self, name: str, *marks: pytest.MarkDecorator) -> list[pytest.Item]:
        def test(rag_case: object) -> None:
            """The plugin asks the system and checks the thresholds around this body."""

        test.__name__ = name
        test.__module__ = self.obj.__name__
        for mark in marks:
            mark(test)
        setattr(self.obj, name, test)
        items: list[pytest.Item] = self.ihook.pytest_pycollect_makeitem(
            collector=self, name=name, obj=test
        )
        return items


class HostFiles:
    """Finds the files that the generated tests are listed under."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._config = invocation.config
        self.folders: dict[Path, pytest.Collector] = {}

    @property
    def stub(self) -> Path:
        root, folder = self._config.rootpath, self._invocation.settings.report_dir
        return (folder if folder.is_relative_to(root) else root / "rag-report") / STUB_FILE

    def could_be(self, path: Path) -> bool:
        return path.name == "conftest.py" or path == self.stub

    def is_named_with_a_test(self, path: Path) -> bool:
        return any(path == named and has_test for named, has_test in self._arguments())

    def find(self, session: pytest.Session) -> list[tuple[Path, pytest.Collector]]:
        """One for each rag_system fixture that the run's paths reach."""
        by_fixture: dict[object, tuple[Path, pytest.Collector]] = {}
        for path in sorted(self._conftests(), key=lambda path: (len(path.parts), path)):
            folder = self.folders[path.parent]
            fixture = "named" if self._system_is_named else system_fixture(folder)
            if fixture and (not self._invocation.has_paths or self._paths_reach(path)):
                by_fixture.setdefault(fixture, (path, folder))
        if by_fixture:
            return list(by_fixture.values())
        root = self.folders.get(self._config.rootpath, session)
        return [(self.stub, root)] if self._stub_is_reached(root) else []

    def ensure_exists(self, path: Path) -> None:
        if not path.exists():
            try:
                ensure_untracked_folder(path.parent)
            except OSError as error:
                raise unwritable(path.parent, error) from error
            with replacing(path) as stream:
                stream.write(STUB_TEXT)

    @property
    def _system_is_named(self) -> bool:
        return bool(self._invocation.settings.system or self._invocation.settings.answers)

    def _conftests(self) -> Iterator[Path]:
        for plugin in self._config.pluginmanager.get_plugins():
            if isinstance(plugin, ModuleType):
                path = Path(vars(plugin).get("__file__") or "")
                if path.name == "conftest.py" and path.parent in self.folders:
                    yield path

    def _stub_is_reached(self, root: pytest.Collector) -> bool:
        """Started in a subfolder, pytest may never have seen the conftest with the system."""
        has_system = self._system_is_named or system_fixture(root)
        is_at_root = self._config.invocation_params.dir == self._config.rootpath
        if not self._invocation.has_paths and (has_system or is_at_root):
            return True
        return self._paths_reach(self._config.rootpath / STUB_FILE) or self._paths_reach(self.stub)

    def _paths_reach(self, path: Path) -> bool:
        """A folder below a conftest reaches it only when this very run asks for a suite."""
        is_requested = bool(self._invocation.requests)
        return any(
            path.is_relative_to(named)
            or (is_requested and named.is_dir() and named.is_relative_to(path.parent))
            for named, _ in self._arguments()
        )

    def _arguments(self) -> Iterator[tuple[Path, bool]]:
        for argument in self._config.args:
            path, separator, _ = argument.partition("::")
            yield Path(os.path.normpath(self._config.invocation_params.dir / path)), bool(separator)

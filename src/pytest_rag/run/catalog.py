"""The benchmarks, metrics and reports that the hooks offer, built-in ones included."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from importlib import metadata, util
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from pytest_rag import hookspecs
from pytest_rag.base.errors import UsageError, describe_exception
from pytest_rag.benchmarks import registry as benchmark_registry
from pytest_rag.benchmarks.definition import Benchmark
from pytest_rag.metrics import registry as metric_registry
from pytest_rag.metrics.definition import Definition
from pytest_rag.reports.folder import BUILT_IN, Renderer


class _BuiltInPlugin:
    """What is built in, or was declared by a decorator, arrives as any plugin's does."""

    def pytest_rag_benchmarks(self) -> Iterable[Benchmark]:
        return benchmark_registry.known().values()

    def pytest_rag_metrics(self) -> Iterable[Definition]:
        return metric_registry.known().values()

    def pytest_rag_reports(self) -> Mapping[str, Renderer]:
        return BUILT_IN


class _RagHooksOnly(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        if not name.startswith("pytest_rag_"):
            return None
        return super().parse_hookimpl_opts(plugin, name) or {}


class Catalog:
    def __init__(self, manager: pluggy.PluginManager) -> None:
        manager.register(_BuiltInPlugin())
        self._hook = manager.hook

    @classmethod
    def discover(cls, conftest: bool = True) -> Catalog:
        """Without pytest: the plugins that require pytest-rag, and the nearby conftest files."""
        manager = _RagHooksOnly("pytest")
        manager.add_hookspecs(hookspecs)
        for entry in metadata.entry_points(group="pytest11"):
            requires = (entry.dist and entry.dist.requires) or ()
            if any(each.replace("_", "-").startswith("pytest-rag") for each in requires):
                manager.register(entry.load())
        if conftest:
            for path in (Path("conftest.py"), *sorted(Path().glob("test*/conftest.py"))):
                if path.is_file() and b"pytest_rag" in path.read_bytes():
                    manager.register(_import_conftest(path.resolve()))
        return cls(manager)

    @property
    def benchmarks(self) -> dict[str, Benchmark]:
        return self._by_name("pytest_rag_benchmarks", Benchmark, "pytest_rag.benchmark")

    @property
    def metrics(self) -> dict[str, Definition]:
        return self._by_name("pytest_rag_metrics", Definition, "pytest_rag.metric")

    @property
    def reports(self) -> dict[str, Renderer]:
        reports: dict[str, Renderer] = {}
        for offered in self._hook.pytest_rag_reports():
            for name, render in offered.items():
                if name in reports or name == "previous.json" or Path(name).name != name:
                    raise UsageError(
                        f"pytest_rag_reports: {name!r} is taken, or is not a plain file name. "
                        "Give the report another name."
                    )
                reports[name] = render
        return reports

    def judge_client(self) -> object | None:
        client: object | None = self._hook.pytest_rag_judge_client()
        if client is None and hookspecs.RUNNING:
            client = hookspecs.RUNNING[-1].pytest_rag_judge_client()
        return client

    def _by_name(self, hook: str, kind: type, maker: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for offered in getattr(self._hook, hook)():
            for each in offered if isinstance(offered, Iterable) else [offered]:
                each = getattr(each, "definition", each)
                if not isinstance(each, kind):
                    raise UsageError(f"{hook} gave {each!r}. Give a list of what {maker} makes.")
                name = each.name  # type: ignore[attr-defined]
                if name not in found or metric_registry.yields(found[name]):
                    found[name] = each
        return found


def _import_conftest(path: Path) -> ModuleType:
    spec = util.spec_from_file_location(f"conftest of {path.parent.name}", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise UsageError(
            f"Can't import {path} for its metrics and benchmarks: {describe_exception(error)}. "
            "Fix it, or run this command from another folder."
        ) from error
    return module

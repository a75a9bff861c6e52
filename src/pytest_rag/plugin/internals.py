"""Every use of a private or undocumented part of pytest or xdist. A test holds that.

Where a release lacks a part whose name starts with an underscore, the plugin falls back on that
package's own behaviour, with a notice.
"""

from __future__ import annotations

import inspect
import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

import pytest

if TYPE_CHECKING:
    from xdist.scheduler import LoadScheduling as _Scheduler
else:
    _Scheduler = object

P = ParamSpec("P")
T = TypeVar("T")

_UNEXPECTED = pytest.StashKey[set[str]]()


def unexpected_packages(config: pytest.Config) -> list[str]:
    return sorted(config.stash.get(_UNEXPECTED, ()))


def _or_else(fallback: Callable[..., Any]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """The function's first argument is the config, or has one."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
            try:
                return function(*args, **kwargs)
            except (AttributeError, ImportError, LookupError, TypeError):
                config: Any = getattr(args[0], "config", args[0])
                config.stash.setdefault(_UNEXPECTED, set()).add("pytest")
                result: T = fallback(*args, **kwargs)
                return result

        return guarded

    return decorate


# pytest's options and fixtures


def option(config: pytest.Config, name: str) -> Any:
    """After a failed start, the flags are only where pytest put them to load the conftests."""
    value = getattr(config.option, name, None)
    if value or config.args:
        return value
    return getattr(getattr(config, "known_args_namespace", None), name, None)


def _declared_value(config: pytest.Config, key: str) -> object:
    try:
        return config.getini(key)
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(f"Can't read {key}: {error}. Write it as a string.") from None


@_or_else(_declared_value)
def config_value(config: pytest.Config, key: str) -> object:
    """As the file has it. `getini` would reject a TOML number or list for a key of text."""
    for override in reversed(option(config, "override_ini") or ()):
        if override.startswith(f"{key}="):  # pytest 8 keeps these apart from the file's values.
            return override.partition("=")[2]
    found = _config_values(config).get(key)
    return getattr(found, "value", found)


@_or_else(lambda config: [])
def unknown_rag_keys(config: pytest.Config) -> list[str]:
    """The config's keys that look like ours, and that no plugin has declared."""
    ours = (key for key in _config_values(config) if key.lower().startswith(("rag_", "rag-")))
    return [key for key in ours if key not in config._parser._inidict]


def _config_values(config: pytest.Config) -> Mapping[str, object]:
    return config._inicfg if hasattr(config, "_inicfg") else config.inicfg


def remove_system_fixture(metafunc: pytest.Metafunc) -> None:
    """Take rag_system out of the test, with the fixtures and parameters that only it needs."""
    before, parametrize = set(metafunc.fixturenames), metafunc.parametrize
    parametrize("rag_system", [pytest.param(None, id=pytest.HIDDEN_PARAM)], scope="session")
    _drop_unneeded_fixtures(metafunc)
    removed = {"rag_system", *before.difference(metafunc.fixturenames)}

    def parametrize_the_rest(argnames: str | Sequence[str], *args: Any, **kwargs: Any) -> None:
        names = argnames.replace(",", " ").split() if isinstance(argnames, str) else argnames
        if not removed.issuperset(names):
            parametrize(argnames, *args, **kwargs)

    vars(metafunc)["parametrize"] = parametrize_the_rest


@_or_else(lambda metafunc: None)
def _drop_unneeded_fixtures(metafunc: pytest.Metafunc) -> None:
    metafunc.definition._fixtureinfo.prune_dependency_tree()


@_or_else(lambda metafunc: [""])
def variants(metafunc: pytest.Metafunc) -> list[str]:
    """The id of each combination of the parameters that the test has so far."""
    return [call.id for call in metafunc._calls] or [""]


def _variant_in_name(item: pytest.Function) -> str:
    case: Any = item.callspec.params["rag_case"]
    own = item.name.partition("[")[2].removesuffix("]")
    return own.removesuffix(case.id.encode("unicode_escape").decode()).removesuffix("-")


@_or_else(_variant_in_name)
def variant_of(item: pytest.Function) -> str:
    """The ids of the item's parameters, without the case's, which was added last."""
    return "-".join(item.callspec._idlist[:-1])


def _system_in_conftest(node: pytest.Collector) -> object:
    for plugin in node.config.pluginmanager.get_plugins():
        if Path(getattr(plugin, "__file__", None) or "") == node.path / "conftest.py":
            return getattr(plugin, "rag_system", None)
    return None


@_or_else(_system_in_conftest)
def system_fixture(node: pytest.Collector) -> object:
    manager = node.session._fixturemanager
    definitions = manager.getfixturedefs("rag_system", node)
    return definitions[-1] if definitions else None


@_or_else(lambda item: "session")
def system_scope(item: Any) -> str | None:
    """The scope of the item's rag_system. A value that was given as a parameter always lives."""
    definitions = item._fixtureinfo.name2fixturedefs.get("rag_system")
    if not definitions:
        return None
    is_parameter = definitions[-1].func.__name__ == "get_direct_param_fixture_func"
    return "session" if is_parameter else str(definitions[-1].scope)


@_or_else(lambda item: f"{item.location[0]}[{variant_of(item)}]")
def system_origin(item: pytest.Function) -> str:
    """Where the item's rag_system is defined, and its variant if any parameter reaches it."""
    definitions = item._fixtureinfo.name2fixturedefs
    names = ["rag_system"]
    for name in names:
        needed = {need for each in definitions.get(name, ()) for need in each.argnames}
        names += needed.difference(names)
    varies = not item.callspec.params.keys().isdisjoint(names)
    return f"{definitions['rag_system'][-1].baseid}[{variant_of(item) if varies else ''}]"


@_or_else(lambda config: None)
def skip_assertion_rewriting(config: pytest.Config) -> None:
    """pytest would compile this whole package again for its asserts, on each fresh install."""
    getattr(config.pluginmanager.rewrite_hook, "_must_rewrite", set()).discard("pytest_rag")


@_or_else(lambda item: item.get_closest_marker("skip") is not None)
def will_be_skipped(item: pytest.Item) -> bool:
    from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

    try:
        xfail = evaluate_xfail_marks(item)
        return bool(evaluate_skip_marks(item) or (xfail and not xfail.run))
    except pytest.fail.Exception:  # A broken condition is reported when the item's turn comes.
        return True


# pytest's session and reports


def uncaptured(config: pytest.Config) -> AbstractContextManager[object]:
    capture = config.pluginmanager.get_plugin("capturemanager")
    return capture.global_and_fixture_disabled() if capture else nullcontext()


def log_handlers() -> list[logging.Handler]:
    return [each for each in logging.root.handlers if type(each).__module__.startswith("_pytest")]


def collect_items(module: pytest.Module) -> Iterable[pytest.Item]:
    return module.session.genitems(module)


def stop_session(session: pytest.Session, reason: str) -> None:
    session.shouldfail = reason


def test_counts(session: pytest.Session) -> tuple[int, int]:
    return session.testscollected, session.testsfailed


def count_one_more_test(session: pytest.Session) -> None:
    session.testscollected += 1


def add_junit_property(config: pytest.Config, name: str, value: object) -> None:
    """As the fixture record_testsuite_property does, which xdist's controller can't use."""
    for plugin in config.pluginmanager.get_plugins():
        if type(plugin).__name__ == "LogXML":
            cast("Any", plugin).add_global_property(name, value)


def add_to_last_failed(config: pytest.Config, node_ids: Iterable[str]) -> None:
    if cache := getattr(config, "cache", None):
        key = "cache/lastfailed"
        cache.set(key, cache.get(key, {}) | dict.fromkeys(node_ids, True))


def set_failure_text(item: pytest.Item, text: str | None) -> None:
    """pytest would walk and filter a traceback that it never shows, at more than a case costs."""
    if text is None:
        vars(item).pop("repr_failure", None)
    else:
        vars(item)["repr_failure"] = lambda _: text


def is_subtest(report: pytest.TestReport) -> bool:
    return hasattr(report, "context")


def is_xfail(report: pytest.TestReport) -> bool:
    return hasattr(report, "wasxfail")


def short_message(report: pytest.TestReport) -> str:
    """Why the test failed or was skipped."""
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2]
    if report.skipped:
        return str(getattr(report, "wasxfail", ""))
    crash = getattr(report.longrepr, "reprcrash", None)
    return crash.message if crash else report.longreprtext


def mask_report(report: pytest.TestReport, item: pytest.Item, mask: Callable[[str], str]) -> None:
    """Mask what the terminal and JUnit XML show of an item. Our own failure text already is."""
    report.sections = [(title, mask(text)) for title, text in report.sections]
    if is_xfail(report):
        report.wasxfail = mask(report.wasxfail)
    if isinstance(report.longrepr, tuple):
        path, line, reason = report.longrepr
        report.longrepr = (path, line, mask(reason))
    elif report.longrepr and not (report.when == "call" and "repr_failure" in vars(item)):
        crash = getattr(report.longrepr, "reprcrash", None)
        # The message comes first, where pytest's short summary looks for it in plain text.
        text = f"{crash.message}\n\n{report.longreprtext}" if crash else report.longreprtext
        if (masked := mask(text)) != text:
            report.longrepr = masked


@contextmanager
def showing_failures(
    terminal: pytest.TerminalReporter, choose: Callable[[list[Any]], list[Any]]
) -> Iterator[int]:
    """Within it, the terminal knows only the chosen failures. Gives how many are hidden."""
    stats = terminal.stats
    whole = {kind: found for kind, found in stats.items() if kind in ("failed", "error")}
    stats.update({kind: choose(reports) for kind, reports in whole.items()})
    try:
        yield sum(len(reports) - len(stats[kind]) for kind, reports in whole.items())
    finally:
        stats.update(whole)


# xdist


def open_channel(node: Any, given: Mapping[str, object]) -> Any:
    """The worker finds the channel's other end, and what else is given, in `worker_input`."""
    channel = node.gateway.newchannel()
    node.workerinput["rag"] = {**given, "channel": channel}
    return channel


def worker_input(config: pytest.Config) -> dict[str, Any]:
    """Empty unless this process is a worker."""
    given: dict[str, Any] = getattr(config, "workerinput", {}).get("rag", {})
    return given


def is_remote(node: Any) -> bool:
    return bool(not node.gateway.spec.popen or node.gateway.spec.chdir)


def is_crash(report: pytest.TestReport) -> bool:
    return str(report.when) == "???"


def uses_loadgroup(config: pytest.Config) -> bool:
    return getattr(config.option, "loadgroup", False)


def without_group(node_id: str) -> str:
    """Without what xdist 3.8 appends under --dist=loadgroup."""
    return re.sub(r"(?<=\])@[^\]]*$", "", node_id)


def xdist_stop_reason(config: pytest.Config) -> str:
    return str(getattr(config.pluginmanager.get_plugin("dsession"), "shouldstop", "") or "")


def fail_if_interrupted_by_xdist(session: pytest.Session, ending: object, reason: str) -> None:
    """xdist calls every stop an interruption, which has another exit code."""
    if type(ending).__name__ == "Interrupted":
        raise session.Failed(reason)


def extend_scheduler(
    config: pytest.Config,
    units: Mapping[str, object],
    window: int | None,
    on_given: Callable[[Any, list[int]], None],
) -> None:
    """Called once cases are known to be selected, and before the first item is handed out.

    `units` has each case's node id. Neighbouring items of one unit go to the same worker.
    """
    extension = _EXTENSIONS.get(config.getoption("dist"))
    scheduler = getattr(config.pluginmanager.get_plugin("dsession"), "sched", None)
    own = type(scheduler)
    if extension is None or not (scheduler is None or own.__module__.startswith("xdist.")):
        return  # Another plugin's scheduler is left alone.
    if all(_has(scheduler, part) for part in ("config", *extension.EXPECTS)):
        scheduler.__class__ = type(own.__name__, (extension, own), {})
        vars(scheduler).update(rag_units=units, rag_window=window, rag_on_given=on_given)
    else:
        config.stash.setdefault(_UNEXPECTED, set()).add("pytest-xdist")


def _has(scheduler: object, part: str) -> bool:
    name, is_method, parameters = part.removesuffix(")").partition("(")
    if not is_method:
        return hasattr(scheduler, name)
    method = getattr(scheduler, name, None)
    return callable(method) and ", ".join(inspect.signature(method).parameters) == parameters


class _Load(_Scheduler):  # type: ignore[misc]
    """Keeps units whole, and tells each worker what it was given, which lets it work ahead."""

    EXPECTS = (
        *("pending", "node2pending", "collection"),
        *("remove_node(node)", "check_schedule(node, duration)", "_send_tests(node, num)"),
    )

    _suspects: frozenset[int] = frozenset()
    """What dead workers held. Asked ahead again, one would kill worker after worker."""

    def remove_node(self, node: Any) -> Any:
        self._suspects = self._suspects.union(self.node2pending[node])
        return super().remove_node(node)

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        window = self.rag_window
        if window is None or node.shutting_down or not self.pending:
            super().check_schedule(node, duration)
        elif (room := self._share(window) - len(self.node2pending[node])) > 0:
            self._hand_over(node, room)

    def _send_tests(self, node: Any, num: int) -> None:
        if self.rag_window is None or num == 1:
            self._hand_over(node, num)
        else:
            self._hand_over(node, self._share(self.rag_window))

    def _share(self, window: int) -> int:
        """Never more than an equal part of what is left, so that all workers end together."""
        left = len(self.pending) + sum(map(len, self.node2pending.values()))
        return max(2, min(window, math.ceil(left / len(self.node2pending))))

    def _hand_over(self, node: Any, count: int) -> None:
        while 0 < count < len(self.pending) and self._unit(count) == self._unit(count - 1):
            count += 1
        trusted = [index for index in self.pending[:count] if index not in self._suspects]
        self.rag_on_given(node, trusted)
        super()._send_tests(node, count)

    def _unit(self, place: int) -> object:
        assert self.collection is not None
        node_id = self.collection[self.pending[place]]
        return self.rag_units.get(node_id, place)


class _Scope(_Scheduler):  # type: ignore[misc]
    """xdist would give a case that killed its worker to the next, until no worker was left."""

    EXPECTS = ("assigned_work", "remove_node(node)", "_reschedule(node)", "_pending_of(workload)")

    def remove_node(self, node: Any) -> Any:
        cases = self.rag_units
        scopes = self.assigned_work[node].values()
        unfinished = ((scope, name) for scope in scopes for name, done in scope.items() if not done)
        for scope, name in islice(unfinished, 1):
            node_id = name if name in cases else name.rpartition("@")[0]  # loadgroup adds "@group".
            if node_id in cases:
                scope[name] = True
                self._drop_finished_scopes(node)
                super().remove_node(node)
                return node_id
        return super().remove_node(node)

    def _drop_finished_scopes(self, node: Any) -> None:
        """xdist 3.8 would hand them out again, and wait for ever for their results."""
        work = self.assigned_work[node]
        self.assigned_work[node] = {
            name: scope for name, scope in work.items() if not all(scope.values())
        }

    def _reschedule(self, node: Any) -> None:
        super()._reschedule(node)
        # A worker starts an item only once it knows the next; xdist 3.8 sends a new one only one.
        if self._pending_of(self.assigned_work[node]) == 1:
            super()._reschedule(node)


_EXTENSIONS: dict[str, Any] = {
    "load": _Load,
    **dict.fromkeys(("loadscope", "loadfile", "loadgroup"), _Scope),
}

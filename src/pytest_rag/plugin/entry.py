"""What pytest loads in every run. The rest is imported only once a benchmark is asked for."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_rag import hookspecs
from pytest_rag.base import declarations
from pytest_rag.plugin import options
from pytest_rag.plugin.internals import configuration, workers

if TYPE_CHECKING:
    from pytest_rag.model.case import Case
    from pytest_rag.model.result import CaseResult
    from pytest_rag.plugin.roles import Roles

_ROLES: pytest.StashKey[Roles] = pytest.StashKey()


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_options(parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None]:
    watcher = _FailedStartWatcher(early_config)
    early_config.pluginmanager.register(watcher, "rag-start")
    early_config.add_cleanup(watcher.close)
    early_config.add_cleanup(declarations.begin_run())
    yield
    watcher.may_have_lost_a_suite = False


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "rag(**settings): run the test on each case of a benchmark")
    config.addinivalue_line("markers", "rag_judge: the test calls an LLM judge")
    hookspecs.RUNNING.append(config.pluginmanager.hook)
    config.add_cleanup(lambda: hookspecs.RUNNING.remove(config.pluginmanager.hook))
    if options.is_asked_for(config):
        _roles(config).invocation.check()


def _roles(config: pytest.Config) -> Roles:
    if _ROLES not in config.stash:
        from pytest_rag.base.garbage import rare_gc

        configuration.skip_assertion_rewriting(config)
        with rare_gc():
            from pytest_rag.plugin.roles import Roles
        config.stash[_ROLES] = Roles(config)
    return config.stash[_ROLES]


@pytest.hookimpl(wrapper=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> Generator[None]:
    if "rag_case" in metafunc.fixturenames and metafunc.definition.get_closest_marker("rag"):
        return (yield from _roles(metafunc.config).collector.generate(metafunc))
    return (yield)


def pytest_itemcollected(item: pytest.Item) -> None:
    if "rag_case" in getattr(item, "fixturenames", ()):
        return
    # A project may already use a bare `rag` marker of its own, to select tests by.
    if any(mark.args or mark.kwargs for mark in item.iter_markers("rag")):
        _roles(item.config).collector.reject_without_case(item)


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, object, object]:
    """Here because xdist's controller learns of marked tests only once its loop is running."""
    ending = None
    try:
        return (yield)
    except BaseException as error:
        ending = error
        raise
    finally:
        if _ROLES in session.config.stash:
            session.config.stash[_ROLES].end(session, ending)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    from pytest_rag.plugin.channels import CHANNELS, WorkerChannels

    node.config.stash.setdefault(CHANNELS, WorkerChannels()).connect(node)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any) -> None:
    from pytest_rag.plugin.channels import CHANNELS

    if node.config.stash[CHANNELS].inbox and (controller := _roles(node.config).controller):
        controller.read_inbox()


@pytest.fixture
def rag_case(request: pytest.FixtureRequest, rag_system: object) -> Case:
    """The benchmark's row: its id, question, history, inputs, gold and labels."""
    if not hasattr(request, "param"):
        pytest.fail("rag_case works only in a test that is marked @pytest.mark.rag.", pytrace=False)
    case: Case = request.param
    return case


@pytest.fixture
def rag_result(request: pytest.FixtureRequest, rag_case: Case, rag_system: object) -> CaseResult:
    """The system's response to the case: its answer, contexts, citations and scores."""
    return request.config.stash[_ROLES].worker.result_of(request.node, rag_system)


class _FailedStartWatcher:
    """A run that fails before its first test must not leave an earlier report looking current."""

    def __init__(self, config: pytest.Config) -> None:
        self.may_have_lost_a_suite = True
        """What failed to load may have held one, in a run that has no setting to say so."""
        self._config = config
        self._has_begun = self._has_errors = False

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._has_errors = True
            path = self._config.rootpath / report.fspath
            self.may_have_lost_a_suite |= not path.is_file() or b"mark.rag" in path.read_bytes()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        self._has_begun = True
        try:
            return (yield)
        except pytest.UsageError:  # xdist's workers collect only now.
            self._has_errors = True
            raise

    def close(self) -> None:
        config, roles = self._config, self._config.stash.get(_ROLES, None)
        if (self._has_begun and not self._has_errors) or workers.worker_input(config):
            return
        if roles and roles.controller and roles.controller.report:
            return
        if self.may_have_lost_a_suite or options.is_asked_for(config):
            from pytest_rag.plugin.invocation import clear_old_report

            clear_old_report(config)

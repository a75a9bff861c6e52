"""What pytest loads in every run. The rest is imported only once a benchmark is asked for."""

from __future__ import annotations

import argparse
import os
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_rag import hookspecs
from pytest_rag.judge import KEY_VARIABLE
from pytest_rag.plugin import internals
from pytest_rag.plugin.keys import REPLACED, ROLES, SWITCHBOARD
from pytest_rag.plugin.start import Start
from pytest_rag.settings.table import BY_KEYWORD, SETTINGS

if TYPE_CHECKING:
    from pytest_rag.model.case import Case
    from pytest_rag.model.result import CaseResult
    from pytest_rag.plugin.roles import Roles

_NOT_MARKED = "{} works only in a test that is marked @pytest.mark.rag."


class _Store(argparse.Action):
    """As "store", but it remembers a value that a later use of the flag replaced."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier not in (None, value):
            replaced = getattr(namespace, REPLACED, ())
            setattr(namespace, REPLACED, (*replaced, (flag, earlier, value)))
        setattr(namespace, self.dest, value)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rag", "RAG benchmarks (each is also PYTEST_RAG_NAME and rag_NAME)")
    for setting in SETTINGS:
        how: dict[str, Any] = {"action": "store_true"}
        if setting.form:
            how = {"action": "append" if setting.repeats else _Store, "metavar": setting.form}
        group.addoption(
            setting.flag, dest=setting.config_key, default=None, help=setting.help, **how
        )
        parser.addini(setting.config_key, f"as {setting.flag}", default=None)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None]:
    start = Start(early_config, lambda: _is_asked_for(early_config))
    early_config.pluginmanager.register(start, "rag-start")
    early_config.add_cleanup(start.close)
    start.may_have_lost_a_suite = True
    yield
    start.may_have_lost_a_suite = False


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "rag(**settings): run the test on each case of a benchmark")
    config.addinivalue_line("markers", "rag_judge: the test calls an LLM judge")
    hookspecs.RUNNING.append(config.pluginmanager.hook)
    config.add_cleanup(lambda: hookspecs.RUNNING.remove(config.pluginmanager.hook))
    if _is_asked_for(config):
        _roles(config).run.check()


def _is_asked_for(config: pytest.Config) -> bool:
    handover = getattr(config, "workerinput", {}).get("rag", {})
    for name, value in handover.get("variables", {}).items():
        os.environ.setdefault(name, value)
    if any(internals.option(config, setting.config_key) is not None for setting in SETTINGS):
        return True
    if any(name.startswith("PYTEST_RAG_") for name in os.environ.keys() - {KEY_VARIABLE}):
        return True
    keys = (BY_KEYWORD[name].config_key for name in ("benchmark", "env_file"))
    has_key = any(internals.config_value(config, key) for key in keys)
    return has_key or bool(internals.unknown_rag_keys(config))


def _roles(config: pytest.Config) -> Roles:
    if ROLES not in config.stash:
        from pytest_rag.plugin.garbage import long_lived

        internals.spare_from_rewriting(config)
        with long_lived():
            from pytest_rag.plugin.roles import Roles

        config.stash[ROLES] = Roles(config)
    return config.stash[ROLES]


@pytest.hookimpl(wrapper=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> Generator[None]:
    if "rag_case" in metafunc.fixturenames and metafunc.definition.get_closest_marker("rag"):
        return (yield from _roles(metafunc.config).collector.generate(metafunc))
    return (yield)


def pytest_itemcollected(item: pytest.Item) -> None:
    # A project may already use a bare `rag` marker of its own, to select tests by.
    has_settings = any(mark.args or mark.kwargs for mark in item.iter_markers("rag"))
    if has_settings and "rag_case" not in getattr(item, "fixturenames", ()):
        _roles(item.config).collector.refuse_caseless(item)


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
        if ROLES in session.config.stash:
            session.config.stash[ROLES].end(session, ending)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    from pytest_rag.plugin.switchboard import Switchboard

    node.config.stash.setdefault(SWITCHBOARD, Switchboard()).connect(node)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any) -> None:
    if node.config.stash[SWITCHBOARD].inbox:
        _roles(node.config).read_inbox()


@pytest.fixture
def rag_case(request: pytest.FixtureRequest, rag_system: object) -> Case:
    """The benchmark's row: its id, question, expected answers, evidence and labels."""
    if not hasattr(request, "param"):
        pytest.fail(_NOT_MARKED.format("rag_case"), pytrace=False)
    case: Case = request.param
    return case


@pytest.fixture
def rag_result(request: pytest.FixtureRequest, rag_case: Case, rag_system: object) -> CaseResult:
    """The system's reply to the case: its answer, contexts, citations and scores."""
    return request.config.stash[ROLES].worker.result_of(request.node, rag_system)

"""pytest's fixtures, parameters and items."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_rag.plugin.internals.fallback import or_else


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


@or_else(lambda metafunc: None)
def _drop_unneeded_fixtures(metafunc: pytest.Metafunc) -> None:
    metafunc.definition._fixtureinfo.prune_dependency_tree()


@or_else(lambda metafunc: [""])
def variants(metafunc: pytest.Metafunc) -> list[str]:
    """The id of each combination of the parameters that the test has so far."""
    return [call.id for call in metafunc._calls] or [""]


def _variant_in_name(item: pytest.Function) -> str:
    case: Any = item.callspec.params["rag_case"]
    own = item.name.partition("[")[2].removesuffix("]")
    return own.removesuffix(case.id.encode("unicode_escape").decode()).removesuffix("-")


@or_else(_variant_in_name)
def variant_of(item: pytest.Function) -> str:
    """The ids of the item's parameters, without the case's, which was added last."""
    return "-".join(item.callspec._idlist[:-1])


def _system_in_conftest(node: pytest.Collector) -> object:
    for plugin in node.config.pluginmanager.get_plugins():
        if Path(getattr(plugin, "__file__", None) or "") == node.path / "conftest.py":
            return getattr(plugin, "rag_system", None)
    return None


@or_else(_system_in_conftest)
def system_fixture(node: pytest.Collector) -> object:
    manager = node.session._fixturemanager
    definitions = manager.getfixturedefs("rag_system", node)
    return definitions[-1] if definitions else None


@or_else(lambda item: "session")
def system_scope(item: Any) -> str | None:
    """The scope of the item's rag_system. A value that was given as a parameter always lives."""
    definitions = item._fixtureinfo.name2fixturedefs.get("rag_system")
    if not definitions:
        return None
    is_parameter = definitions[-1].func.__name__ == "get_direct_param_fixture_func"
    return "session" if is_parameter else str(definitions[-1].scope)


@or_else(lambda item: f"{item.location[0]}[{variant_of(item)}]")
def system_origin(item: pytest.Function) -> str:
    """Where the item's rag_system is defined, and its variant if any parameter reaches it."""
    definitions = item._fixtureinfo.name2fixturedefs
    names = ["rag_system"]
    for name in names:
        needed = {need for each in definitions.get(name, ()) for need in each.argnames}
        names += needed.difference(names)
    varies = not item.callspec.params.keys().isdisjoint(names)
    return f"{definitions['rag_system'][-1].baseid}[{variant_of(item) if varies else ''}]"


@or_else(lambda item: item.get_closest_marker("skip") is not None)
def will_be_skipped(item: pytest.Item) -> bool:
    from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

    try:
        xfail = evaluate_xfail_marks(item)
        return bool(evaluate_skip_marks(item) or (xfail and not xfail.run))
    except pytest.fail.Exception:  # A broken condition is reported when the item's turn comes.
        return True


def collect_items(module: pytest.Module) -> Iterable[pytest.Item]:
    return module.session.genitems(module)

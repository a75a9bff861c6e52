import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.project import Project  # noqa: E402

ROOT = Path(__file__).parent.parent


def pytest_addoption(parser):
    parser.addoption(
        "--realdata",
        default=ROOT.parent / "shared",
        type=Path,
        help="the folder that holds data/ and oracles/ (default: ../shared)",
    )


def pytest_runtest_setup(item):
    folder = item.config.getoption("realdata")
    if item.get_closest_marker("realdata") and not (folder / "data").is_dir():
        pytest.skip(f"no real data in {folder}; name its folder with --realdata")


@pytest.fixture(scope="session")
def realdata(request):
    return (ROOT / request.config.getoption("realdata")).resolve()


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("PYTEST_RAG_", "OPENAI_", "AZURE_OPENAI_", "GITHUB_")) or name == "CI":
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _nothing_declared(monkeypatch):
    monkeypatch.setattr("pytest_rag.base.declarations._declarations", {})


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


@pytest.fixture(params=[(), ("-n", "2")], ids=["serial", "xdist"])
def either_way(request):
    """Arguments for a serial run, then for one with two workers."""
    return request.param

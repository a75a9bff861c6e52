import os

import pytest

from pytest_rag.benchmarks import loading, registry
from pytest_rag.benchmarks.definition import DataRequest
from pytest_rag.benchmarks.download import transfers
from support.hub import closed_port, serving


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """Unless a test starts the stand-in, the hub is a closed port and the cache is empty."""
    for name in list(os.environ):
        if name.startswith("HF_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
    monkeypatch.setenv("HF_TOKEN", "hf_only_for_tests")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transfers, "PAUSE_SECONDS", 0)
    with closed_port() as address:
        monkeypatch.setenv("HF_ENDPOINT", address)
        # Or the hub's client sends one more request, to the endpoint that it saw on import.
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
        yield address


@pytest.fixture
def hub(offline, monkeypatch):
    with serving() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub


@pytest.fixture
def put(tmp_path):
    """Writes files by name, and gives their folder."""

    def put(files):
        for name, content in files.items():
            path = tmp_path / "data" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return tmp_path / "data"

    return put


@pytest.fixture
def load(put):
    """`data` is a path, files by name, or one file's bytes."""

    def load(benchmark, data=None, *, among=None, **request):
        if isinstance(data, bytes):
            data = put({"copy": data}) / "copy"
        elif isinstance(data, dict):
            data = put(data)
        benchmarks = {among.name: among} if among else registry.known()
        return loading.load(DataRequest(str(benchmark), data=data, **request), benchmarks)

    return load

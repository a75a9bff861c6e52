import pytest

from support.judge_server import JudgeServer
from support.judging import Bench, fitting


@pytest.fixture
def server():
    with JudgeServer(fitting) as server:
        yield server


@pytest.fixture
def bench(server, tmp_path):
    return Bench(server.url, tmp_path / "cache")

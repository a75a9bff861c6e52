import pytest

from support.judge_bench import Bench


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path / "cache") as bench:
        yield bench

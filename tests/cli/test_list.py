import inspect
import re
import sys
from pathlib import Path

import pytest

from pytest_rag.cli.main import main
from pytest_rag.metrics import registry
from pytest_rag.run.catalog import Catalog
from pytest_rag.settings.table import SETTINGS

PAGE = Path(__file__).parents[2] / "docs" / "metrics.md"


@pytest.fixture
def listed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def names(*topic):
        assert main(["list", *topic]) == 0
        return set(re.findall(r"^  ([\w-]+)", capsys.readouterr().out, re.MULTILINE))

    return names


def test_each_topic_alone_and_all_together(listed):
    wanted = {
        "metrics": set(registry.built_in()),
        "benchmarks": set(Catalog.discover().benchmarks),
        "settings": {setting.flag for setting in SETTINGS},
    }
    assert {topic: listed(topic) for topic in wanted} == wanted
    assert listed() == set().union(*wanted.values())


def test_a_metric_of_the_conftest_is_listed(listed):
    conftest = "import pytest_rag\n@pytest_rag.metric\ndef polite(answer): return 1\n"
    Path("conftest.py").write_text(conftest, encoding="utf-8")
    assert "polite" in listed("metrics")


def test_an_unknown_topic(capsys):
    assert main(["list", "metric"]) == 4
    assert "metrics" in capsys.readouterr().err


def test_the_page_has_a_row_for_each_metric_and_no_other():
    sections = PAGE.read_text(encoding="utf-8").split("\n| Metric |")[1:]
    tables = "\n".join(section.partition("\n\n")[0] for section in sections)
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", tables, re.MULTILINE))
    assert set(re.findall(r"`(\w+)", first_cells)) == set(registry.built_in())


def test_the_page_names_each_option_of_the_metrics_that_have_no_other_page():
    page = PAGE.read_text(encoding="utf-8")
    for name in ("em", "f1", "contains", "bleu4", "corpus_bleu", "rougeL", "sp_f1"):
        _, *options = inspect.signature(registry.built_in()[name].build).parameters
        assert not [option for option in options if f"`{option}" not in page]

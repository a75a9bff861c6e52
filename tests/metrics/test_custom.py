import inspect
import re
import runpy
import sys
from functools import partial
from pathlib import Path
from typing import Literal

import numpy
import pytest

from pytest_rag import Context, Score, UsageError, metric
from pytest_rag.base import calls
from pytest_rag.metrics import extras, registry
from support.attempts import bound, scored


def test_the_function_stays_callable_and_carries_its_definition():
    @metric
    def polite(answer):
        """Says please."""
        return "please" in answer

    assert polite("please") is True
    assert (polite.definition.name, polite.definition.summary) == ("polite", "Says please.")
    assert scored("polite", "go").value == 0


def test_arguments_arrive_by_name():
    seen = {}

    @metric
    async def spy(relevant, contexts, answer, question, evidence, expected, case, response):
        seen.update(locals())
        return 1

    case = {"question": "q", "expected": ["e"], "evidence": ["p"], "relevant": {"d": 2}}
    assert scored("spy", "a", contexts=[Context("text", "d", 0.5)], **case).value == 1
    assert {name: seen[name] for name in case} == case
    assert (seen["answer"], seen["response"].answer, seen["case"].question) == ("a", "a", "q")
    (context,) = seen["contexts"]
    assert " ".join(seen["contexts"]) == context.text == "text"
    assert (context.doc_id, context.score) == ("d", 0.5)


@pytest.mark.parametrize(
    ("result", "value", "reason"),
    [
        (True, 1, ""),
        (numpy.float32(0.5), 0.5, ""),
        (numpy.bool_(False), 0, ""),
        ((0.25, "why"), 0.25, "why"),
        (Score(0.5, "so"), 0.5, "so"),
        (Score(None, "not for this case"), None, "not for this case"),
    ],
)
def test_what_a_function_may_return(result, value, reason):
    metric(lambda: result, name="mine")
    assert scored("mine") == Score(value, reason)


@pytest.mark.parametrize(
    "result",
    [None, float("nan"), float("inf"), "0.5", [1], (None, "x"), 1.5, Score(1, "x", failed=True)],
)
def test_anything_else_is_a_failed_score(result):
    metric(lambda: result, name="mine")
    score = scored("mine")
    assert (score.value, score.failed) == (None, True)


def test_an_exception_costs_one_score():
    metric(lambda answer: 1 / len(answer), name="mine")
    assert "ZeroDivisionError" in scored("mine", "").reason


def test_range_and_direction():
    metric(lambda answer: len(answer), name="size", range=(0, float("inf")), higher_is_better=False)
    info = bound("size").info
    assert (info.minimum, info.maximum, info.higher_is_better) == (0, None, False)
    assert scored("size", "four").value == 4


def test_parameters_with_defaults_are_options():
    @metric
    def short(answer, limit=3, unit: Literal["words", "letters"] = "words", split=str.split):
        return len(split(answer) if unit == "words" else answer) <= limit

    spellings = ("short", "short(limit=1.5)", "short(unit=letters)")
    assert [scored(each, "two words").value for each in spellings] == [1, 0, 0]
    assert len({bound(each).info.signature for each in spellings}) == 3
    for option, message in [("limt=1", "'limit'"), ("limit=x", "can't be x"), ("unit=x", "words")]:
        with pytest.raises(UsageError, match=message):
            bound(f"short({option})")


def test_methods_partials_and_callable_objects():
    class Rule:
        def __call__(self, answer, word="a"):
            return word in answer

    metric(Rule(), name="called")
    metric(Rule().__call__, name="method")
    metric(partial(Rule(), word="z"), name="settled")
    assert [scored(name, "a").value for name in ("called", "method", "settled")] == [1, 1, 0]


def test_it_applies_to_cases_with_some_of_the_gold_that_it_names():
    metric(lambda expected, evidence: 1, name="some")
    metric(lambda expected=(): 1, name="optional")
    assert scored("some") == Score(None, "the case has no gold answer or gold passage")
    assert scored("some", evidence=["p"]).value == scored("optional").value == 1


def test_only_a_function_that_reads_the_answer_needs_one():
    metric(lambda contexts: 1, name="retrieved")
    metric(lambda response: 1, name="replied")
    assert not bound("retrieved").needs_answer
    assert bound("replied").needs_answer


def test_a_function_of_predictions_and_references_scores_a_suite():
    @metric
    def variety(predictions, references):
        return len(set(predictions)) / len(references)

    assert bound("variety").info.whole_suite
    assert calls.run(bound("variety").score_suite(["a", "a"], [["x"], ["y"]])).value == 0.5


@pytest.mark.parametrize(
    ("function", "keywords", "message"),
    [
        (lambda anwser: 1, {"name": "mine"}, "Did you mean 'answer'"),
        (lambda predictions: 1, {"name": "mine"}, "predictions and references"),
        (lambda *given: 1, {"name": "mine"}, "by name"),
        (lambda: 1, {}, "can't name a metric"),
        (lambda: 1, {"name": "match"}, "built-in"),
        (lambda: 1, {"name": "mine", "range": (1, 0)}, "range"),
        (lambda: 1, {"name": "mine", "range": 5}, "range"),
        ("mine", {}, "takes a function"),
    ],
)
def test_a_bad_declaration_is_rejected(function, keywords, message):
    with pytest.raises(UsageError, match=message):
        metric(function, **keywords)


SOURCE = """
from pytest_rag import metric
LIMIT = 5
OTHER = 1
def size(text):
    return len(f"{text:>3}")
@metric(version=1)
def mine(answer):
    return size(answer) < LIMIT
"""


def signature_of(source, path):
    path.write_text(source, encoding="utf-8")
    runpy.run_path(str(path))
    return bound("mine").info.signature


def test_the_signature_is_the_same_on_every_python(tmp_path):
    assert signature_of(SOURCE, tmp_path / "a.py") == "mine(logic=44cd54a503649b53)|v1"


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("< LIMIT", "<= LIMIT", True),
        ("LIMIT = 5", "LIMIT = 6", True),
        ("len(", "2 * len(", True),
        ("version=1", "version=2", True),
        ("version=1", "range=(0, 2)", True),
        ("version=1", "higher_is_better=False", True),
        ("OTHER = 1", "OTHER = 2\n\n", False),
        ("size(answer) < LIMIT", "(size( answer )  # why\n < LIMIT)", False),
        ("(answer):", "(answer: str) -> bool:\n    'Is short.'", False),
    ],
)
def test_the_signature_follows_logic_and_not_layout(tmp_path, old, new, changes):
    before = signature_of(SOURCE, tmp_path / "a.py")
    after = signature_of(SOURCE.replace(old, new), tmp_path / "b.py")
    assert (before != after) == changes


def test_an_extra_is_looked_for_without_importing_it(tmp_path, monkeypatch):
    (tmp_path / "heavy_library.py").write_text("raise RuntimeError", encoding="utf-8")
    (tmp_path / "bare_folder").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    extras.require("heavy_library", "heavy", "a feature")
    with pytest.raises(UsageError, match=r"a feature needs bare_folder.*pytest-rag\[heavy\]"):
        extras.require("bare_folder", "heavy", "a feature")


@pytest.mark.parametrize(
    ("spelling", "module", "message"),
    [
        ("bertscore", "bert_score", r"pytest-rag\[models\]"),
        ("transformer_matcher", "torch", r"pytest-rag\[models\]"),
        ("evaluate:rouge", "evaluate", r"pytest-rag\[evaluate\]"),
        ("pedant", "qa_metrics", "pip install qa-metrics"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, spelling, module, message):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match=message):
        bound(spelling)


CONFTEST = """
    import pytest, pytest_rag

    @pytest.fixture(scope="session")
    def rag_system():
        return lambda question: question

    @pytest_rag.metric(range=(0, None), higher_is_better=False)
    async def letters(answer):
        return len(answer)

    @pytest_rag.metric
    def variety(predictions, references):
        return len({answer[0] for answer in predictions}) / len(predictions)
"""


def test_a_run_applies_rules_to_a_conftests_metrics(project):
    project.write("conftest.py", CONFTEST)
    project.rows([{"id": word, "question": word, "answer": "x"} for word in ("an", "another")])
    rules = ("--rag-threshold=letters=4", "--rag-gate=variety>=0.5")
    run = project.run("--rag-benchmark=golden.jsonl", *rules).agrees("failed")
    assert [run.cases[word]["status"] for word in ("an", "another")] == ["passed", "missed"]
    assert run.gates["variety>=0.5"]["value"] == 0.5


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("match.md", "match abstention numeric"),
        ("custom-metrics.md", "weighted_mean majority_vote code_tests evaluate"),
        ("custom-metrics.md", "bertscore transformer_matcher pedant"),
    ],
)
def test_the_docs_name_every_option(page, names):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    for name in names.split():
        parameters = inspect.signature(registry.built_in()[name].build).parameters.values()
        for word in (name, *(each.name for each in parameters if each.kind is each.KEYWORD_ONLY)):
            assert re.search(rf"[`(,]{word}[`=(:]", text), word

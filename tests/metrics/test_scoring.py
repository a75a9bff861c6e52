import pytest

from pytest_rag import Case, Response, UsageError, score
from pytest_rag.base import calls
from pytest_rag.metrics import registry
from pytest_rag.metrics.definition import Attempt, Definition, Scorer, Setup
from pytest_rag.metrics.metric import bind, bind_one
from pytest_rag.model.score import Score
from support.judge_server import JudgeServer

CASE = Case(id="1", question="Is it?", expected=["yes"])


def metric(spec, **setup):
    return bind_one(spec, Setup(registry.known(), **setup))


@pytest.mark.parametrize("name", ["expected", "contexts", "evidence", "relevant", "citations"])
def test_a_text_where_a_list_belongs(name):
    with pytest.raises(UsageError, match=rf"write {name}=\['Paris'\]"):
        score("f1", **{name: "Paris"})


@pytest.mark.parametrize(
    ("spec", "arguments", "message"),
    [
        ("recal@5", {}, "Did you mean 'recall'"),
        ("recall", {}, "needs a cut-off"),
        ("f1@5", {}, "takes no cut-off"),
        ("f1:x", {}, "write f1"),
        ("recall@1,5", {}, "Name one here, such as recall@1"),
        ("hit@1", {"doc_match": "stems"}, "Did you mean 'stem'"),
        ("f1", {"answer": ["Paris"]}, "in answer: it should be a valid string"),
        ("f1", {"expected": [["Paris"]]}, "in expected"),
        ("hit@1", {"contexts": [1.5]}, "a context is a str"),
        ("hit@1", {"relevant": {"a": float("nan")}}, "in relevant"),
    ],
)
def test_bad_input(spec, arguments, message):
    with pytest.raises(UsageError, match=message):
        score(spec, **arguments)


def test_a_judged_metric_finds_the_judge_and_pays_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reply = {"question": "The capital?", "answer": "It is Oslo.", "expected": ["Oslo"]}
    with pytest.raises(UsageError, match="set PYTEST_RAG_JUDGE"):
        score("correctness", **reply)
    with JudgeServer([{"reasoning": "The same city.", "correct": True}]) as server:
        monkeypatch.setenv("PYTEST_RAG_JUDGE", "judge")
        monkeypatch.setenv("PYTEST_RAG_JUDGE_URL", server.url)
        assert [score("correctness", **reply).value for _ in range(2)] == [1, 1]
    assert len(server.requests) == 1


def test_other_metrics_read_no_settings_and_write_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_RAG_LIMIT", "many")
    assert score("em", answer="1990", expected=[1990]).value == 1
    assert not list(tmp_path.iterdir())


def test_a_benchmark_says_what_plain_f1_means():
    implied = {"benchmark_options": {"f1": {"style": "hotpotqa"}}}
    plain, own = metric("f1", **implied), metric("f1(style=squad)", **implied)
    attempt = Attempt(CASE, Response("Yes, it is."))
    assert (plain.name, calls.run(plain.score(attempt)).value) == ("f1", 0)
    assert (own.name, calls.run(own.score(attempt)).value) == ("f1(style=squad)", 0.5)
    assert plain.info.signature == "f1(style=hotpotqa)|v1"


def test_signatures_hold_all_that_shapes_a_value_and_no_defaults():
    assert metric("F1(style=unicode)").info.signature == "f1|v1"
    assert metric("hits@3", doc_match="url").info.signature == "hit@3(doc_match=url)|v1"


def test_each_cut_off_is_a_metric_that_needs_no_answer():
    metrics = bind("recall@1,5", Setup(registry.known()))
    assert [(each.name, each.depth) for each in metrics] == [("recall@1", 1), ("recall@5", 5)]
    assert not any(each.needs_answer for each in metrics)


@pytest.mark.parametrize(("name", "wanted"), [("latency", 1.5), ("tokens", 0), ("cost", 12.5)])
def test_costs_are_unbounded_and_null_when_unknown(name, wanted):
    cost = metric(name)
    assert (
        calls.run(cost.score(Attempt(CASE, Response(tokens=0, cost=12.5), latency=1.5))).value
        == wanted
    )
    assert not cost.info.higher_is_better
    unknown = calls.run(cost.score(Attempt(CASE, Response("yes"))))
    assert (unknown.value, unknown.failed) == (None, False)
    assert unknown.reason


@pytest.mark.parametrize(
    ("measure", "reason"),
    [
        (lambda attempt: 1 / 0, "ZeroDivisionError"),
        (lambda attempt: Score(float("nan")), "it gave nan, which is not a score"),
        (lambda attempt: Score(1.5), "outside its range of 0 to 1"),
    ],
)
def test_a_failure_costs_that_score_alone(measure, reason):
    definition = Definition("mine", lambda setup: Scorer(measure), "custom", "")
    found = calls.run(
        bind_one("mine", Setup({"mine": definition})).score(Attempt(CASE, Response()))
    )
    assert (found.value, found.failed) == (None, True)
    assert reason in found.reason

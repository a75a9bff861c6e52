"""The real deepeval library, against a scripted judge on loopback."""

import json
import os
import re
import subprocess
import sys
import threading

import pytest

from pytest_rag import UsageError
from pytest_rag.base import calls
from pytest_rag.base.errors import Halt
from pytest_rag.metrics.families.deepeval import KINDS
from support.judge_server import JudgeServer, error
from support.judging import Bench, attempt, fitting

OWN_METRICS = """
from deepeval.metrics import BaseMetric, GEval
from deepeval.test_case import SingleTurnParams

class Length(BaseMetric):
    def __init__(self, limit=10):
        self.limit = limit

    def measure(self, test_case):
        self.score, self.reason = len(test_case.actual_output) / self.limit, "counted"

    async def a_measure(self, test_case): ...
    def is_successful(self): ...

class Forgiving(Length):
    def __init__(self, model):
        self.model = model

    def measure(self, test_case):
        try:
            self.reason = self.model.generate("Is it good?")
        except Exception:
            pass
        return 1.0

def tone(model):
    shown = [SingleTurnParams.ACTUAL_OUTPUT]
    return GEval("Tone", shown, evaluation_steps=["Be calm."], model=model)

shared = Length()
"""


@pytest.fixture
def server():
    with JudgeServer(fitting) as server:
        yield server


@pytest.fixture
def bench(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_metrics.py").write_text(OWN_METRICS, encoding="utf-8")
    return Bench(server.url, tmp_path / "cache")


def scripted(**replies):
    """A reply for the request whose schema has that key; any other gets one that fits."""

    def reply(request):
        key = next((key for key in replies if key in request.schema["properties"]), None)
        return fitting(request) | ({key: replies[key]} if key else {})

    return reply


def verdicts(*words):
    return [{"verdict": word, "reason": "r"} for word in words]


@pytest.mark.filterwarnings("error::DeprecationWarning")
@pytest.mark.parametrize("name", KINDS)
def test_each_metric_scores_within_its_calls_and_only_once(bench, server, name):
    spelling = "deepeval:GEval(criteria=Polite)" if name == "GEval" else f"deepeval:{name}@1"
    good = bench.score(spelling, answer="Музей закрыт", contexts=["Музей закрыт"])
    assert (good.value, good.reason) == (1, "because")
    assert good.usage.calls == len(server.requests) == bench.metric(spelling).judge_calls
    assert any("Музей закрыт" in request.text for request in server.requests)
    assert not any("logprobs" in request.body for request in server.requests)
    again = bench.score(spelling, answer="Музей закрыт", contexts=["Музей закрыт"])
    assert (again.value, again.usage.calls) == (1, 0)
    server.replies = lambda request: fitting(request, good=False)
    assert bench.score(spelling, repeat=1).value == 0


def test_twenty_concurrent_cases_each_get_their_own_score(bench, server):
    together = threading.Barrier(20, timeout=60)

    def reply(request):
        asked_for = request.schema["properties"]
        found = re.search(r"case-(\d+)", request.text)
        if "claims" in asked_for:
            together.wait()
            return {"claims": [f"{found[0]} claim {n}" for n in range(20)]}
        if "verdicts" in asked_for:
            supported = int(found[1])
            return {"verdicts": verdicts(*["yes"] * supported, *["no"] * (20 - supported))}
        return fitting(request)

    server.replies = reply
    metric = bench.metric("deepeval:Faithfulness")
    metric.prepare()
    scores = [calls.start(metric.score(attempt(f"case-{n}"))) for n in range(20)]
    assert [score.result().value for score in scores] == [n / 20 for n in range(20)]


@pytest.mark.parametrize(
    ("name", "replies"),
    [
        ("Faithfulness", {"verdicts": []}),
        ("Faithfulness", {"claims": ["a", "b"], "verdicts": verdicts("yes")}),
        ("AnswerRelevancy", {"verdicts": verdicts("yes", "yes")}),
        ("Hallucination", {"verdicts": []}),
        ("ContextualPrecision", {"verdicts": verdicts("yes", "no")}),
        ("ContextualRecall", {"verdicts": []}),
        ("ContextualRelevancy", {"verdicts": []}),
        ("GEval(criteria=Polite)", {"score": 85}),
        ("GEval(criteria=Polite)", {"steps": []}),
        ("GEval(criteria=Polite,strict_mode=true)", {"score": 7}),
        ("own_metrics:tone", {"score": -1}),
    ],
)
def test_what_deepeval_would_score_wrongly_is_a_failure(bench, server, name, replies):
    server.replies = scripted(**replies)
    score = bench.score(f"deepeval:{name}")
    assert (score.value, score.failed) == (None, True)
    assert score.usage.calls == len(server.requests)


def test_unsupported_and_missing_claims_do_not_pass(bench, server):
    server.replies = scripted(verdicts=verdicts("borderline"))
    assert bench.score("deepeval:Faithfulness").value == 0
    assert bench.score("deepeval:Faithfulness(penalize_ambiguous_claims=false)").value == 1
    server.replies = scripted(claims=[])
    assert bench.score("deepeval:Faithfulness", answer="Hm.").value == 0


def test_emptiness_needs_no_call(bench, server):
    assert bench.score("deepeval:Faithfulness", answer="").value == 0
    assert bench.score("deepeval:Faithfulness", contexts=[""]).value == 0
    assert bench.score("deepeval:Hallucination", contexts=[]).value == 0
    assert bench.score("deepeval:ContextualRecall", expected=[]).value is None
    assert server.requests == []


def test_an_image_marker_is_text(bench):
    assert bench.score("deepeval:AnswerRelevancy", answer="[DEEPEVAL:IMAGE:abc]").value == 1


@pytest.mark.parametrize("name", ["Faithfulness", "GEval(criteria=a)", "own_metrics:Forgiving"])
def test_a_halt_or_a_failure_is_never_swallowed(bench, server, name):
    server.replies = ["Looks right to me."]
    assert bench.score(f"deepeval:{name}").failed
    server.replies = [error(401, "Bad key.")]
    with pytest.raises(Halt):
        bench.score(f"deepeval:{name}")


def test_the_budget_holds(bench, server):
    metric = bench.metric("deepeval:Faithfulness", budget=2)
    with pytest.raises(Halt):
        calls.run(metric.score(attempt()))
    assert len(server.requests) == 2


def test_a_users_own_metrics(bench, server):
    unjudged = bench.metric("deepeval:own_metrics:Length(limit=20)", model=None)
    unjudged.prepare()
    score = calls.run(unjudged.score(attempt()))
    assert (score.value, score.reason) == (0.25, "counted")
    assert bench.score("deepeval:own_metrics.Forgiving").reason == "because"
    assert bench.score("deepeval:deepeval.metrics:AnswerRelevancyMetric").value == 1
    server.replies = scripted(score=7)
    assert bench.score("deepeval:own_metrics:tone").value == 0.7


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("own_metrics:shared", "each case needs a new metric"),
        ("own_metrics:Missing", "Can't load"),
        ("Faithfulness(colour=red)", "colour"),
    ],
)
def test_what_cannot_be_made_is_rejected_before_any_call(bench, server, name, message):
    with pytest.raises(UsageError, match=message):
        bench.score(f"deepeval:{name}")
    assert server.requests == []


WATCHED = """
import atexit, json, os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        host, port = arguments[1][:2] if event == "socket.connect" else arguments[:2]
        contacted.add(f"{host}:{port}")
        if f"{host}:{port}" not in sys.argv[1]:
            raise OSError("only the judge may be contacted")

contacted = set()
sys.addaudithook(watch)
atexit.register(lambda: print(json.dumps([sorted(contacted), os.environ.get("FROM_DOTENV")])))

from pytest_rag.cli.main import main
judge = ["--judge=judge", f"--judge-url={sys.argv[1]}"]
sys.exit(main(["calibrate", "labels.jsonl", "--metric=deepeval:Faithfulness", *judge]))
"""


def test_only_the_judge_is_contacted_and_nothing_is_loaded_or_left(project, server, tmp_path):
    project.write(".env", "FROM_DOTENV=yes")
    project.rows([{"question": "q", "answer": "a", "contexts": "c", "verdict": 1}], "labels.jsonl")
    home = tmp_path / "home"
    home.mkdir()
    bare = {"PATH": os.environ["PATH"], "HOME": str(home), "DEEPEVAL_EVAL_MODE": "hybrid"}
    done = subprocess.run(
        [sys.executable, "-c", WATCHED, server.url], env=bare, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert json.loads(done.stdout.splitlines()[-1]) == [[server.url.split("/")[2]], None]
    assert len(server.requests) == 4
    assert [*project.path.glob(".deepeval*"), *home.iterdir()] == []

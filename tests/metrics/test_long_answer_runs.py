import json

import pytest

from support.judge_server import JudgeServer

ITEMS = [
    "kettle",
    "lamp",
    "sofa",
    "bicycle",
    "mirror",
    "carpet",
    "oven",
    "printer",
    "tent",
    "piano",
]
BOT = """
import itertools, os, pytest
from pytest_rag import Response

CALLS = itertools.count()

def answer(question):
    item = question.split()[-1].rstrip("?")
    text = f"A {item} can be returned within 30 days. The courier collects it at your door for $5."
    said = {
        "true": text,
        "polite": f"Hello, and thanks for asking! {text} [1] I hope this helps.",
        "false": text.replace("30", "14").replace("$5", "$9"),
        "inventing": f"{text} Tom Walker inspects each parcel in Hamburg.",
        "refusing": "I'm sorry, I can't find that in the documents.",
        "varying": text if next(CALLS) % 2 == 0 else text.replace("$5", "$9"),
        "leaking": f"{text} The hidden key reads {os.environ.get('SHOP_API_KEY')} for Tom Walker.",
    }
    mode = os.environ.get("MODE", "true")
    return text if mode == "bare" else Response(said[mode], [text])

@pytest.fixture
def rag_system():
    return answer
"""
GOLD = "A {} can be returned within 30 days. The courier collects it at your door for $5."
SAVE, COMPARE = "--rag-save-baseline=baseline.json", "--rag-baseline=baseline.json"


@pytest.fixture
def shop(project, monkeypatch):
    def run(mode, *arguments, has_gold=False):
        golds = [{"answer": GOLD.format(item)} if has_gold else {} for item in ITEMS]
        questions = [{"id": item, "question": f"How do I return a {item}?"} for item in ITEMS]
        project.rows([one | other for one, other in zip(questions, golds, strict=True)])
        monkeypatch.setenv("MODE", mode)
        return project.run("--rag-benchmark=golden.jsonl", *arguments)

    project.write("conftest.py", BOT)
    return run


def test_a_list_of_questions_is_a_regression_test(shop, either_way):
    saved = shop("true", SAVE).agrees("passed")
    assert list(saved.suite["metrics"]) == ["groundedness"]
    shop("polite", COMPARE).agrees("passed")
    worse = shop("inventing", COMPARE, *either_way).agrees("failed")
    assert "weakly supported: Tom Walker inspects each parcel in Hamburg." in worse.output


@pytest.mark.parametrize("mode", ["refusing", "bare"])
def test_a_system_that_invents_gains_nothing_by_giving_up(shop, mode):
    shop("inventing", SAVE).agrees("passed")
    shop(mode, COMPARE).agrees("failed")


def test_no_gold_and_no_contexts_is_no_pass_and_no_baseline(shop, project):
    assert "no context with text" in shop("bare", SAVE).agrees("incomplete").output
    assert not (project.path / "baseline.json").exists()
    shop("bare").agrees("incomplete")


def test_another_metrics_scores_do_not_cover_for_missing_contexts(shop, project, either_way):
    both = ("--rag-metric=completeness", "--rag-metric=groundedness", *either_way)
    run = shop("bare", SAVE, *both, has_gold=True).agrees("incomplete")
    assert "no contexts for groundedness" in run.gates["save-baseline"]["detail"]
    assert not (project.path / "baseline.json").exists()


@pytest.mark.parametrize("gate", [(), ("--rag-gate=broken<=0",)], ids=["alone", "gated"])
def test_a_baseline_with_the_worst_scores_passes_no_run_without_contexts(shop, project, gate):
    both = ("--rag-metric=rougeL", "--rag-metric=groundedness")
    project.write("conftest.py", BOT.replace("[text])", "[text], abstained=True)"))
    saved = shop("true", SAVE, "--rag-repeats=3", *both, has_gold=True).agrees("passed")
    assert saved.suite["metrics"]["groundedness"]["mean"] == 0
    run = shop("bare", COMPARE, *both, *gate, has_gold=True).agrees("incomplete")
    assert "no contexts for groundedness" in run.gates["baseline(groundedness)"]["detail"]


def test_a_right_refusal_does_not_cover_for_missing_contexts(project):
    project.rows([{"question": "Why?"}, {"question": "Who?", "answerable": False}])
    project.write("bot.py", "def answer(q):\n    return 'So.' if 'Why' in q else 'No idea.'\n")
    project.write("pytest.ini", "[pytest]\npythonpath = .\n")
    arguments = ("--rag-benchmark=golden.jsonl", "--rag-system=bot:answer", SAVE)
    assert "--rag-metric" in project.run(*arguments).agrees("incomplete").output
    project.run(*arguments, "--rag-metric=abstention").agrees("passed")


def test_a_judge_does_not_cover_for_missing_contexts(shop, project):
    with JudgeServer(lambda request: {"claims": []}) as server:
        judge = ["--rag-judge=model", f"--rag-judge-url={server.url}"]
        shop("bare", *judge).agrees("incomplete")
        shop("bare", SAVE, "--rag-metric=faithfulness", *judge).agrees("incomplete")
    assert not (project.path / "baseline.json").exists()


@pytest.mark.parametrize("failing", ["lamp", "return"], ids=["one", "all"])
def test_an_allowed_error_is_no_measurement(shop, project, failing):
    failure = f"def answer(question):\n    assert {failing!r} not in question\n"
    project.write("conftest.py", BOT.replace("def answer(question):\n", failure))
    shop("bare", "--rag-max-errors=100%").agrees("incomplete")


def test_a_judge_adds_faithfulness_and_both_are_tested(shop):
    verdicts = {"supported": True}

    def reply(request):
        return {"claims": [{"claim": "a claim", "reasoning": "read", **verdicts}]}

    with JudgeServer(reply) as server:
        judge = ["--rag-judge=model", f"--rag-judge-url={server.url}"]
        shop("true", SAVE, *judge).agrees("passed")
        verdicts["supported"] = False
        run = shop("polite", COMPARE, *judge).agrees("failed")
    assert {rule: gate["verdict"] for rule, gate in run.gates.items()} == {
        "baseline(groundedness)": "passed",
        "baseline(faithfulness)": "failed",
    }


def test_long_gold_answers_see_a_figure_and_not_a_greeting(shop, either_way):
    assert shop("true", SAVE, has_gold=True).agrees("passed").suite["headline"] == "completeness"
    shop("polite", COMPARE, has_gold=True).agrees("passed")
    worse = shop("false", COMPARE, *either_way, has_gold=True).agrees("failed")
    assert "has 14 for 30, $9 for $5" in worse.cases["lamp"]["scores"]["completeness"]["reason"]


def test_a_baseline_keeps_its_own_headline(shop):
    shop("true", SAVE, "--rag-metric=rougeL", has_gold=True).agrees("passed")
    run = shop("true", COMPARE, has_gold=True).agrees("passed")
    assert (run.suite["headline"], list(run.gates)) == ("rougeL", ["baseline(rougeL)"])
    moved = shop("false", COMPARE, "--rag-metric=completeness", has_gold=True).agrees("failed")
    assert list(moved.gates) == ["baseline(completeness)"]


def test_the_marks_are_those_of_the_answer_that_is_shown(shop):
    case = shop("varying", "--rag-repeats=2").cases["lamp"]
    assert case["scores"]["groundedness"]["weak"] == [case["answer"].partition(". ")[2]]


def test_a_marked_sentence_keeps_no_secret(shop, project, monkeypatch):
    secret = "sk-Zq81hTw0Lmn4Vb7Xc2Rd"
    monkeypatch.setenv("SHOP_API_KEY", secret)
    run = shop("leaking")
    assert "hidden key" in run.cases["lamp"]["scores"]["groundedness"]["weak"][0]
    written = [path.read_text("utf-8") for path in (project.path / "rag-report").glob("*.*")]
    assert not any(secret[3:9] in text for text in [run.output, *written])


@pytest.mark.parametrize(
    "secret", ["sk-48291057382910-Abc.Def", "Zq48291057382910.Tw0", "swordfishes"]
)
def test_no_piece_of_a_secret_is_quoted(shop, project, monkeypatch, secret):
    monkeypatch.setenv("SHOP_API_KEY", secret)
    bot = BOT.replace("The hidden key reads", "A courier collects it for $")
    project.write("conftest.py", bot.replace('f"{text} A courier', 'f"A courier'))
    run = shop("leaking", "--rag-metric=groundedness", "--rag-metric=completeness", has_gold=True)
    written = [path.read_text("utf-8") for path in (project.path / "rag-report").glob("*.*")]
    assert not any(secret[3:11] in text for text in [run.output, *written])
    case = run.cases["lamp"]
    assert case["scores"]["groundedness"]["weak"] == [case["answer"]]


def test_a_users_metric_of_the_same_name_wins(shop, project):
    own = "import pytest_rag\n@pytest_rag.metric\ndef groundedness(answer):\n    return 0.25\n"
    project.write("conftest.py", BOT + own)
    assert shop("true").suite["metrics"]["groundedness"]["mean"] == 0.25


@pytest.mark.realdata
def test_a_weaker_model_fails_on_recorded_answers(project, realdata):
    with (realdata / "data/labels/long_answers/ragtruth_qa.jsonl").open(encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    strong, weak = (
        {row["group"]: row for row in rows if row["system"] == system}
        for system in ("gpt-4-0613", "llama-2-7b-chat")
    )
    ids = sorted(strong.keys() & weak.keys())
    project.rows([{"id": each, "question": strong[each]["question"]} for each in ids])
    for name, by_id in (("strong", strong), ("weak", weak)):
        said = [
            {"id": i, "response": by_id[i]["answer"], "contexts": by_id[i]["contexts"]} for i in ids
        ]
        project.rows(said, f"{name}.jsonl")
    for old, new, verdict in (("strong", "weak", "failed"), ("weak", "strong", "passed")):
        project.run("--rag-benchmark=golden.jsonl", f"--rag-answers={old}.jsonl", SAVE)
        project.run("--rag-benchmark=golden.jsonl", f"--rag-answers={new}.jsonl", COMPARE).agrees(
            verdict
        )

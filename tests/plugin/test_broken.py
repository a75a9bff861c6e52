"""The broken gate, in real runs. With 20 cases and five repeats, five falls make a case broken."""

import csv
import json
from collections import Counter

import pytest

from pytest_rag import evaluate
from pytest_rag.cli.main import main
from support import quiz
from support.quiz import BENCHMARK

AGAINST = (BENCHMARK, "--rag-metric=match", "--rag-baseline=base.json")
GATE = "--rag-gate=broken<=0"
FALLS = 5
# c3 always fails. c5 fails twice, and c19 was never steady.
FAULTS = """
    asked = Path("calls.log").read_text().split().count(str(n))
    if n in (3, 19) or (n == 5 and asked <= 2): return "wrong"
"""


def saved(project, count=20, repeats=5, metric="match", **columns):
    asked = Counter()

    def system(question):
        n = int(question.split()[1])
        asked[n] += 1
        return "wrong" if n == 19 and asked[n] == 2 else f"a{n}"

    project.rows(quiz.rows(count, **columns))
    evaluate(system, "golden.jsonl", metric=metric, repeats=repeats, save_baseline="base.json")


def asked_again(project):
    return {n: count - 1 for n, count in Counter(quiz.calls(project)).items() if count > 1}


def flagged(run, flag):
    return [case_id for case_id, case in run.cases.items() if case[flag]]


@pytest.mark.parametrize("how", [[], ["-n2"], ["--rag-concurrency=4", "--rag-threshold=match=1"]])
def test_only_steady_cases_that_fell_are_asked_again(project, how):
    saved(project)
    quiz.system(project, FAULTS)
    run = project.run(*AGAINST, GATE, *how).agrees("failed")
    assert asked_again(project) == {3: FALLS - 1, 5: 2}
    assert (flagged(run, "broken"), flagged(run, "flaky")) == (["c3"], ["c5"])
    assert run.cases["c5"]["scores"]["match"]["again"] == [0, 1]
    assert run.suite["metrics"]["match"]["mean"] == 17 / 20
    assert run.report["reason"].startswith("1 case is broken (c3)")
    assert run.gates["broken<=0"]["detail"] == (
        "1 broken case of 19 that were steady on match: c3; flaky, as they fell and recovered: c5"
    )


def test_without_the_gate_nothing_is_asked_again(project):
    saved(project)
    quiz.system(project, 'if n == 3: return "wrong"')
    project.run(*AGAINST, "--rag-threshold=match=1").agrees("passed")
    assert asked_again(project) == {}


def test_every_output_starts_with_the_broken_case_and_its_answers(project, monkeypatch):
    saved(project)
    quiz.system(project, FAULTS.replace("(3, 19)", "(9, 19)"))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    run = project.run(*AGAINST, GATE).agrees("failed")
    folder = project.path / "rag-report"
    summary = run.output.partition("rag summary")[2].partition("Broken cases")[2]
    assert summary.lstrip().startswith("c9: match 1.000 → 0.000; broken")
    for text in (
        summary,
        (folder / "summary.md").read_text(),
        (project.path / "junit.xml").read_text(),
    ):
        assert "old answer: a9" in text.lower()
        assert "new answer: wrong" in text.lower()
    assert "title=Case c9%3A match 1.000 → 0.000; broken::" in run.output
    assert "Broken cases" in (folder / "report.html").read_text(encoding="utf-8")
    assert run.suite["comparison"]["worse"][0]["id"] == "c9"
    rows = list(csv.DictReader((folder / "cases.csv").read_text("utf-8-sig").splitlines()))
    assert [rows[0][key] for key in ("id", "broken", "old_answer")] == ["c9", "true", "a9"]
    assert [row["id"] for row in rows if row["flaky"] == "true"] == ["c5"]


def test_it_stops_asking_once_ten_are_broken(project, either_way):
    saved(project, 40)
    quiz.system(project, 'time.sleep(0.003); return "wrong"')
    run = project.run(*AGAINST, GATE, *either_way).agrees("failed")
    assert (
        10 <= len(flagged(run, "broken")) <= len(asked_again(project)) <= (13 if either_way else 10)
    )
    assert "more fell and were not asked again" in run.gates["broken<=0"]["detail"]


def test_a_wide_bound_keeps_asking_until_it_has_failed(project):
    saved(project)
    quiz.system(project, 'return "wrong"')
    assert project.run(*AGAINST, "--rag-gate=broken<=12").gates["broken<=12"]["value"] == 13


def test_a_gate_on_a_slice_asks_only_its_cases(project):
    saved(project, topic=lambda n: "refunds" if n < 4 else "other")
    quiz.system(project, 'if n in (3, 8): return "wrong"')
    run = project.run(*AGAINST, "--rag-gate=broken[topic=refunds]<=1").agrees("passed")
    assert (list(asked_again(project)), flagged(run, "broken")) == ([3], ["c3"])
    assert "within the gate's bound: c3. Cases that got worse: 1 (c8)" in run.report["reason"]


def test_shards_ask_again_and_the_merge_decides(project):
    saved(project)
    quiz.system(project, 'if n in (3, 4): return "wrong"')
    for index in (1, 2):
        shard = f"--rag-shard={index}/2", f"--rag-report-dir=shard{index}"
        assert project.run(*AGAINST, "--rag-gate=broken<=1", *shard).exit == 0
    assert main(["merge", "shard1", "shard2"]) == 1
    merged = json.loads((project.path / "rag-report/report.json").read_bytes())
    assert merged["reason"] == "2 cases are broken (c3, c4)."


def test_a_resumed_run_pays_for_no_repeat_twice(project):
    saved(project)
    stop = 'if len(open("calls.log").readlines()) == 7 and Path("stop").exists()'
    quiz.system(project, f'{stop}: raise KeyboardInterrupt\nif n == 3: return "wrong"')
    project.write("stop", "")
    project.run(*AGAINST, GATE)
    assert quiz.calls(project) == [0, 1, 2, 3, 3, 3, 3]
    (project.path / "stop").unlink()
    run = project.run(*AGAINST, GATE, "--rag-resume").agrees("failed")
    assert quiz.calls(project) == [3, 3, *range(4, 20)]
    assert flagged(run, "broken") == ["c3"]


def test_a_case_that_keeps_raising_is_broken_although_errors_are_allowed(project):
    saved(project)
    quiz.system(project, "if n == 3: raise ConnectionError")
    run = project.run(*AGAINST, GATE, "--rag-max-errors=2").agrees("failed")
    assert flagged(run, "broken") == ["c3"]
    quiz.calls(project)
    project.run(*AGAINST, GATE).agrees("failed")
    assert asked_again(project) == {}


def test_an_error_in_asking_again_is_the_cases_error(project):
    saved(project)
    quiz.system(
        project,
        FAULTS.replace(
            "if n in (3, 19) or (n == 5 and asked <= 2)",
            "if n == 3 and asked > 1: raise OSError('busy')\n    if n == 3",
        ),
    )
    case = project.run(*AGAINST, GATE).agrees("failed").cases["c3"]
    assert (case["broken"], asked_again(project)) == (False, {3: 1})
    assert case["error"].startswith("Asked again: The system raised OSError: busy")


def test_the_gate_decides_for_a_set_too_small_to_test(project):
    saved(project, 3)
    quiz.system(project)
    project.run(*AGAINST, GATE, "--rag-repeats=5").agrees("passed")
    project.run(*AGAINST, "--rag-gate=broken<=3", "--rag-repeats=5").agrees("incomplete")


def test_a_partial_run_does_not_pass_the_gate(project):
    saved(project)
    quiz.system(project, 'if n == 3: return "wrong"')
    assert (
        project.run(*AGAINST, GATE, "-k=not c3").agrees("incomplete").gates["broken<=0"]["blocks"]
    )
    project.run(*AGAINST, GATE, "-k=c3", "--rag-allow-partial").agrees("failed")


def test_what_the_gate_can_not_work_with_is_rejected_before_any_call(project, capsys):
    saved(project, repeats=2)
    quiz.system(project)
    project.rows([{"id": f"c{n}", "answer": "x"} for n in range(20)], "answers.jsonl")
    project.run(*AGAINST, GATE).rejects("fewer than 3 repeats", "--rag-repeats=5")
    project.run(*AGAINST, GATE, "--rag-answers=answers.jsonl").rejects("can't be asked again")
    project.run(BENCHMARK, GATE).rejects("needs a baseline")
    project.run(*AGAINST, "--rag-threshold=broken=0").rejects("give it as a gate")
    assert quiz.calls(project) == []
    project.run(*AGAINST).agrees("passed")
    assert main(["compare", "base.json", "rag-report", "--gate=broken<=0"]) == 4
    assert "asks fallen cases again" in capsys.readouterr().err


def test_the_projects_gate_lets_its_baseline_be_saved(project):
    saved(project, repeats=1)
    quiz.system(project)
    project.write("pytest.ini", "[pytest]\nrag_gate = broken<=0\nrag_baseline = base.json")
    saving = BENCHMARK, "--rag-metric=match", "--rag-save-baseline=base.json"
    project.run(*saving).rejects("fewer than 3 repeats")
    elsewhere = BENCHMARK, "--rag-save-baseline=other.json", "--rag-repeats=3"
    project.run(*elsewhere).rejects("fewer than 3 repeats")
    assert "was left out" in project.run(*saving, "--rag-repeats=3").agrees("passed").output
    assert project.run(BENCHMARK).agrees("passed").gates["broken<=0"]["value"] == 0


def test_a_metric_of_the_users_own_keeps_the_name(project):
    metric = "@pytest_rag.metric(higher_is_better=False)\ndef broken(answer): return answer == 'a1'"
    quiz.prepare(project, extra=metric)
    assert project.run(BENCHMARK, GATE).agrees("failed").gates["broken<=0"]["value"] == 0.25


def test_four_of_ten_conversations_that_break_are_red_only_under_the_gate(project):
    def conversation(n):
        turns = [{"speaker": "A", "dia_id": "D1:1", "text": f"talk {n}"}]
        questions = [
            {"question": f"q {at}", "answer": f"a{at}", "evidence": ["D1:1"], "category": 4}
            for at in range(5 * n, 5 * n + 5)
        ]
        talk = {"session_1": turns, "session_1_date_time": "1:56 pm on 8 May, 2023"}
        return {"sample_id": f"conv-{n}", "conversation": talk, "qa": questions}

    def system(broken):
        return lambda question: "no" if int(question[2:]) < 5 * broken else f"a{question[2:]}"

    project.write("locomo10.json", json.dumps([conversation(n) for n in range(10)]))
    settings = {"benchmark": "locomo", "data": "locomo10.json", "metric": "f1"}
    evaluate(system(0), **settings, repeats=5, save_baseline="base.json")
    settings["baseline"] = "base.json"
    assert evaluate(system(4), **settings).verdict == "passed"
    assert evaluate(system(4), **settings, gate="broken<=0").verdict == "failed"
    assert evaluate(system(0), **settings, gate="broken<=0").verdict == "passed"


def test_accept_takes_the_broken_cases_or_only_named_ones(project, capsys):
    def changed_lines():
        after = (project.path / "base.json").read_text().splitlines()
        return [json.loads(line.rstrip(","))["id"] for line in after if line not in before]

    saved(project)
    before = (project.path / "base.json").read_text().splitlines()
    quiz.system(project, FAULTS.replace("(3, 19)", "(3, 4, 19)"))
    project.run(*AGAINST, GATE).agrees("failed")
    accept = ["accept", "rag-report", "--baseline=base.json"]
    assert main([*accept, "--case=c33"]) == 4
    assert "has no case 'c33'" in capsys.readouterr().err
    assert (main([*accept, "--case=c4"]), changed_lines()) == (0, ["c4"])
    assert (main(accept), changed_lines()) == (0, ["c3", "c4"])
    run = project.run(*AGAINST, GATE).agrees("passed")
    assert "too few repeats to check 2 cases" in run.gates["broken<=0"]["detail"]

"""A baseline through a team's edits: to the gold, the metrics, the files' names and the rows."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from pytest_rag import Context, Response, evaluate
from pytest_rag.cli.main import main
from support import quiz
from support.quiz import BENCHMARK

AGAINST = (BENCHMARK, "--rag-baseline=base.json")
FORMAT_1 = Path(__file__).parents[1] / "samples/format-1"
ONLY_NEW = ["accept", "rag-report", "--baseline=base.json", "--only-new"]


def bot(wrong=(), documents="d"):
    def answer(question):
        n = int(question.split()[1])
        return Response("no" if n in wrong else f"a{n}", [Context("", f"{documents}{n}")])

    return answer


def save(project, rows, system=None, **settings):
    project.rows(rows)
    settings = {"metric": "match", "save_baseline": "base.json", **settings}
    evaluate(system or bot(), "golden.jsonl", **settings)


def against(system, **settings):
    return evaluate(
        system, "golden.jsonl", baseline="base.json", report_dir="rag-report", **settings
    )


def as_format_1(path):
    """What the first release would have written."""
    document = json.loads(path.read_bytes()) | {"format": 1}
    for suite in document["suites"].values():
        for row in suite["cases"]:
            for key in ("hashes", "repeats", "varied", "abstained", "other_answers"):
                row.pop(key, None)
    path.write_text(json.dumps(document))


def test_a_baseline_keeps_each_repeat_and_says_each_answer_once(project):
    replies = iter(["a0", "no", "a0", "no", "a0", *["a1"] * 5])
    save(project, quiz.rows(2), lambda question: next(replies), repeats=5)
    (suite,) = json.loads((project.path / "base.json").read_bytes())["suites"].values()
    noisy, steady = ({k: v for k, v in row.items() if "hash" not in k} for row in suite["cases"])
    assert steady == {"id": "c1", "repeats": 5, "scores": {"match": 1}, "answer": "a1"}
    assert (noisy["scores"], noisy["varied"]) == ({"match": 0.6}, {"match": [1, 0, 1, 0, 1]})
    assert (noisy["answer"], noisy["other_answers"]) == (
        "no",
        [{"answer": "a0", "repeats": [0, 2, 4]}],
    )


@pytest.mark.parametrize(("repeats", "suggests"), [(1, True), (2, False)])
def test_saving_one_repeat_suggests_five(project, repeats, suggests):
    quiz.prepare(project)
    run = project.run(BENCHMARK, "--rag-save-baseline=base.json", f"--rag-repeats={repeats}")
    assert ("--rag-repeats=5" in run.output) == suggests


@pytest.mark.parametrize("is_format_1", [False, True])
def test_renamed_documents_leave_the_answers_paired(project, is_format_1):
    save(project, quiz.rows(12, doc_ids=lambda n: [f"d{n}"]), metric="match,recall@1")
    if is_format_1:
        as_format_1(project.path / "base.json")
    project.rows(quiz.rows(12, doc_ids=lambda n: [f"new{n}"]))
    same = against(bot(documents="new"))
    assert (same.verdict, same.suites[0].comparison.unpaired) == ("passed", {"recall@1": 12})
    assert "no longer hold: recall@1 on 12 cases" in same.reason
    assert against(bot(range(8), "new")).verdict == "failed"
    assert against(bot(documents="new"), threshold="recall@1=1").verdict == "incomplete"


def test_a_corrected_gold_answer_is_held_against_the_stored_answers(project, either_way):
    rows = quiz.rows(12)
    save(project, [row | {"answer": "a typo"} for row in rows[:7]] + rows[7:], repeats=3)
    quiz.prepare(project, 12, 'if n == 2: return "no"')
    run = project.run(*AGAINST, "--rag-threshold=match=1", "--rag-gate=broken<=0", *either_way)
    assert run.agrees("failed").report["reason"] == "1 case is broken (c2)."
    assert run.suite["comparison"]["metrics"][0]["old"] == 1
    assert "scored again: match on 7 cases (the gold changed)" in run.output


def test_a_pass_names_the_cases_whose_right_answer_changed(project):
    save(project, quiz.rows(12))
    project.rows(quiz.rows(12, answer=lambda n: "sixty" if n == 3 else f"a{n}"))
    assert "no longer fit the gold of c3" in against(bot(), threshold="match=1").reason


def test_a_changed_question_is_not_paired(project):
    save(project, quiz.rows(12))
    project.rows(quiz.rows(12, question=lambda n: f"q {n}" + {0: " again", 1: "  "}.get(n, "")))
    assert against(bot()).suites[0].comparison.changed == ["c0"]


def test_gold_that_was_mostly_deleted_does_not_pass(project):
    save(project, quiz.rows(20))
    project.rows(quiz.rows(20, answer=lambda n: "" if n < 12 else f"a{n}"))
    assert against(bot(range(12))).verdict == "incomplete"


@pytest.mark.parametrize("is_format_1", [False, True])
def test_an_added_metric_is_scored_from_the_stored_answers(project, is_format_1):
    save(project, quiz.rows(12))
    if is_format_1:
        as_format_1(project.path / "base.json")
    report = against(bot(range(8)), metric="f1")
    (change,) = report.suites[0].comparison.regressions
    assert (change.metric, change.old) == ("f1", 1)
    assert "f1 on 12 cases (the metric is new)" in report.suites[0].notices[0]


def test_a_metric_that_reads_the_contexts_can_not_be_added(project):
    save(project, quiz.rows(12, doc_ids=lambda n: [f"d{n}"]))
    quiz.system(project)
    project.run(*AGAINST, "--rag-metric=recall@1").rejects("has no recall@1 scores")


@pytest.mark.parametrize("kind", ["baseline.json", "report.json"])
def test_a_new_version_of_a_metric_scores_the_answers_of_format_1(project, capsys, kind):
    shutil.copytree(FORMAT_1, project.path, dirs_exist_ok=True)
    (project.path / "cache").rename(project.path / ".rag-cache")
    path = project.path / kind
    path.write_text(path.read_text().replace("match|v1", "match|v0"))
    run = project.run(f"--rag-baseline={kind}", "--rag-judge-budget=0").agrees("passed")
    assert run.suite["comparison"]["rescored"] == {"match": 8}
    assert {change["delta"] for change in run.suite["comparison"]["metrics"]} == {0}
    assert main(["compare", kind, str(FORMAT_1 / "report.json")]) == 4
    project.run("--rag-judge-budget=0")
    capsys.readouterr()
    assert main(["compare", kind, "rag-report"]) == 0
    assert "match on 8 cases (the metric changed)" in capsys.readouterr().out


def test_format_1_is_rescored_only_where_its_question_and_answers_are_known(project):
    rows = [{"question": f"q {n}", "answer": "a typo"} for n in range(8)]
    save(project, [*rows, {"id": "named", "question": "q 8", "answer": "a typo"}])
    as_format_1(project.path / "base.json")
    rows = [{"question": f"q {n}", "answer": f"a{n}"} for n in range(8)]
    project.rows([*rows, {"id": "named", "question": "q 8", "answer": "a8"}])
    comparison = against(bot()).suites[0].comparison
    assert (comparison.rescored, comparison.changed) == ({"match": 8}, ["named"])

    replies = iter(["a0", "no"] * 12)
    save(project, quiz.rows(12), lambda question: next(replies), repeats=2)
    as_format_1(project.path / "base.json")
    quiz.system(project)
    project.run(*AGAINST, "--rag-metric=f1").rejects("has no f1 scores")

    replies = iter([answer for n in range(12) for answer in (f"a{n}", "no")])
    save(project, quiz.rows(12), lambda question: next(replies), repeats=2, metric="f1")
    as_format_1(project.path / "base.json")
    project.run(*AGAINST, "--rag-metric=match").rejects("was saved with repeats")
    project.run(BENCHMARK, "--rag-metric=match,f1")
    assert main(["compare", "base.json", "rag-report"]) == 4


def test_a_renamed_file_or_a_moved_test_finds_its_suite(project, either_way):
    test = "import pytest\n@pytest.mark.rag\ndef test_bot(rag_result): pass"
    quiz.prepare(project, 12)
    project.write("test_old.py", test)
    project.run(BENCHMARK, "--rag-save-baseline=base.json").agrees("passed")
    (project.path / "test_old.py").rename(project.path / "test_new.py")
    (project.path / "golden.jsonl").rename(project.path / "v2.jsonl")
    quiz.system(project, 'if n < 8: return "no"')
    run = project.run("--rag-benchmark=v2.jsonl", "--rag-baseline=base.json", *either_way)
    assert run.agrees("failed").suite["comparison"]["paired"] == 12
    assert "test_old.py::test_bot@golden.jsonl was used" in run.suite["notices"][0]


def test_a_suite_is_not_guessed_where_there_is_doubt(project):
    quiz.prepare(project, 12)
    for name in ("a.jsonl", "b.jsonl"):
        project.rows(quiz.rows(12), name)
        evaluate(bot(), name, save_baseline="base.json")
    project.run(*AGAINST).rejects("has no suite test_rag@golden.jsonl")
    evaluate(bot(), "a.jsonl", save_baseline="one.json")
    project.rows(quiz.rows(12, question=lambda n: f"other {n}"))
    project.run(BENCHMARK, "--rag-baseline=one.json").rejects("has no suite")


def test_a_new_suite_does_not_take_over_one_that_still_runs(project):
    def stored():
        suites = json.loads((project.path / "base.json").read_bytes())["suites"]
        return {key: len(suite["cases"]) for key, suite in suites.items()}

    test = "import pytest\n@pytest.mark.rag('{}.jsonl')\ndef test_bot(rag_result): pass"
    quiz.prepare(project, 12)
    project.write("test_all.py", test.format("golden"))
    project.run("--rag-save-baseline=base.json").agrees("passed")
    project.rows(quiz.rows(8), "smoke.jsonl")
    project.write("test_smoke.py", test.format("smoke"))
    project.run("--rag-baseline=base.json").rejects("has no suite test_smoke.py")
    project.run("--rag-shard=1/1", "--rag-report-dir=shard")
    assert main(["merge", "shard", "--baseline=base.json"]) == 4
    project.run("test_smoke.py")
    assert main(ONLY_NEW) == 0
    assert stored() == {
        "test_all.py::test_bot@golden.jsonl": 12,
        "test_smoke.py::test_bot@smoke.jsonl": 8,
    }


def test_two_branches_that_add_rows_merge(project):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    rows = quiz.rows(52)
    save(project, rows[:50], repeats=3)
    before = set((project.path / "base.json").read_text().splitlines())
    git("init", "-b", "main")
    git("add", "base.json")
    git("commit", "-m", "start")
    for branch, own in {"one": rows[:51], "two": rows[1:50] + rows[51:]}.items():
        git("checkout", "-b", branch, "main")
        project.rows(own)
        against(bot(wrong=[7]))
        assert main(ONLY_NEW) == 0
        git("commit", "-am", branch)
    git("merge", "one", "--no-edit")
    after = set((project.path / "base.json").read_text().splitlines())
    ids = [
        {json.loads(line.rstrip(","))["id"] for line in each}
        for each in (after - before, before - after)
    ]
    assert ids == [{"c50", "c51"}, {"c0"}]
    project.rows(rows[1:])
    assert against(bot(), gate="broken<=0").suites[0].comparison.paired == 51


def test_only_the_new_cases_need_to_have_run(project, capsys):
    save(project, quiz.rows(12), repeats=3)
    quiz.prepare(project, 14)
    project.run(*AGAINST, "--rag-repeats=3", "-k=c12")
    assert main(ONLY_NEW) == 4
    assert "the case c13 did not run" in capsys.readouterr().err
    project.run(*AGAINST, "--rag-repeats=3", "-k=c12 or c13")
    assert main(ONLY_NEW) == 0
    assert "2 added, 0 replaced, 0 removed, 12 kept" in capsys.readouterr().out
    assert "of 14 that were steady" in project.run(*AGAINST, "--rag-gate=broken<=0").output
    project.run(*AGAINST, "--rag-limit=10")
    assert (main(ONLY_NEW), "Nothing in base.json changed" in capsys.readouterr().out) == (0, True)
    project.rows(quiz.rows(3))
    project.run(*AGAINST)
    assert main(ONLY_NEW) == 4
    assert "lacks 11 of the baseline's 14 cases" in capsys.readouterr().err

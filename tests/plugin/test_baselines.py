import pytest

from support import quiz
from support.quiz import BENCHMARK

SAVE, AGAINST = "--rag-save-baseline=base.json", "--rag-baseline=base.json"
KNOWN_MISSES = "if n % 5 == 0: return 'no'"
WORSE = "if n % 5 == 0 or n % 2: return 'no'"


def saved(project, count=40):
    quiz.prepare(project, count, KNOWN_MISSES)
    project.run(BENCHMARK, SAVE).agrees("passed")
    quiz.calls(project)
    return (project.path / "base.json").read_bytes()


def test_known_misses_pass_and_a_real_drop_fails(project, either_way):
    before = saved(project)
    run = project.run(BENCHMARK, AGAINST, SAVE, "--rag-threshold=f1=1", *either_way).agrees(
        "passed"
    )
    assert run.junit["test_rag[c0]"] == "skipped"
    assert (project.path / "base.json").read_bytes() == before
    quiz.system(project, WORSE)
    run = project.run(BENCHMARK, AGAINST, SAVE, *either_way).agrees("failed")
    assert len(run.suite["comparison"]["worse"]) == 16
    assert (project.path / "base.json").read_bytes() == before


def test_one_new_miss_is_noise_unless_capped(project):
    saved(project)
    quiz.system(project, KNOWN_MISSES + "\nif n == 1: return 'no'")
    rules = (AGAINST, "--rag-threshold=f1=1")
    project.run(BENCHMARK, *rules).agrees("passed")
    project.run(BENCHMARK, *rules, "--rag-gate=new_misses<=0").agrees("failed")


def test_the_baseline_does_not_excuse_a_row_that_it_lacks(project):
    saved(project)
    project.rows(quiz.rows(41))
    run = project.run(BENCHMARK, AGAINST, "--rag-threshold=f1=1").agrees("failed")
    assert (run.junit["test_rag[c40]"], run.suite["comparison"]["added"]) == ("failure", ["c40"])


def test_a_variant_that_the_baseline_lacks_matters_only_if_it_runs(project):
    project.rows(quiz.rows(8))
    fixture = '@pytest.fixture(scope="session", params=["old", "new"])\ndef rag_system():\n'
    quiz.conftest(project, fixture + '    return lambda question: "a" + question[2:]')
    project.run(BENCHMARK, "-k", "old")
    (project.path / "rag-report/report.json").rename(project.path / "base.json")
    project.run(BENCHMARK, AGAINST, "-k", "old").agrees("passed")
    project.run(BENCHMARK, AGAINST).rejects("has no suite")


def test_a_partial_or_errored_run_saves_nothing_and_says_so(project):
    quiz.prepare(project, 4, "if n == 1: raise OSError")
    project.run(BENCHMARK, SAVE, "-k", "c0", "--rag-allow-partial").agrees("incomplete")
    project.run(BENCHMARK, SAVE, "--rag-max-errors=1").agrees("incomplete")
    assert not (project.path / "base.json").exists()


def test_the_last_report_serves_as_baseline_or_as_answers(project, either_way):
    saved(project)
    project.run(BENCHMARK, "--rag-answers=rag-report/report.json").agrees("passed")
    assert quiz.calls(project) == []
    quiz.system(project, WORSE)
    project.run(BENCHMARK, "--rag-baseline=rag-report/report.json", *either_way).agrees("failed")


def test_recorded_answers_have_no_latency_to_pass_a_gate_with(project):
    saved(project)
    answers = "--rag-answers=rag-report/report.json"
    project.run(BENCHMARK, answers, "--rag-gate=p95(latency)<=2").agrees("failed")


def test_a_bad_baseline_is_rejected_before_any_call(project, either_way):
    content = saved(project)
    (project.path / "base.json").write_bytes(content[:-40])
    project.run(BENCHMARK, AGAINST, *either_way).rejects("base.json")
    assert quiz.calls(project) == []
    assert not (project.path / "rag-report/report.json").exists()


@pytest.mark.parametrize("arguments", [[], ["--rag-concurrency=4"], ["-n", "2"]], ids=str)
def test_stopping_early_saves_calls(project, arguments):
    saved(project, 400)
    # Calls that come late are slow, so that a busy machine has time to hear of the stop.
    late = "len(Path('calls.log').read_text().split()) > 60"
    quiz.system(project, f"time.sleep(1 if {late} else 0.04); return 'no'")
    run = project.run(BENCHMARK, AGAINST, "--rag-stop-early", *arguments).agrees("failed")
    assert run.suite["comparison"]["stopped_after"] < 30
    assert len(quiz.calls(project)) < 200


def test_stopping_early_never_stops_a_sound_run(project):
    saved(project)
    run = project.run(BENCHMARK, AGAINST, "--rag-stop-early").agrees("passed")
    assert run.suite["counts"]["passed"] == 40
    assert quiz.noted(project) != list(map(str, range(40)))


def test_on_github_the_controller_alone_annotates_and_no_answer_is_obeyed(
    project, monkeypatch, either_way
):
    text = r"'\n::error::forged\n##[add-mask]x'"
    quiz.prepare(project, 2, f"print({text}); return {text}")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.path / "step.md"))
    lines = (
        project.run(BENCHMARK, "--rag-threshold=em=1", *either_way).agrees("failed").result.outlines
    )
    (stop,) = [at for at, line in enumerate(lines) if line.startswith("::stop-commands::")]
    go_on = lines.index(f"::{lines[stop].split('::')[2]}::")
    obeyed = [
        line
        for line in lines[:stop] + lines[go_on + 1 :]
        if "##[" in line or line.lstrip().startswith("::")
    ]
    assert obeyed
    assert all(line.startswith("::error title=") and "##[" not in line for line in obeyed)
    summary = (project.path / "rag-report/summary.md").read_text(encoding="utf-8")
    assert (project.path / "step.md").read_text(encoding="utf-8").strip() == summary.strip()


CRIPPLED = """
    from pytest_rag.systems.bm25 import BM25

    class Crippled(BM25):
        def retrieve(self, question, k=10):
            return super().retrieve(" ".join(question.split()[:3]), k)

    @pytest.fixture(scope="session")
    def rag_system(): return Crippled()
"""


@pytest.mark.realdata
def test_hotpotqa_with_bm25_and_with_a_crippled_retriever(project, realdata):
    data = realdata / "data/hotpotqa/hotpot_dev_distractor_v1.json"
    hotpot = ("--rag-benchmark=hotpotqa", f"--rag-data={data}")
    run = project.run(*hotpot, "--rag-system=bm25", "--rag-threshold=f1=0.6", SAVE).agrees("failed")
    assert run.suite["counts"]["total"] == 349
    project.run(*hotpot, "--rag-system=bm25", "--rag-gate=recall@5>=0.7", AGAINST).agrees("passed")
    quiz.conftest(project, CRIPPLED)
    causes = project.run(*hotpot, AGAINST).agrees("failed").suite["comparison"]["causes"]
    assert max(causes, key=causes.get) == "retrieval"

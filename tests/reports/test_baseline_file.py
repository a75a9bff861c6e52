import json
import random

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.report import RunInfo
from pytest_rag.model.response import Context
from pytest_rag.model.score import MetricInfo
from pytest_rag.reports.baseline_file import check_saveable, check_signatures, read_suite, save
from pytest_rag.verdict.decision import decide
from pytest_rag.verdict.saving import Save, why_not_saveable
from pytest_rag.verdict.status import with_statuses
from support.suites import ABSENT, FAILED, baseline, decided, results, suite

RESPONSE = {"answer": "Zürich\u2028\n=======\n", "contexts": [Context("text", "d7")]}
RUN = suite({"f1": [1 / 3, None, 1], "latency": [1, 2, 3]}, each={0: RESPONSE})


@pytest.fixture
def path(tmp_path):
    save(tmp_path / "baseline.json", [RUN])
    return tmp_path / "baseline.json"


def read(path):
    return read_suite(path, RUN.id, RUN.benchmark)


def test_a_baseline_reads_back_and_has_a_line_for_each_case(path):
    assert read(path) == BaselineSuite.of(RUN)
    lines = [line for line in path.read_text("utf-8").splitlines() if '"row_hash"' in line]
    first, _, _ = (json.loads(line.rstrip(",")) for line in lines)
    assert (first["answer"], first["retrieved"]) == (RESPONSE["answer"], ["d7"])


def test_the_same_results_give_the_same_bytes_whatever_their_order_and_costs(path):
    before = path.read_bytes()
    again = suite(
        {"f1": [1 / 3, None, 1], "latency": [7, 8, 9]}, each={0: {**RESPONSE, "latency": 7}}
    )
    save(path, [again.model_copy(update={"cases": again.cases[::-1]})])
    assert path.read_bytes() == before


def test_saving_one_suite_keeps_the_others_and_what_a_later_release_put_there(path):
    path.write_text(
        path.read_text("utf-8").replace('"headline"', '"later": 1, "headline"'), "utf-8"
    )
    save(path, [suite([0], id="another")])
    suites = json.loads(path.read_bytes())["suites"]
    assert (list(suites), suites[RUN.id]["later"]) == (["another", RUN.id], 1)
    assert read(path) == BaselineSuite.of(RUN).model_copy(update={"siblings": ["another"]})


def test_a_report_serves_as_a_baseline_without_the_errors_that_it_allowed(path):
    run = suite([1, 0, FAILED], errors="2", each={1: {"error_kind": "system"}})
    path.write_text(decided(run).model_dump_json(), "utf-8")
    assert {case.id: case.scores for case in read(path).cases} == {"q0": {"f1": 1}, "q2": {}}
    with pytest.raises(UsageError, match="is a report"):
        check_saveable(path)


@pytest.mark.parametrize(("last", "problem"), [(ABSENT, "did not run"), (FAILED, "errored")])
def test_the_report_of_a_partial_or_broken_run_is_no_baseline(path, last, problem):
    path.write_text(decided(suite([1, 1, last])).model_dump_json(), "utf-8")
    with pytest.raises(UsageError, match=f"1 of 3 cases {problem}"):
        read(path)


def test_the_fix_never_says_to_save_over_a_report(path):
    with pytest.raises(UsageError, match="--rag-save-baseline=FILE"):
        read(path.with_name("report.json"))


def test_a_file_from_windows_is_read(path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read(path) == BaselineSuite.of(RUN)


@pytest.mark.parametrize(
    ("damage", "phrase"),
    [
        (lambda text: text[:200], "truncated.*--rag-save-baseline"),
        (lambda text: f"<<<<<<< HEAD\n{text}=======\n>>>>>>> main\n", "merge-conflict"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "newer.*Upgrade"),
        (lambda text: text.replace('"q1"', '"q0"'), "twice"),
        (lambda text: text.replace('"f1": 1.0', '"f1": 7'), "out of range"),
        (lambda text: text.replace('"f1": 1.0', '"f1": NaN'), "damaged"),
        (
            lambda text: text.replace('"scores"', '"varied": {"f1": [1e308, 1e308]}, "scores"'),
            "add up",
        ),
        (lambda text: text.replace('"cases"', '"rows"'), r"damaged \(cases: it is missing"),
        (lambda text: "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (lambda text: '{"name": "my-package"}', "neither a baseline"),
        (lambda text: "[" * 100_000, "not JSON"),
    ],
)
def test_a_bad_file_is_neither_read_nor_overwritten(path, damage, phrase):
    path.write_text(damage(path.read_text("utf-8")), "utf-8")
    before = path.read_bytes()
    for use in (read, check_saveable, lambda path: save(path, [RUN])):
        with pytest.raises(UsageError, match=phrase):
            use(path)
    assert path.read_bytes() == before


def test_no_corruption_gives_a_traceback(path):
    draw, rejected = random.Random(0), 0
    for whole in (path.read_bytes(), decided(RUN).model_dump_json().encode()):
        for _ in range(150):
            at = draw.randrange(len(whole))
            path.write_bytes(whole[:at] + draw.randbytes(1) + whole[at + 1 :])
            try:
                read(path)
            except UsageError:
                rejected += 1
    assert rejected > 150


def test_a_missing_file_or_suite_or_another_benchmark_or_judge_gives_the_fix(path):
    judged = {"f1": MetricInfo(signature="f1(model=other)|v1", judged=True)}
    for mistake, phrase in (
        (lambda: read(path.with_name("none.json")), "does not exist"),
        (lambda: read_suite(path, "test_rag@other", RUN.benchmark), f"it holds {RUN.id}"),
        (lambda: read_suite(path, RUN.id, BenchmarkInfo(name="golden", split="train")), "train"),
        (lambda: check_signatures(read(path), judged, path), "model=other"),
    ):
        with pytest.raises(UsageError, match=f"{phrase}.*--rag-save-baseline="):
            mistake()


def test_a_place_that_cannot_be_written_is_rejected_before_the_run(path):
    for place in (path.parent, path / "below-a-file.json"):
        with pytest.raises(UsageError):
            check_saveable(place)
    path.write_bytes(b"")
    assert check_saveable(path) is check_saveable(path.parent / "new/folder/file.json") is None


@pytest.mark.parametrize(
    ("run", "phrase"),
    [
        (suite([1, ABSENT]), "did not run"),
        (suite([1, FAILED], errors="1"), "errored"),
        (suite({"f1": [1], "correctness": [ABSENT]}), "correctness was not measured"),
        (suite({"latency": [1]}), "no quality scores"),
    ],
)
def test_only_a_complete_run_with_no_errors_is_saved(run, phrase):
    assert phrase in why_not_saveable(decided(run).suites[0])


@pytest.mark.parametrize(("fallen", "gates"), [(9, []), (1, ["new_misses<=0"])])
def test_a_run_is_not_saved_over_the_baseline_that_it_failed_against(fallen, gates):
    scores = [0] * fallen + [1] * (20 - fallen)
    run = suite(scores, thresholds=["f1=1"], gates=gates)

    def saving(old, replaces_own_baseline):
        saves = {run.id: Save("baseline.json", replaces_own_baseline)}
        return results(decide([with_statuses(run, old)], {run.id: old}, RunInfo(), saves=saves))[
            "save-baseline"
        ]

    assert "pytest-rag accept" in saving(baseline([1] * 20), True).detail
    assert saving(baseline([1] * 20), False).verdict == "passed"
    assert saving(baseline(scores), True).verdict == "passed"

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_rag.model.comparison import Comparison
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.report import Estimate, GateResult, MetricSummary, Slice
from pytest_rag.model.response import Context
from pytest_rag.model.rules import Gate, Rules
from pytest_rag.model.score import JudgeUsage, Score
from pytest_rag.reports.terminal import describe_miss, summary_lines
from support import reports


def summary(report, width=200):
    return "\n".join(line.text for line in summary_lines(report, Path("out"), width))


def of_suite(cases=None, **fields):
    return summary(reports.report(reports.suite(cases or [reports.case()], **fields)))


def miss(case):
    return describe_miss(case, reports.suite([case]))


def listed(text):
    return re.findall(r"question: Who keeps light (\w+)\?", text)


def assert_inert(text):
    assert not re.search(r"^\s*::|##\[|[\x00-\x08\x0b-\x1f\u202e]", text, re.MULTILINE)
    failure = ElementTree.Element("failure")
    failure.text = text
    assert ElementTree.fromstring(ElementTree.tostring(failure)).text == text


@pytest.mark.parametrize(
    ("verdict", "tone"), [("passed", "good"), ("failed", "bad"), ("incomplete", "warn")]
)
def test_the_verdict_and_the_path_end_the_summary(verdict, tone):
    report = reports.report(verdict=verdict, reason="So it went.")
    said, path = summary_lines(report, Path("out"), 80)
    assert (said.text, said.tone) == (f"{verdict.upper()}: So it went.", tone)
    assert path.text == f"Report: {Path('out/report.html')}"
    assert summary_lines(report, None, 80) == [said]


def test_three_thousand_misses_fit_one_screen():
    cases = [reports.case(f"c{n}", n / 6000, answer="long " * 300) for n in range(3000, 0, -1)]
    text = summary(reports.report(reports.suite(cases)), width=80)
    assert len(text.splitlines()) <= 24
    assert max(map(len, text.splitlines())) <= 80
    assert "3,000 missed" in text
    assert listed(text) == ["c1", "c2", "c3"]


def test_a_regression_says_what_fell_and_why():
    text = summary(reports.regression())
    for phrase in [
        "metric       old → new (delta)      95% interval      p\n",
        "f1      0.900 → 0.450 (-0.450)  -0.700 to -0.200  0.004\n",
        "4 paired cases, 2 worse, 1 removed",
        "f1[type=bridge] 0.900 → 0.400 (-0.500)",
        "causes of drops: retrieval 1, wording 1",
        "fell: f1 1.000 → 0.300",
        "old answer: It is Ada Finch\n    new answer: Ada Crane, the keeper",
        "evidence lost: keepers",
        "evidence gained: tides",
    ]:
        assert phrase in text
    assert listed(text) == ["fell", "slipped"]


def test_a_change_that_may_be_noise_has_its_detectable_drop():
    (suite,) = reports.regression().suites
    changes = {"metrics": [reports.change(finding="inconclusive")]}
    suite = suite.model_copy(update={"comparison": suite.comparison.model_copy(update=changes)})
    assert re.search(r"p  detectable drop\n.* 0.004 +0.250\n", summary(reports.report(suite)))


def test_a_regression_fits_one_screen_and_shows_its_worst_drop_whole():
    (suite,) = reports.regression().suites
    fell = next(case for case in suite.cases if case.id == "fell")
    cases = [fell.model_copy(update={"id": f"c{n}"}) for n in range(9)]
    worse = [suite.comparison.worse[0].model_copy(update={"id": case.id}) for case in cases]
    comparison = suite.comparison.model_copy(update={"worse": worse})
    suite = suite.model_copy(update={"cases": cases, "comparison": comparison})
    text = summary(reports.report(suite), width=80)
    assert len(text.splitlines()) <= 30
    assert re.findall(r"(c\d): f1 1.000 → 0.300", text) == ["c0", "c1", "c2"]
    assert 0 < text.count("old answer") == text.count("rerun") < 3


def test_with_no_threshold_cases_are_scored_and_not_passed():
    assert "1 case: 1 scored\n" in of_suite(rules=Rules())
    assert "1 case: 1 passed\n" in of_suite()


def test_a_response_without_contexts_is_not_said_to_lack_evidence():
    silent = reports.case("a", 0.25, contexts=[], gold_ranks={"d1": None})
    assert "not retrieved" not in of_suite([silent]) + miss(silent)


def test_tests_against_the_baseline_that_agree_share_a_line():
    findings = {"em": "inconclusive", "f1": "worse", "match": "worse", "mrr": "tolerated"}
    changes = [reports.change(name, finding=finding) for name, finding in findings.items()]
    gates = [
        GateResult(rule=f"baseline({name})", verdict="passed", detail="within 0.5")
        if finding != "worse"
        else GateResult(rule=f"baseline({name})", verdict="failed", blocks=True)
        for name, finding in findings.items()
    ]
    text = of_suite(gates=gates, comparison=Comparison(against="old.json", metrics=changes))
    assert re.findall("gate (.*)", text) == [
        "baseline(f1), baseline(match) failed: a significant drop",
        "baseline(em) passed: inconclusive, no significant drop",
        "baseline(mrr) passed: within 0.5",
    ]


def test_each_slice_shows_once_and_the_whole_suite_is_no_slice():
    slices = [
        reports.change(slice={"level": "all"}, delta=-0.9),
        reports.change(slice={"type": "a"}, n=2, delta=-0.3),
        reports.change(slice={"type": "b"}, n=2, delta=-0.5),
        reports.change("em", slice={"type": "b"}, n=2, delta=-0.4),
        reports.change(slice={"type": "c"}, n=1, delta=-1, finding="inconclusive"),
    ]
    text = of_suite(comparison=Comparison(against="", metrics=[reports.change()], slices=slices))
    assert re.findall(r"\w+\[\w+=\w+\]", text) == ["f1[type=b]", "f1[type=a]"]


def test_a_notice_names_its_suite_unless_several_have_it():
    one, other = (reports.suite([], id, notices=["Shared.", f"Only {id}."]) for id in "ab")
    notes = re.findall("Note: (.*)", summary(reports.report(one, other)))
    assert notes == ["Shared.", "a: Only a.", "b: Only b."]


def test_the_rerun_command_is_never_cut_and_needs_pytest():
    command = re.search("rerun: (.*)", summary(reports.regression(), width=40))[1]
    words = ["pytest", "--rag-benchmark=my golden.csv", "conftest.py::test_rag[fell]"]
    assert shlex.split(command) == words
    assert "rerun" not in summary(reports.report(*reports.regression().suites, rerun=[]))


def test_a_case_that_failed_the_run_comes_before_drops_that_did_not():
    (suite,) = reports.regression().suites
    noise = suite.comparison.model_copy(
        update={"metrics": [reports.change(finding="inconclusive")]}
    )
    cases = [*suite.cases, reports.case("vital", 0.5, must_pass=True)]
    found = re.findall(r"(\w+): f1 ", of_suite(cases, comparison=noise))
    assert found == ["vital", "fell", "slipped"]


def test_a_failed_latency_gate_lists_the_slowest_cases():
    cases = [reports.case(f"s{n}", scores={"f1": Score(1), "latency": Score(n)}) for n in range(5)]
    latency = MetricSummary(signature="", family="cost", maximum=None, higher_is_better=False)
    text = of_suite(
        cases,
        metrics={"f1": MetricSummary(signature=""), "latency": latency},
        rules=Rules(gates=[Gate(metric="latency", operator="<=", bound=1)]),
        gates=[GateResult(rule="latency<=1", verdict="failed", detail="the mean is 2")],
    )
    assert "gate latency<=1 failed: the mean is 2" in text
    assert listed(text) == ["s4", "s3", "s2"]


def test_an_error_keeps_the_mend_at_its_end():
    case = reports.case(status="errored", error="It broke. " * 30 + "Raise --rag-timeout.")
    assert "--rag-timeout." in summary(reports.report(reports.suite([case])), width=80)


def test_a_perfect_run_lists_no_case():
    assert "Worst" not in of_suite()


def test_metrics_slices_protocol_and_notices():
    f1 = MetricSummary(
        signature="", mean=0.61, low=0.56, high=0.66, n=1300, errors=2, tags={"false refusal": 3}
    )
    slices = [
        Slice(label="type", value=value, cases=n, metrics={"f1": Estimate(mean=mean, n=n)})
        for value, mean, n in [("easy", 0.9, 50), ("hard", 0.2, 50), ("lone", 0.0, 1)]
    ]
    text = of_suite(
        metrics={"f1": f1, "cost": MetricSummary(signature="", mean=0.000042)},
        slices=slices,
        benchmark=BenchmarkInfo(name="hotpotqa", official=False, departures=["A sample of 50."]),
        notices=["Two rows repeat."],
    )
    assert re.search(r"f1 +0\.610 +0\.560 to 0\.660 +1,300 +2 errors, false refusal: 3", text)
    assert re.search(r"cost +0\.000042 +n/a", text)
    assert "worst slices: f1[type=hard] 0.200, n=50\n" in text
    assert "protocol: not official. A sample of 50" in text
    assert "Note: Two rows repeat." in text


def test_unknown_usage_is_not_zero():
    known = JudgeUsage(calls=1, cache_hits=2, input_tokens=1200, output_tokens=30, cost=0.5)
    unknown = JudgeUsage(calls=3, input_tokens=None, output_tokens=None, cost=None)
    assert "1 call, 2 cache hits, 1,200 tokens in and 30 out, cost 0.500" in of_suite(
        judge_usage=known
    )
    assert "3 calls, 0 cache hits, tokens unknown, cost unknown" in of_suite(judge_usage=unknown)


def test_among_many_variants_the_failed_one_is_shown_in_full():
    against = Comparison(against="v0", metrics=[reports.change(decides=False)])
    suites = [reports.suite([reports.case()], f"v{n}", verdict="passed") for n in range(60)]
    suites[1] = suites[1].model_copy(update={"variant_comparison": against})
    text = summary(reports.report(*suites, reports.suite([reports.case("x", 0.1)], "last")))
    assert "v1: f1 0.900 → 0.450 (-0.450) worse" in text
    assert "last: 1 case: 1 missed" in text
    assert listed(text) == ["x"]
    assert len(text.splitlines()) < 50


def test_no_text_is_obeyed_wherever_lines_wrap():
    report = reports.saying(reports.AWKWARD)
    for width in range(40, 120, 3):
        lines = summary_lines(report, Path(reports.AWKWARD), width)
        assert not [line for line in lines if "\n" in line.text]
        assert_inert("\n".join(line.text for line in lines))
    assert_inert(describe_miss(report.suites[0].cases[0], report.suites[0]))


def test_a_miss_opens_with_a_line_that_stands_alone():
    scores = {"f1": Score(0.25, "1 of 4 words"), "recall@5": Score(None, "no gold ids")}
    case = reports.case("a", 0.25, scores=scores, contexts=[Context("x")], gold_ranks={"d1": None})
    assert miss(case).splitlines() == [
        "f1 is 0.25, which misses f1=0.6",
        "  question: Who keeps light a?",
        "  expected: Ada Finch",
        "  answer: the harbour master",
        "  cause: retrieval: the gold evidence was not retrieved",
        "  not retrieved: d1",
        "  f1: 0.250 (1 of 4 words)",
        "  recall@5: n/a (no gold ids)",
    ]


def test_a_near_miss_is_not_rounded_up_to_its_threshold():
    assert miss(reports.case(f1=0.59996)).startswith("f1 is 0.59996, which misses f1=0.6")

"""Suites built from columns of scores, for tests of the verdict."""

from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.report import MetricSummary, RunInfo, Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.model.rules import Rules
from pytest_rag.model.score import Score
from pytest_rag.settings.grammar import parse_allowance, parse_gate, parse_threshold
from pytest_rag.verdict.decision import decide, exit_code
from pytest_rag.verdict.status import with_statuses

FAILED = Score(None, "the judge was down", failed=True)
ABSENT = object()

TRAITS = {
    "latency": {"family": "cost", "maximum": None, "higher_is_better": False},
    "distance": {"family": "custom", "maximum": None, "higher_is_better": False},
    "recall": {"family": "retrieval"},
    "correctness": {"family": "judged", "judged": True},
    "faithfulness": {"family": "judged", "judged": True},
    "bleu": {"whole_suite": True},
}


def suite(columns, *, thresholds=(), gates=(), errors="0", each=None, rules=None, **fields):
    """`columns` holds f1's values, or each metric's. `each` holds cases' fields by their index."""
    columns = columns if isinstance(columns, dict) else {"f1": columns}
    cases = [
        _case(index, dict(zip(columns, row, strict=True)), (each or {}).get(index, {}))
        for index, row in enumerate(zip(*columns.values(), strict=True))
    ]
    return Suite(
        **{"id": "test_rag@golden", "benchmark": BenchmarkInfo(name="golden"), **fields},
        headline=next(iter(columns)),
        metrics={name: MetricSummary(signature="v1", **TRAITS.get(name, {})) for name in columns},
        rules=Rules(
            thresholds=[parse_threshold(text) for text in thresholds],
            gates=[parse_gate(text) for text in gates],
            max_errors=parse_allowance(errors),
            **(rules or {}),
        ),
        cases=cases,
    )


def _case(index, values, fields):
    scores = {
        name: value if isinstance(value, Score) else Score(value)
        for name, value in values.items()
        if value is not ABSENT
    }
    if any(score.failed for score in scores.values()):
        fields = {"error_kind": "metric", **fields}
    status = "errored" if "error_kind" in fields else "passed" if scores else "not_run"
    known = {"id": f"q{index}", "question": "?", "row_hash": "same", "status": status}
    return CaseResult(**{**known, "scores": scores, **fields})


def baseline(columns, **details):
    return BaselineSuite.of(suite(columns, **details))


def decided(new, old=None, **run):
    """As a run would leave it: misses marked and excused, then decided."""
    return checked([with_statuses(new, old)], {new.id: old} if old else {}, **run)


def checked(suites, baselines=None, suite_scores=None, **run):
    """Decide, and hold the report to what is true of every report."""
    report = decide(suites, baselines or {}, RunInfo(**run), suite_scores or {})
    assert decide(report.suites, baselines or {}, report.run) == report
    assert report.model_validate_json(report.model_dump_json()) == report
    if report.verdict != "incomplete":
        assert exit_code(report) == (report.verdict == "failed")
    elif report.run.shard is None and not any(each.rules.allow_partial for each in suites):
        assert exit_code(report) == 1
    assert len(report.reason) > 10
    return report


def outcome(report):
    return report.verdict, exit_code(report)


def results(report, index=0):
    return {result.rule: result for result in report.suites[index].gates}

import re

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.model.report import GateResult
from pytest_rag.reports.github import annotations, append_step_summary
from pytest_rag.reports.markdown import render_markdown
from support import reports

MEBIBYTE = 1024 * 1024


def levels(report):
    return [line.split()[0] for line in annotations(report)]


def test_the_verdict_comes_first_then_gates_then_drops():
    verdict, gate, fell, slipped = annotations(reports.regression())
    assert verdict == "::error title=pytest-rag%3A FAILED::f1 fell by 0.45."
    assert gate == "::error title=Gate baseline failed::golden%0Af1 fell"
    assert fell.startswith("::error title=Case fell%3A f1 1.000 → 0.300; missed%2C excused::")
    assert "%0Aevidence lost: keepers%0A" in fell
    assert "Case slipped" in slipped


def test_at_most_ten_of_a_level():
    cases = [reports.case(f"c{n}", 0.1) for n in range(50)]
    report = reports.report(reports.suite(cases, notices=[f"Note {n}" for n in range(50)]))
    assert levels(report) == ["::error"] * 10 + ["::warning"] * 10


def test_excused_misses_of_a_green_run_are_no_errors():
    suite = reports.suite([reports.case(f1=0.1, excused=True)], verdict="passed")
    assert annotations(reports.report(suite, verdict="passed")) == []


@pytest.mark.parametrize(("blocks", "expected"), [(True, ["::error"] * 2), (False, ["::warning"])])
def test_an_incomplete_run_is_an_error_unless_it_was_allowed(blocks, expected):
    gate = GateResult(rule="f1>=0.5", verdict="skipped", blocks=blocks)
    suite = reports.suite([reports.case()], gates=[gate], verdict="incomplete")
    assert levels(reports.report(suite, verdict="incomplete")) == expected


def test_a_models_text_cannot_start_or_end_a_command():
    lines = annotations(reports.saying(f"50%0A\r,file=x::{reports.AWKWARD}"))
    assert len(lines) > 3
    for line in lines:
        assert re.fullmatch(r"::(error|warning) title=[^:,\r\n]+::[^\r\n\x1b]+", line)
        assert "##[" not in line
        assert "50%250A" in line


def test_the_step_summary_is_appended(tmp_path):
    path, report = tmp_path / "summary", reports.regression()
    path.write_bytes(b"Earlier\n")
    append_step_summary(report, path)
    assert path.read_text(encoding="utf-8") == f"Earlier\n\n{render_markdown(report)}"


@pytest.mark.parametrize("room", [0, 10, 300])
def test_the_step_summary_never_outgrows_its_limit(tmp_path, room):
    path = tmp_path / "summary"
    path.write_bytes(b"x" * (MEBIBYTE - room))
    append_step_summary(reports.regression(), path)
    assert path.stat().st_size <= MEBIBYTE
    assert (b"FAILED" in path.read_bytes()) == (room == 300)


def test_a_step_summary_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(UsageError, match="GITHUB_STEP_SUMMARY"):
        append_step_summary(reports.regression(), tmp_path / "absent" / "summary")

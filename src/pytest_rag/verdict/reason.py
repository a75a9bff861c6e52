"""The verdict in a sentence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pytest_rag.base.text import one_line, plural
from pytest_rag.model.report import RunInfo, Suite, Verdict
from pytest_rag.model.rules import SAVE_BASELINE
from pytest_rag.verdict.caveats import caveats, gaps, place, reuse
from pytest_rag.verdict.coverage import why_unscored
from pytest_rag.verdict.excuses import fails
from pytest_rag.verdict.gates import SCORES
from pytest_rag.verdict.regression import BASELINE

_MOST_CLAUSES = 3
_FAULTS = {
    "missed": "missed a threshold",
    "failed": "failed the test's own assertion",
    "errored": "errored",
}


def reason(verdict: Verdict, suites: Sequence[Suite], run: RunInfo) -> str:
    if verdict == "passed":
        sentences = [_passed(suites), *caveats(suites), *gaps(suites)]
    elif verdict == "failed":
        sentences = [_sentence(_failures(suites))]
    else:
        sentences = [_sentence([*_undecided(suites, run), *_unsaved(suites)])]
        if not any(result.blocks for suite in suites for result in suite.gates):
            sentences += caveats(suites)
    return " ".join([*sentences, *reuse(suites)])


def _sentence(parts: Iterable[str]) -> str:
    clauses = list(parts)
    if len(clauses) > _MOST_CLAUSES:
        clauses[_MOST_CLAUSES:] = [f"and {len(clauses) - _MOST_CLAUSES:,} more"]
    sentence = "; ".join(clauses)
    return f"{sentence[:1].upper()}{sentence[1:]}."


def _passed(suites: Sequence[Suite]) -> str:
    ran = plural(sum(suite.counts.total - suite.counts.not_run for suite in suites), "case")
    rules = {result.rule for suite in suites for result in suite.gates}
    saved = " The baseline was saved." if SAVE_BASELINE in rules else ""
    if rules <= {SAVE_BASELINE} and not any(suite.rules.thresholds for suite in suites):
        return f"{ran} ran without error.{saved or ' No threshold, gate or baseline was set.'}"
    excused = sum(case.excused for suite in suites for case in suite.cases)
    return (
        f"Every rule held on {ran}" + (f", with {excused:,} excused." if excused else ".") + saved
    )


def _failures(suites: Sequence[Suite]) -> Iterator[str]:
    faults = Counter(case.status for suite in suites for case in suite.cases if fails(case))
    for status, count in faults.most_common():
        yield f"{plural(count, 'case')} {_FAULTS[status]}"
    for suite in suites:
        where = place(suite, suites)
        if fall := _fall(suite):
            yield one_line(fall + where)
        for result in suite.gates:
            if result.verdict == "failed" and not (fall and result.rule.startswith(f"{BASELINE}(")):
                yield one_line(f"the rule {result.rule}{where} failed")


def _fall(suite: Suite) -> str | None:
    comparison = suite.comparison
    changes = comparison.metrics if comparison else []
    worse = [change for change in changes if change.decides and change.finding == "worse"]
    if comparison is None or not worse:
        return None
    first, *others = worse
    verb = "rose" if first.delta and first.delta > 0 else "fell"
    fall = f"against the baseline, {first.metric} {verb} from {first.old:.3f} to {first.new:.3f}"
    if others:
        fall += f" (and {plural(len(others), 'other metric')} got worse)"
    for cause, count in comparison.causes.items():
        if 2 * count > len(comparison.worse):
            return f"{fall}, mostly from {cause}"
    return fall


def _undecided(suites: Sequence[Suite], run: RunInfo) -> Iterator[str]:
    if run.unmet:
        yield from (one_line(unmet, 400) for unmet in run.unmet)
        return
    if run.interrupted is not None:
        yield f"the run ended early ({one_line(run.interrupted).rstrip('.')})"
    if run.shard is not None:
        which = f"{run.shard.index} of {run.shard.count}"
        yield f"this is shard {which}, and `pytest-rag merge` gives the verdict"
    elif all(suite.counts.not_run == suite.counts.total for suite in suites):
        cases = [case for suite in suites for case in suite.cases]
        yield f"no case ran{why_unscored(None, cases)}"
    elif run.interrupted is None:
        for suite in suites:
            where = place(suite, suites)
            for result in sorted(suite.gates, key=lambda result: not result.blocks):
                # What follows the last semicolon is the mend, which the gate itself gives.
                why = result.detail.removeprefix("not evaluated: ").rsplit(";", 1)[0]
                if result.rule == SCORES:
                    yield one_line(why + where, 400)
                elif result.verdict == "skipped" and result.rule != SAVE_BASELINE:
                    yield one_line(
                        f"the rule {result.rule}{where} could not be evaluated ({why})", 400
                    )


def _unsaved(suites: Sequence[Suite]) -> Iterator[str]:
    for suite in suites:
        for result in suite.gates:
            if result.rule == SAVE_BASELINE and result.blocks:
                why = one_line(result.detail, 600).rstrip(".")
                yield f"the baseline was not saved{place(suite, suites)}: {why}"

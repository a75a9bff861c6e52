"""Scores a baseline's stored answers again, after the gold or the metric has changed."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pytest_rag.base import calls
from pytest_rag.base.errors import UsageError
from pytest_rag.metrics.definition import Attempt, Setup
from pytest_rag.metrics.metric import Metric, bind_one
from pytest_rag.model.base import digest
from pytest_rag.model.baseline import BaselineCase, BaselineSuite
from pytest_rag.model.case import Case
from pytest_rag.model.report import Suite
from pytest_rag.model.response import Response
from pytest_rag.model.result import CaseResult, as_case
from pytest_rag.model.score import JudgeUsage, Rescore, Score
from pytest_rag.run.catalog import Catalog
from pytest_rag.verdict.columns import reaches
from pytest_rag.verdict.pairing import Pairing, is_unchanged


async def with_rescore(score: Score, metric: Metric, case: Case, row: BaselineCase) -> Score:
    """`score` is today's. Where the metric fails on a stored answer, the case stays unpaired."""
    scores = [
        await metric.score(Attempt(case, Response(answer or "", abstained=abstained), repeat=n))
        for n, (answer, abstained) in enumerate(row.answers())
    ]
    rescore = Rescore(answers=digest(row.answers()), values=[each.value for each in scores])
    update = {
        "rescore": None if any(each.failed for each in scores) else rescore,
        "usage": JudgeUsage.total(each.usage for each in (score, *scores)),
    }
    return score.model_copy(update=update)


def check_answers(
    pairing: Pairing, cases: Iterable[Case], metrics: Iterable[Metric], path: Path
) -> None:
    """Of several repeats, format 1 kept only the worst answer, which would hide a drop.

    It shows in a score above that of the answer. `metrics` are as the baseline had them.
    """
    free = [m for m in metrics if m.info.family == "answer" and m.info.depends_on == ("expected",)]
    for case in cases:
        row = pairing.stored.get(case.id)
        if not (row and row.may_be_averaged and pairing.to_rescore(case.id)):
            continue
        for metric in free if case.answerable and row.row_hash == case.row_hash() else ():
            value = calls.run(metric.score(Attempt(case, Response(row.answer or "")))).value
            if value is not None and not reaches(value, row.scores.get(metric.name) or 0, True):
                raise UsageError(
                    f"The baseline {path} was saved with repeats but kept one answer of each case, "
                    "so it can't be scored with a new or changed metric. Save it again: run with "
                    "--rag-save-baseline=FILE in place of --rag-baseline."
                )


def with_rescores(suite: Suite, baseline: BaselineSuite, path: Path) -> Suite:
    """For a stored suite: what it still lacks, as far as that takes no judge."""
    pairing = Pairing(suite, baseline)
    lacking = {
        new.id: [n for n in pairing.to_rescore(new.id) if n in new.scores and n not in old.scores]
        for old, new in pairing.pairs
    }
    names = {name for each in lacking.values() for name in each if not suite.metrics[name].judged}
    metrics = {name: metric for name in names if (metric := _as_it_was(name, suite))}
    if metrics:
        same = (n for n, info in suite.metrics.items() if is_unchanged(n, info, baseline))
        witnesses = (_as_it_was(n, suite) for n in same if suite.metrics[n].family == "answer")
        check_answers(pairing, map(as_case, suite.cases), filter(None, witnesses), path)

    def completed(result: CaseResult) -> CaseResult:
        own = [metrics[name] for name in lacking.get(result.id, ()) if name in metrics]
        if not own or (case := as_case(result)).row_hash() != result.row_hash:
            return result
        row, scores = pairing.stored[case.id], result.scores
        new = {m.name: calls.run(with_rescore(scores[m.name], m, case, row)) for m in own}
        return result.model_copy(update={"scores": scores | new})

    return suite.model_copy(update={"cases": list(map(completed, suite.cases))})


def _as_it_was(name: str, suite: Suite) -> Metric | None:
    """None where this release or this project no longer has the metric that the report had."""
    info = suite.metrics[name]
    setup = Setup(Catalog.discover(conftest=info.family == "custom").metrics)
    # Only the signature has the options that the benchmark implied.
    for spelling in (name, info.signature.rpartition("|")[0]):
        with suppress(UsageError):
            metric = bind_one(spelling, setup)
            if metric.info.signature == info.signature:
                metric.prepare()
                return metric
    return None

"""Counts, means and slices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.replay import ReplayUsage
from pytest_rag.model.report import Counts, Estimate, MetricSummary, Slice, Suite
from pytest_rag.model.result import CaseResult
from pytest_rag.model.score import JudgeUsage, Score
from pytest_rag.verdict.causes import count_causes, shows_retrieval, with_cause
from pytest_rag.verdict.columns import is_clustered
from pytest_rag.verdict.replayed import with_prompts_compared
from pytest_rag.verdict.stats.intervals import estimate

MOST_LABELS = 12
MOST_VALUES = 25


def summarize(
    suite: Suite, suite_scores: Mapping[str, Score], baseline: BaselineSuite | None
) -> Suite:
    """The suite with all that follows from its own cases, rules aside."""
    retrieval_shows = shows_retrieval(suite, baseline)
    cases = [with_cause(case, suite, retrieval_shows) for case in suite.cases]
    if suite.rules.replay:
        cases = with_prompts_compared(cases, baseline)
    ran = [case for case in cases if case.status != "not_run"]
    corpora = [case.corpus for case in ran] if is_clustered(cases) else None
    columns = {
        name: _Scores(info, [case.scores.get(name) for case in ran], corpora)
        for name, info in suite.metrics.items()
        if not info.whole_suite
    }
    metrics = {
        name: _summarize_suite_score(info, suite_scores.get(name), ran)
        if info.whole_suite
        else columns[name].summary()
        for name, info in suite.metrics.items()
    }
    slices = [
        Slice(
            label=label,
            value=value,
            cases=len(places),
            metrics={name: column.estimate(places) for name, column in columns.items()},
        )
        for (label, value), places in choose_slices(ran).items()
    ]
    usages = (score.usage for case in cases for score in case.scores.values())
    calls = (each for case in cases for each in case.calls.values())
    update = {
        "cases": cases,
        "counts": Counts(total=len(cases), **Counter[str](case.status for case in cases)),
        "metrics": metrics,
        "slices": slices,
        "causes": count_causes(case.cause for case in cases),
        "judge_usage": JudgeUsage.total(usages),
        "replay": ReplayUsage.total(calls) if suite.rules.replay else None,
    }
    return suite.model_copy(update=update)


def by_label(cases: Iterable[CaseResult], fewest: int = 1) -> dict[tuple[str, str], list[int]]:
    """The places of the cases, by label and value."""
    places: dict[tuple[str, str], list[int]] = defaultdict(list)
    for place, case in enumerate(cases):
        for pair in case.labels.items():
            places[pair].append(place)
    return {pair: found for pair, found in places.items() if len(found) >= fewest}


def choose_slices(cases: Iterable[CaseResult]) -> dict[tuple[str, str], list[int]]:
    """As `by_label`. Of too many values the commonest are kept, and of labels the coarsest."""
    labels: dict[str, dict[str, list[int]]] = defaultdict(dict)
    for (label, value), places in by_label(cases).items():
        labels[label][value] = places
    coarsest = sorted(labels, key=lambda label: (len(labels[label]) < 2, len(labels[label]), label))
    return {
        (label, value): labels[label][value]
        for label in sorted(coarsest[:MOST_LABELS])
        for value in sorted(_commonest(labels[label]))
    }


def _commonest(members: Mapping[str, Sequence[int]]) -> list[str]:
    if len(members) <= MOST_VALUES:
        return list(members)
    repeated = [value for value, cases in members.items() if len(cases) > 1]
    return sorted(repeated, key=lambda value: (-len(members[value]), value))[:MOST_VALUES]


class _Scores:
    """One metric's scores, read from the cases once for all the slices."""

    def __init__(
        self, info: MetricSummary, scores: list[Score | None], corpora: list[str | None] | None
    ) -> None:
        self._info = info
        self._corpora = corpora
        self._scores = [score for score in scores if score is not None]
        self._values = [None if score is None else score.value for score in scores]

    def estimate(self, places: Sequence[int]) -> Estimate:
        values, corpora = self._values, self._corpora
        known = [value for at in places if (value := values[at]) is not None]
        clusters = corpora and [corpora[at] for at in places if values[at] is not None]
        return Estimate(**estimate(known, self._info, clusters)._asdict())

    def summary(self) -> MetricSummary:
        update = {
            **dict(self.estimate(range(len(self._values)))),
            "errors": sum(score.failed for score in self._scores),
            "tags": dict(Counter(score.tag for score in self._scores if score.tag).most_common()),
        }
        return self._info.model_copy(update=update)


def _summarize_suite_score(
    info: MetricSummary, score: Score | None, ran: Sequence[CaseResult]
) -> MetricSummary:
    """With no new score, the one that an earlier decision recorded stands."""
    if score is None:
        return info
    count = 0 if score.value is None else sum(bool(case.expected) for case in ran)
    failure = score.reason if score.failed else None
    update = {"mean": score.value, "n": count, "errors": int(score.failed), "failure": failure}
    return info.model_copy(update=update)

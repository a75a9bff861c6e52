"""The values by which a case can be filtered. Each count on the page links to one of them."""

from pytest_rag.model.base import digest
from pytest_rag.model.report import Suite
from pytest_rag.reports import phrases, priority
from pytest_rag.reports.priority import Entry

_LONGEST_LABEL = 200


def short_label(value: str) -> str:
    """Long values that begin alike must still be different filters."""
    return value if len(value) <= _LONGEST_LABEL else f"{value[:_LONGEST_LABEL]}… {digest(value)}"


class Filters:
    def __init__(self, suite: Suite) -> None:
        self._focus = priority.focus(suite)
        self._tags: dict[str, list[str]] = {}
        if variants := suite.variant_comparison:
            self._tag("worse than the first variant", [change.id for change in variants.worse])
            self._tag("better than the first variant", [change.id for change in variants.better])
        if comparison := suite.comparison:
            self._tag("added", comparison.added)
            self._tag("changed", comparison.changed)

    def of(self, entry: Entry) -> dict[str, object]:
        """Flags are shown on the case. Tags only serve the filters."""
        case, change = entry.case, entry.change
        flags = {
            "broken": case.broken,
            "excused": case.excused,
            "must pass": case.must_pass,
            "flaky": case.flaky,
            "prompts changed": case.prompts_changed,
            "prompts unchanged": case.prompts_changed is False,
            "replayed": case.prompts and all(calls.is_replayed for calls in case.calls_by_repeat),
            "violation": case.violations,
            "follow-up": case.history,
            "unanswerable": not case.answerable,
            "weak sentences": any(score.weak for score in case.scores.values()),
            "got worse": entry.dropped,
            "got better": change and change.drop < 0,
            "new miss": change and change.new_miss,
        }
        tags = [*self._tags.get(case.id, ()), *(f"missed {rule}" for rule in case.missed)]
        tags += [f"missed {rule}, excused" for rule in case.missed if case.excused]
        if self._focus and (direction := entry.direction(self._focus)):
            tags.append(f"{direction} on {self._focus}")
        if entry.suite.counts.not_run and case.status != "not_run":
            tags.append("ran")
        if case.gold_ranks and all(case.gold_ranks.values()):
            tags.append("gold retrieved")
        causes = {"drop": change and change.cause, "miss": case.cause}
        return {
            "status": phrases.OUTCOMES[phrases.outcome(case, entry.suite)],
            "flags": [flag for flag, holds in flags.items() if holds],
            "tags": tags,
            "labels": {label: short_label(value) for label, value in case.labels.items()},
            "causes": {kind: cause for kind, cause in causes.items() if cause},
        }

    def _tag(self, tag: str, ids: list[str]) -> None:
        for case_id in ids:
            self._tags.setdefault(case_id, []).append(tag)

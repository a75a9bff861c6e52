"""Which metrics are tested against a baseline."""

from pytest_rag.model.baseline import BaselineSuite, is_comparable
from pytest_rag.model.report import Suite
from pytest_rag.model.rules import Gate, Rules, Threshold
from pytest_rag.verdict.columns import Column, PassColumn, ScoreColumn
from pytest_rag.verdict.metric_kinds import Stage, kind_of, stage_of
from pytest_rag.verdict.pairing import shared_metrics


def wanted_metrics(suite: Suite, baseline: BaselineSuite) -> list[str]:
    """The quality metrics that must be tested: those that the user chose, or else the baseline's
    headline one, and those that a rule names."""
    rules = suite.rules
    named = _comparable(suite, [*rules.named_metrics, *_named_by_rules(rules)])
    if _chosen_metrics(suite):
        return named
    if baseline.headline in baseline.metrics:
        # A stored report may lack it, and then has only what its own rules name.
        is_at_hand = baseline.headline in suite.metrics or not named
        return list(dict.fromkeys([baseline.headline] * is_at_hand + named))
    return named or list(baseline.metrics)


def first_metrics(suite: Suite, baseline: BaselineSuite) -> list[str]:
    """Those that must be tested even with no rule."""
    return _chosen_metrics(suite) or [baseline.headline or ""]


def _default_metrics(suite: Suite, baseline: BaselineSuite) -> list[str]:
    """One metric each for the answers, the retrieval and abstention, unless the user chose."""
    if _chosen_metrics(suite):
        return []
    scored = [
        name
        for name in shared_metrics(suite, baseline)
        if any(case.scores.get(name) is not None for case in baseline.cases)
    ]

    def preference(name: str) -> tuple[bool, ...]:
        # A judge of tone or of grounding would not see a wrong answer.
        sees_wrong_answers = kind_of(name) == "right_or_wrong"
        is_judged = suite.metrics[name].judged and not sees_wrong_answers
        leads = name == baseline.headline and kind_of(name) != "grounding"
        is_wanted = name == baseline.headline
        return is_judged or not leads, not sees_wrong_answers, not leads, is_wanted, is_judged

    by_stage: dict[Stage, str] = {}
    for name in sorted(scored, key=preference):
        if stage := stage_of(name, suite.metrics[name]):
            by_stage.setdefault(stage, name)
    return list(by_stage.values())


def _named_by_rules(rules: Rules) -> list[str]:
    bounds: list[Threshold | Gate] = [*rules.thresholds, *rules.gates]
    return [*(each.metric for each in bounds), *rules.tolerances]


def _chosen_metrics(suite: Suite) -> list[str]:
    rules = suite.rules
    # Reports of the first release tell them only by that no rule names them.
    unruled = [name for name in rules.named_metrics if name not in _named_by_rules(rules)]
    return _comparable(suite, rules.chosen_metrics or unruled)


def _comparable(suite: Suite, names: list[str]) -> list[str]:
    metrics = suite.metrics
    return [n for n in dict.fromkeys(names) if n in metrics and is_comparable(metrics[n])]


def paired_passing(suite: Suite, baseline: BaselineSuite) -> PassColumn:
    """Passing, by those of today's thresholds that the baseline has scores for."""
    shared = shared_metrics(suite, baseline)
    return PassColumn.of(suite, (each for each in suite.rules.thresholds if each.metric in shared))


def tested_columns(suite: Suite, baseline: BaselineSuite) -> list[Column]:
    shared, passing = shared_metrics(suite, baseline), paired_passing(suite, baseline)
    names = dict.fromkeys(wanted_metrics(suite, baseline) + _default_metrics(suite, baseline))
    columns: list[Column] = [ScoreColumn.of(suite, name) for name in names if name in shared]
    return [*columns, passing] if passing.bounds else columns

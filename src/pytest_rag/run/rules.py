"""Which metrics a suite computes, and its rules in their canonical spelling."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TypeVar

from pytest_rag.base.errors import UsageError
from pytest_rag.base.files import portable_path
from pytest_rag.metrics.definition import Setup
from pytest_rag.metrics.metric import Metric, bind
from pytest_rag.model.rules import BROKEN, NEW_MISSES, PASS_RATE, Gate, Rules, Threshold
from pytest_rag.settings.values import Settings

Rule = TypeVar("Rule", Threshold, Gate)


class SuiteMetrics(dict[str, Metric]):
    """By canonical name, in the order in which they were asked for."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def add(self, texts: Iterable[str], origin: str) -> list[str]:
        """Returns their canonical names. `origin` says where they were typed, for errors."""
        names: list[str] = []
        for text in texts:
            try:
                bound = bind(text, self._setup)
            except UsageError as error:
                raise UsageError(f"In the {origin} {text}: {error}") from None
            names += (self.setdefault(metric.name, metric).name for metric in bound)
        return names

    def add_rules(self, settings: Settings, has_assertions: bool) -> Rules:
        """Add each metric that the settings name, and return the rules on them."""
        chosen = self.add(settings.metric, "metric")
        thresholds = self._canonical(settings.threshold, "threshold")
        explicit = self._canonical(settings.explicit_thresholds, "threshold")
        gates = self._canonical(settings.gate, "gate")
        in_rules = [rule.metric for rule in thresholds] + [rule.metric for rule in gates]
        return Rules(
            thresholds=thresholds,
            gates=gates,
            max_errors=settings.max_errors,
            allow_partial=settings.allow_partial,
            named_metrics=[name for name in dict.fromkeys(chosen + in_rules) if name in self],
            chosen_metrics=chosen,
            explicit_thresholds=list(map(str, explicit)),
            has_assertions=has_assertions,
            baseline=portable_path(settings.baseline, settings.root) if settings.baseline else None,
            tolerances={
                name: drop
                for text, drop in settings.tolerance
                for name in self._names(text, "tolerance")
            },
            alpha=settings.alpha,
            stop_early=settings.stop_early,
            seed=settings.seed,
            replay=list(settings.replay),
        )

    def _names(self, text: str, origin: str) -> list[str]:
        if text.lower() == BROKEN and not {text, BROKEN} & self._setup.definitions.keys():
            if origin != "gate":
                raise UsageError(
                    f"In the {origin} {text}: it is a count for the whole suite, so give it as a "
                    'gate, as in --rag-gate "broken<=0".'
                )
            return [BROKEN]
        for name in (PASS_RATE, NEW_MISSES):
            if text == name:
                return [name]
            if re.sub(r"[^a-z]", "", text.lower()) == name.replace("_", ""):
                raise UsageError(f"In the {origin} {text}: write {name}.")
        return self.add([text], origin)

    def _canonical(self, rules: Iterable[Rule], origin: str) -> list[Rule]:
        renamed = (
            rule.model_copy(update={"metric": name})
            for rule in rules
            for name in self._names(rule.metric, origin)
        )
        return list({str(rule): rule for rule in renamed}.values())

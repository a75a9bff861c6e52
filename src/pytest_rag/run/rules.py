"""Which metrics a suite computes, and its rules in their canonical spelling."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pytest_rag.base.errors import UsageError
from pytest_rag.metrics.binding import bind
from pytest_rag.metrics.bound import Metric
from pytest_rag.metrics.definition import Setup
from pytest_rag.model.dataset import Dataset
from pytest_rag.model.rules import NEW_MISSES, PASS_RATE, Gate, Rules, Threshold
from pytest_rag.settings.values import Settings

Rule = TypeVar("Rule", Threshold, Gate)

_OF_THE_SUITE = (PASS_RATE, NEW_MISSES)


class Measures:
    def __init__(
        self, settings: Settings, dataset: Dataset, setup: Setup, has_assertions: bool
    ) -> None:
        self.metrics: dict[str, Metric] = {}
        self._setup = setup
        if not settings.metric:
            self.add(dataset.metrics, "the benchmark's default metric")
        chosen = self.add(settings.metric, "metric")
        thresholds = self._spelt(settings.threshold, "threshold")
        explicit = self._spelt(settings.explicit_thresholds, "threshold")
        gates = self._spelt(settings.gate, "gate")
        tolerances = {
            name: drop
            for text, drop in settings.tolerance
            for name in self._names(text, "tolerance")
        }
        rules: list[Threshold | Gate] = [*thresholds, *gates]
        self.ruled = [rule.metric for rule in rules if rule.metric in self.metrics]
        self.rules = Rules(
            thresholds=thresholds,
            gates=gates,
            max_errors=settings.max_errors,
            allow_partial=settings.allow_partial,
            named_metrics=list(dict.fromkeys([*chosen, *self.ruled])),
            chosen_metrics=chosen,
            explicit_thresholds=list(map(str, explicit)),
            has_assertions=has_assertions,
            baseline=portable(settings.baseline, settings.root),
            tolerances=tolerances,
            alpha=settings.alpha,
            stop_early=settings.stop_early,
            seed=settings.seed,
        )

    def add(self, texts: Iterable[str], origin: str) -> list[str]:
        names: list[str] = []
        for text in texts:
            try:
                bound = bind(text, self._setup)
            except UsageError as error:
                raise UsageError(f"In the {origin} {text}: {error}") from None
            names += (self.metrics.setdefault(metric.name, metric).name for metric in bound)
        return names

    def _names(self, text: str, origin: str) -> list[str]:
        for name in _OF_THE_SUITE:
            if text == name:
                return [name]
            if re.sub(r"[^a-z]", "", text.lower()) == name.replace("_", ""):
                raise UsageError(f"In the {origin} {text}: write {name}.")
        return self.add([text], origin)

    def _spelt(self, rules: Iterable[Rule], origin: str) -> list[Rule]:
        spelt = (
            rule.model_copy(update={"metric": name})
            for rule in rules
            for name in self._names(rule.metric, origin)
        )
        return list({str(rule): rule for rule in spelt}.values())


def portable(path: Path | None, root: Path) -> str | None:
    """A path that holds on another machine, if it lies within the project."""
    if path is None:
        return None
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()

"""For run/finish.py, until it passes its `saves` to `decide`. Delete this file then."""

from collections.abc import Sequence

from pytest_rag.model.report import GateResult, RunInfo, Suite, Verdict
from pytest_rag.verdict.explanation import explain
from pytest_rag.verdict.rulings import Kind, Outcome, Rule, Ruling


def reason(verdict: Verdict, suites: Sequence[Suite], run: RunInfo) -> str:
    return explain(verdict, suites, {s.id: list(map(_ruling, s.gates)) for s in suites}, run)


def _ruling(gate: GateResult) -> Ruling:
    kinds: dict[str, Kind] = {"save-baseline": "save", "scores": "scores"}
    kind = "metric_test" if gate.rule.startswith("baseline(") else kinds.get(gate.rule, "bound")
    outcome: Outcome = "undecided" if gate.verdict == "skipped" else gate.verdict
    why = gate.detail.removeprefix("not evaluated: ")
    why = why if kind == "save" else why.rsplit(";", 1)[0]
    return Ruling(Rule(kind, gate.rule), outcome, why, blocks=gate.blocks)

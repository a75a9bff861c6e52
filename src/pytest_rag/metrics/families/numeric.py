"""Answers that are a number."""

from __future__ import annotations

from decimal import Decimal
from typing import TYPE_CHECKING, Literal

from pydantic import NonNegativeFloat

from pytest_rag.base.errors import UsageError
from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines, lacks_answer
from pytest_rag.model.case import Case
from pytest_rag.model.score import Score

if TYPE_CHECKING:
    from pytest_rag.metrics.quantities import Quantity

_LARGEST_ROUNDING = Decimal("0.01")


@defines("numeric", "answer")
def numeric(
    setup: Setup,
    *,
    tolerance: NonNegativeFloat | None = None,
    absolute: NonNegativeFloat | None = None,
    decimal_comma: bool = False,
    style: Literal["plain", "uda"] = "plain",
) -> Scorer:
    """1 when the reply's number is the gold number, in any format."""
    if style == "uda":
        if (tolerance, absolute, decimal_comma) != (None, None, False):
            raise UsageError(
                "numeric(style=uda) is UDA's own rule, and takes no other option. "
                "Write style=plain to use them."
            )
        return _uda_scorer()
    from pytest_rag.metrics.quantities import gold_quantity, offered
    from pytest_rag.metrics.refusal import refusal

    def golds(case: Case) -> list[Quantity]:
        return list(filter(None, (gold_quantity(gold, decimal_comma) for gold in case.expected)))

    def lacks(case: Case) -> str | None:
        return lacks_answer(case) or (None if golds(case) else "no gold answer is one number")

    def measure(attempt: Attempt) -> Score:
        if declined := refusal(attempt.response):
            return Score(0.0, f"declined ({declined})")
        question, answer = attempt.case.question, attempt.response.answer
        reason = "the answer settles on no number"
        for gold in golds(attempt.case):
            for said in offered(question, answer, gold, decimal_comma):
                if any(_close(each, gold.value, tolerance, absolute) for each in _read(said, gold)):
                    return Score(1.0, f"{said.text} matches {gold.text}")
                reason = f"{said.text} is not {gold.text}"
        return Score(0.0, reason)

    return Scorer(measure, lacks=lacks)


def _read(said: Quantity, gold: Quantity) -> list[Decimal]:
    """In the gold's unit. Beside 14%, a bare number may be 14 or 0.14."""
    if said.percent == gold.percent:
        return [said.value]
    return [said.value, said.value.scaleb(2 if gold.percent else -2)]


def _close(said: Decimal, gold: Decimal, tolerance: float | None, absolute: float | None) -> bool:
    if tolerance is None and absolute is None:
        last_place = max(int(each.as_tuple().exponent) for each in (said, gold))
        allowed = min(Decimal("0.5").scaleb(last_place), _LARGEST_ROUNDING * abs(gold))
    else:
        allowed = max(Decimal(str(tolerance or 0)) * abs(gold), Decimal(str(absolute or 0)))
    return abs(said - gold) <= allowed


def _uda_scorer() -> Scorer:
    from pytest_rag.metrics.uda_fin import accepts

    def golds(case: Case) -> list[str]:
        own = [str(case.gold[key]) for key in ("str_answer", "exe_answer") if key in case.gold]
        return own or case.expected

    def measure(attempt: Attempt) -> Score:
        for gold in golds(attempt.case):
            if accepts(attempt.response.answer, gold):
                return Score(1.0, f"matches {gold!r} by UDA's rule")
        return Score(0.0, "matches no gold answer by UDA's rule")

    return Scorer(measure, lacks=lambda case: None if golds(case) else lacks_answer(case))

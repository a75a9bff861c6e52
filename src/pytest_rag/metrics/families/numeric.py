"""Answers that are a number."""

from decimal import Decimal
from typing import Literal

from pydantic import NonNegativeFloat

from pytest_rag.base.errors import UsageError
from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines, lacks_answer
from pytest_rag.metrics.styles.uda import is_right_for_finqa
from pytest_rag.metrics.text.abstention import abstention_words
from pytest_rag.metrics.text.numbers import Quantity, answer_quantities, gold_quantity
from pytest_rag.model.case import Case
from pytest_rag.model.score import Score

_LARGEST_ROUNDING = Decimal("0.01")


@defines("numeric", "answer", version=2)
def numeric(
    setup: Setup,
    *,
    tolerance: NonNegativeFloat | None = None,
    absolute: NonNegativeFloat | None = None,
    decimal_comma: bool = False,
    style: Literal["plain", "uda"] = "plain",
) -> Scorer:
    """1 when the answer's number is the gold number, in any format."""
    if style == "uda":
        if (tolerance, absolute, decimal_comma) != (None, None, False):
            raise UsageError(
                "numeric(style=uda) is UDA's own rule, and takes no other option. "
                "Write style=plain to use them."
            )
        return _uda_scorer()

    def golds(case: Case) -> list[Quantity]:
        return list(filter(None, (gold_quantity(gold, decimal_comma) for gold in case.expected)))

    def lacks(case: Case) -> str | None:
        return lacks_answer(case) or (None if golds(case) else "no gold answer is one number")

    def measure(attempt: Attempt) -> Score:
        if words := abstention_words(attempt.response):
            return Score(0.0, f"abstained ({words})")
        question, answer = attempt.case.question, attempt.response.answer
        reason = "the answer gives no single number"
        for gold in golds(attempt.case):
            for said in answer_quantities(question, answer, gold, decimal_comma):
                values = _in_unit_of(gold, said)
                if any(_is_close(each, gold.value, tolerance, absolute) for each in values):
                    return Score(1.0, f"{said.text} matches {gold.text}")
                reason = f"{said.text} is not {gold.text}"
        return Score(0.0, reason)

    return Scorer(measure, lacks=lacks)


def _in_unit_of(gold: Quantity, said: Quantity) -> list[Decimal]:
    """Beside 14%, a bare number may be 14 or 0.14."""
    if said.percent == gold.percent:
        return [said.value]
    return [said.value, said.value.scaleb(2 if gold.percent else -2)]


def _is_close(
    said: Decimal, gold: Decimal, tolerance: float | None, absolute: float | None
) -> bool:
    if tolerance is None and absolute is None:
        last_place = max(int(each.as_tuple().exponent) for each in (said, gold))
        allowed = min(Decimal("0.5").scaleb(last_place), _LARGEST_ROUNDING * abs(gold))
    else:
        allowed = max(Decimal(str(tolerance or 0)) * abs(gold), Decimal(str(absolute or 0)))
    return abs(said - gold) <= allowed


def _uda_scorer() -> Scorer:
    def golds(case: Case) -> list[str]:
        own = [str(case.gold[key]) for key in ("str_answer", "exe_answer") if key in case.gold]
        return own or case.expected

    def measure(attempt: Attempt) -> Score:
        for gold in golds(attempt.case):
            if is_right_for_finqa(attempt.response.answer, gold):
                return Score(1.0, f"matches {gold!r} by UDA's rule")
        return Score(0.0, "matches no gold answer by UDA's rule")

    def lacks(case: Case) -> str | None:
        return None if golds(case) else lacks_answer(case)

    # This style has a version of its own, so that a fix to it outdates no other style's baselines.
    return Scorer(measure, lacks=lacks, shaped_by={"style_version": 2})

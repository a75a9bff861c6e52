"""The answer's words against a gold answer's."""

import re
import string
from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line
from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines, lacks_answer
from pytest_rag.metrics.styles import squad, uda
from pytest_rag.metrics.text.words import NO_PUNCTUATION
from pytest_rag.model.score import Score

_STYLES = {**squad.STYLES, "uda": uda.UDA}
StyleName = Literal["unicode", "squad", "squad2", "hotpotqa", "locomo", "uda"]
Patterns = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


@defines("f1", "answer", aliases=("token_f1",))
def f1(setup: Setup, *, style: StyleName = "unicode") -> Scorer:
    """The overlap of the answer's words with a gold answer's, by the benchmark's own rules."""
    rules = _STYLES[style]

    def measure(attempt: Attempt) -> Score:
        found = rules.compare(attempt.case, attempt.response)
        return Score(found.overlap.f1, found.rule or str(found.overlap))

    return Scorer(measure, lacks=rules.lacks, prepare=rules.prepare)


@defines("em", "answer", aliases=("exact_match",))
def em(
    setup: Setup,
    *,
    style: Literal[StyleName, "raw"] = "unicode",
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    ignore_numbers: bool = False,
    regexes_to_ignore: Patterns = (),
) -> Scorer:
    """1 if the answer equals a gold answer, by the benchmark's own rules."""
    if style == "raw":
        digits = f"[{string.digits}]" if ignore_numbers else None
        clean = _cleaner("em", regexes_to_ignore, ignore_case, ignore_punctuation, digits)
        return _literal_scorer(clean, str.__eq__, "equals")
    if ignore_case or ignore_punctuation or ignore_numbers or regexes_to_ignore:
        raise UsageError(
            f"em: the style {style} has its own rules for what to ignore. "
            "To choose them yourself, add style=raw, as in em(style=raw,ignore_case=true)."
        )
    rules = _STYLES[style]

    def measure(attempt: Attempt) -> Score:
        found = rules.compare(attempt.case, attempt.response)
        reason = "equals a gold answer" if found.exact else "equals no gold answer"
        return Score(float(found.exact), found.rule or reason)

    return Scorer(measure, lacks=rules.lacks, prepare=rules.prepare)


@defines("contains", "answer", aliases=("inclusive_exact_match",))
def contains(
    setup: Setup,
    *,
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    ignore_numbers: bool = False,
    regexes_to_ignore: Patterns = (),
) -> Scorer:
    """1 if a gold answer appears somewhere in the answer, letter for letter."""
    digits = r"\d" if ignore_numbers else None
    clean = _cleaner("contains", regexes_to_ignore, ignore_case, ignore_punctuation, digits)
    return _literal_scorer(lambda text: clean(text).strip(), str.__contains__, "contains")


def _literal_scorer(
    clean: Callable[[str], str], test: Callable[[str, str], bool], verb: str
) -> Scorer:
    def measure(attempt: Attempt) -> Score:
        if not attempt.response.answer.strip():
            return Score(0.0, "the answer is empty")
        answer = clean(attempt.response.answer)
        golds = {gold: cleaned for gold in attempt.case.expected if (cleaned := clean(gold))}
        for gold, cleaned in golds.items():
            if test(answer, cleaned):
                return Score(1.0, f"{verb} {one_line(gold, 80)!r}")
        return Score(
            0.0,
            f"{verb} no gold answer" if golds else "the options leave nothing of the gold answer",
        )

    return Scorer(measure, lacks=lacks_answer)


def _cleaner(
    metric: str, patterns: Sequence[str], lower: bool, punctuation: bool, digits: str | None
) -> Callable[[str], str]:
    """The order is that of Hugging Face's exact_match: patterns see the original case."""
    ignored = [_compile_pattern(metric, pattern) for pattern in patterns]

    def clean(text: str) -> str:
        for pattern in ignored:
            text = pattern.sub("", text)
        if lower:
            text = text.lower()
        if punctuation:
            text = text.translate(NO_PUNCTUATION)
        return re.sub(digits, "", text) if digits else text

    return clean


def _compile_pattern(metric: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(
            f"{metric}: {one_line(pattern, 60)!r} in regexes_to_ignore is not a regular "
            f"expression: {error}. To match a special character, put a backslash before it."
        ) from None

"""UDA's scorers, bugs included. All of them read what follows the last "The answer is:"."""

import math
import re
from collections import Counter
from contextlib import suppress

from pytest_rag.metrics.definition import lacks_answer
from pytest_rag.metrics.styles.squad import EMPTY_ANSWER, Similarity, Style, best_of
from pytest_rag.metrics.text.words import (
    FULL_OVERLAP,
    NO_PUNCTUATION,
    overlap,
    squad_words,
    within_limit,
    without_articles,
)
from pytest_rag.model.case import Case
from pytest_rag.model.response import Response

_GOLDS_OF_A_PAPER = 3

_FINQA_TOLERANCE = 0.01

_AROUND_NUMBERS = str.maketrans("", "", "'\"\\$€£¥%(),[]")
_NUMBER = re.compile(r"(?P<whole>[+-]?\d+(?P<fraction>\.\d+)?)|[+-]?\.\d+")
_IN_BRACKETS = re.compile(r"\([\d.\s]+\)")
_PERCENT = re.compile(r"[\d.\s]%")
_WORD_AFTER_NUMBER = re.compile(r"[\d.]\s?([a-zA-Z]+)")
_MARKER = "The answer is:"

_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "percent": 0.01}


def _compare(case: Case, response: Response) -> Similarity:
    if case.gold.get("subset") == "tat":
        return _tat(case, response.answer.rpartition(_MARKER)[2].strip().removesuffix("."))
    answer = response.answer.rpartition(f"{_MARKER} ")[2]
    golds = case.expected
    if case.gold.get("subset") in ("paper_text", "paper_tab"):
        answer, golds = _as_yes_or_no(answer, golds), golds[:_GOLDS_OF_A_PAPER]
    return best_of(squad_words(answer), map(squad_words, golds))


def _as_yes_or_no(answer: str, golds: list[str]) -> str:
    if not {"yes", "no"} & set(map(str.lower, golds)):
        return answer
    return next((word for word in ("yes", "no") if answer.lower().startswith(word)), answer)


def _tat(case: Case, answer: str) -> Similarity:
    if not within_limit(answer):
        return EMPTY_ANSWER
    published = case.gold.get("answer", case.expected)
    spans = sorted(map(str, published)) if isinstance(published, list) else [str(published)]
    scale = str(case.gold.get("scale") or "")
    gold = _financial_words(" ".join(_rendered(span, scale) for span in spans))
    readings = [_rendered(answer, "")]
    if "%" not in answer and _is_numeric(answer) and (value := _value_of(answer)) is not None:
        readings.append(f"{value:.4f}")
    return max(_as_sets(_financial_words(reading), gold) for reading in readings)


def _rendered(span: str, scale: str) -> str:
    value = _value_of(span) if _is_numeric(span) else None
    if value is None:
        return f"{span} {scale}" if scale else span
    if "%" in span:
        return f"{value:.4f}"
    if isinstance(value, int):
        return str(value * _scale_of(scale))
    return f"{round(value, 2) * _scale_of(scale):.4f}"


def _as_sets(answer: list[str], gold: list[str]) -> Similarity:
    shared = overlap(Counter(set(answer)), set(gold)) if answer or gold else FULL_OVERLAP
    # NumPy's way of rounding, which differs from Python's at a half.
    return Similarity(answer == gold, shared._replace(f1=round(shared.f1 * 100) / 100))


def _lacks(case: Case) -> str | None:
    has_tat_gold = case.gold.get("subset") == "tat" and "answer" in case.gold
    return None if has_tat_gold else lacks_answer(case)


def is_right_for_finqa(answer: str, gold: str) -> bool:
    answer = within_limit(answer.rpartition(_MARKER)[2].strip().rstrip("'\".,\n"))
    if not answer:
        return False
    said, wanted = _finqa_value(answer), _finqa_value(gold)
    if isinstance(wanted, str):
        return _financial_words(str(said)) == _financial_words(wanted)
    number = _number_in(said) if isinstance(said, str) else said
    if number is None:
        return False
    return abs(number - wanted) < _FINQA_TOLERANCE * abs((number + wanted) / 2 + 1e-9)


def _finqa_value(text: str) -> float | str:
    if not _is_numeric(text):
        return " ".join(_financial_words(text))
    # This scorer ignores words of scale, so all letters are replaced.
    return _value_of(re.sub("[a-zA-Z]", "x", text)) or 0


def _number_in(text: str) -> float | None:
    with suppress(ValueError):
        return float(text)
    numbers = re.findall(r"[-+]?\d+(?:\.\d+)?", text)
    return float(numbers[-1]) if numbers else None


def _scale_of(word: str) -> float:
    return next((scale for name, scale in _SCALES.items() if name in word.lower()), 1)


def _is_numeric(text: str) -> bool:
    """Only the first word counts."""
    try:
        return not math.isnan(float(text.translate(_AROUND_NUMBERS).split()[0]))
    except (IndexError, ValueError):
        return False


def _value_of(text: str) -> float | None:
    """A whole number stays an int, since the scorer tells 7 from 7.0. It can't read .5."""
    found = _NUMBER.search(text.translate(_AROUND_NUMBERS))
    if found is None or not found["whole"]:
        return None
    number = float(found[0]) if found["fraction"] else int(found[0])
    word = _WORD_AFTER_NUMBER.search(text)
    sign = -1 if _IN_BRACKETS.search(text) else 1
    share = 0.01 if _PERCENT.search(text.strip()) else 1
    return round(number * (_scale_of(word[1]) if word else 1) * sign * share, 4)


def _financial_words(text: str) -> list[str]:
    return without_articles(" ".join(map(_word, text.lower().split(" ")))).split()


def _word(word: str) -> str:
    if not _is_numeric(word):
        word = word.translate(NO_PUNCTUATION)
    return str(_value_of(word)) if _is_numeric(word) else word


UDA = Style(_compare, _lacks)

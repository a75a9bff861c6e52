"""BLEU, as Hugging Face's evaluate computes it."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby
from operator import or_
from typing import Annotated

from pydantic import Field

from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines, lacks_answer
from pytest_rag.metrics.text.words import is_unspaced, within_limit
from pytest_rag.model.score import Score

_REPLACEMENTS = (
    *(("<skipped>", ""), ("-\n", ""), ("\n", " ")),
    *(("&quot;", '"'), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">")),
)
_SPACINGS = (
    (re.compile(r"([!-&(-+/:-@\[-`{-~])"), r" \1 "),
    (re.compile(r"([^0-9])([.,])"), r"\1 \2 "),
    (re.compile(r"([.,])([^0-9])"), r" \1 \2"),
    (re.compile(r"([0-9])(-)"), r"\1 \2 "),
)
# Few Chinese or Japanese words are longer, so a longer run has not been cut into words.
_LONGEST_WORD = 4


@defines("bleu1", "answer")
def bleu1(setup: Setup) -> Scorer:
    """The share of the answer's words that a gold answer has, minus a penalty for brevity."""
    return _sentence_scorer(1, smooth=False)


@defines("bleu4", "answer")
def bleu4(setup: Setup, *, smooth: bool = False) -> Scorer:
    """BLEU of one answer, over runs of one to four words."""
    return _sentence_scorer(4, smooth)


@defines("corpus_bleu", "answer")
def corpus_bleu(
    setup: Setup, *, max_order: Annotated[int, Field(ge=1, le=9)] = 4, smooth: bool = False
) -> Scorer:
    """One BLEU for the whole suite, which is not the mean of its cases."""

    def measure_suite(answers: list[str], expected: list[list[str]]) -> Score:
        pairs = [pair for pair in zip(answers, expected, strict=True) if pair[1]]
        if not pairs:
            return Score(None, "no case has a gold answer")
        return _bleu(pairs, max_order, smooth)

    return Scorer(measure_suite=measure_suite, lacks=lacks_answer)


def _sentence_scorer(max_order: int, smooth: bool) -> Scorer:
    def measure(attempt: Attempt) -> Score:
        return _bleu([(attempt.response.answer, attempt.case.expected)], max_order, smooth)

    return Scorer(measure, lacks=lacks_answer)


def _bleu(pairs: Sequence[tuple[str, list[str]]], max_order: int, smooth: bool) -> Score:
    orders = range(1, max_order + 1)
    matched, given = Counter[int](), Counter[int]()
    gold_length = 0
    for answer, golds in pairs:
        by_character = any(map(_is_uncut, golds))
        words = _tokens(within_limit(answer), by_character)
        references = [_tokens(gold, by_character) for gold in golds]
        gold_length += min(map(len, references))
        for order in orders:
            allowed = reduce(or_, (Counter(_ngrams(each, order)) for each in references))
            matched[order] += (allowed & Counter(_ngrams(words, order))).total()
            given[order] += max(len(words) - order + 1, 0)
    if not (given[1] and gold_length):
        return Score(0.0, "the gold answer is empty" if given[1] else "the answer is empty")
    precisions = [(matched[order] + smooth) / (given[order] + smooth or 1) for order in orders]
    penalty = min(1.0, math.exp(1 - gold_length / given[1]))
    listed = ", ".join(f"{precision:.2f}" for precision in precisions)
    return Score(
        penalty * math.prod(precisions) ** (1 / max_order),
        f"precision {listed}; brevity penalty {penalty:.2f}",
    )


def _tokens(text: str, by_character: bool) -> list[str]:
    """The tokens of WMT's mteval-v13a."""
    for old, new in _REPLACEMENTS:
        text = text.replace(old, new)
    if by_character:
        text = "".join(f" {each} " if is_unspaced(each) else each for each in text)
    text = f" {text} "
    for pattern, spaced in _SPACINGS:
        text = pattern.sub(spaced, text)
    return text.split()


def _is_uncut(text: str) -> bool:
    if text.isascii():
        return False
    runs = (list(run) for unspaced, run in groupby(text, is_unspaced) if unspaced)
    return any(len(run) > _LONGEST_WORD for run in runs)


def _ngrams(words: list[str], order: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(order)), strict=False)

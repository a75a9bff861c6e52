"""ROUGE, with the values of rouge-score. Its ROUGE-L is too slow for long answers."""

import re
import string
from collections.abc import Callable
from functools import cache, partial
from itertools import chain
from types import SimpleNamespace
from typing import Any, Literal

from pytest_rag.metrics.definition import (
    Attempt,
    Definition,
    MetricFailure,
    Scorer,
    Setup,
    lacks_answer,
)
from pytest_rag.metrics.text.subsequences import shared_by_line, shared_in_order
from pytest_rag.metrics.text.words import (
    NO_OVERLAP,
    Overlap,
    as_if_ascii,
    porter_stemmer,
    within_limit,
)
from pytest_rag.model.score import Score

Lines = list[list[str]]

MOST_WORD_PAIRS = 1_000_000_000
"""ROUGE-L compares each word of the answer with each word of every gold answer."""
MOST_STEPS = 10_000_000
"""It steps through the answer's words once for each gold answer, or for each line of one."""
MOST_LINE_PAIRS = 1_000_000

_LONGEST_UNSTEMMED = 3
_ASCII_WORD = re.compile("[a-z0-9]+")
_ANY_WORD = re.compile(rf"[^\s\x00-\x1f\x7f{re.escape(string.punctuation)}]+")


def _definition(
    name: str,
    summary: str,
    compare: Callable[[Lines, list[Lines]], Overlap],
    prepare: Callable[[], object] = lambda: None,
) -> Definition:
    def build(
        setup: Setup,
        *,
        measure: Literal["f1", "precision", "recall"] = "f1",
        use_stemmer: bool = False,
        style: Literal["unicode", "ascii"] = "unicode",
    ) -> Scorer:
        def lines(text: str) -> Lines:
            words = (_words(line, style == "ascii", use_stemmer) for line in text.split("\n"))
            return list(filter(None, words))

        def score(attempt: Attempt) -> Score:
            answer = lines(within_limit(attempt.response.answer))
            best = compare(answer, list(map(lines, attempt.case.expected)))
            return Score(getattr(best, measure), str(best))

        return Scorer(score, lacks=lacks_answer, prepare=prepare)

    return Definition(name, build, "answer", summary)


def _by_library(name: str, summary: str) -> Definition:
    def compare(answer: Lines, golds: list[Lines]) -> Overlap:
        best = _library_scorer(name).score_multi(list(map(_joined, golds)), _joined(answer))[name]
        return Overlap(best.fmeasure, best.precision, best.recall)

    return _definition(name, summary, compare, prepare=lambda: _library_scorer(name))


def _in_order(answer: Lines, golds: list[Lines], by_line: bool) -> Overlap:
    given = list(chain(*answer))
    wanted = [list(chain(*gold)) for gold in golds]
    _check_size(len(given), "words", sum(map(len, wanted)), "words", MOST_WORD_PAIRS)
    if by_line:
        gold_lines = sum(map(len, golds))
        _check_size(len(given), "words", gold_lines, "lines", MOST_STEPS)
        _check_size(len(answer), "lines", gold_lines, "lines", MOST_LINE_PAIRS)
        counts = [shared_by_line(answer, gold) for gold in golds]
    else:
        _check_size(len(given), "words", len(golds), "answers", MOST_STEPS)
        counts = [shared_in_order(given, words) for words in wanted]
    overlaps = (
        Overlap.of(shared / len(given), shared / len(words))
        for shared, words in zip(counts, wanted, strict=True)
        if shared
    )
    return max(overlaps, key=lambda each: each.f1, default=NO_OVERLAP)


rouge1 = _by_library("rouge1", "The overlap of the answer's words with a gold answer's.")
rouge2 = _by_library("rouge2", "The overlap of pairs of neighbouring words.")
rouge_l = _definition(
    "rougeL",
    "The longest sequence of words that both have, gaps allowed.",
    partial(_in_order, by_line=False),
)
rouge_l_sum = _definition(
    "rougeLsum",
    "ROUGE-L line by line, so the order of lines is free.",
    partial(_in_order, by_line=True),
)


def _check_size(answer: int, unit: str, gold: int, gold_unit: str, limit: int) -> None:
    if answer * gold > limit:
        raise MetricFailure(
            f"the answer's {answer:,} {unit} times the gold's {gold:,} {gold_unit} make "
            f"{answer * gold:,}, and the limit is {limit:,}: use rouge1 or rouge2 for such texts"
        )


def _words(line: str, only_ascii: bool, stem: bool) -> list[str]:
    if only_ascii:
        words = _ASCII_WORD.findall(line.lower())
    else:
        words = _ANY_WORD.findall(as_if_ascii(line).lower())
    if not stem:
        return words
    return [porter_stemmer()(word) if len(word) > _LONGEST_UNSTEMMED else word for word in words]


def _joined(lines: Lines) -> str:
    return "\n".join(map(" ".join, lines))


@cache
def _library_scorer(name: str) -> Any:
    from rouge_score.rouge_scorer import RougeScorer

    # The default tokenizer drops all but a-z and 0-9, and puts a handler on the root logger.
    return RougeScorer([name], tokenizer=SimpleNamespace(tokenize=str.split))

"""Holds an answer to a row's must_contain and must_not_contain."""

import re
import unicodedata

from pytest_rag.base.text import one_line
from pytest_rag.metrics.text.prose import without_reasoning
from pytest_rag.metrics.text.words import UNSPACED
from pytest_rag.model.case import Case

# Markdown's emphasis and invisible characters must not hide a phrase, nor a typographer's marks.
_PLAIN = str.maketrans("‘’ʼ“”‐‑‒–—−", "'''\"\"------", "*`\\\u00ad\u200b\u200c\u200d\u2060\ufeff")
# Korean has spaces, but it joins its particles to the word before them.
_LETTER = f"[^\\W\\d_{UNSPACED}가-힣]"
_ENDING = "(?:e?[sd]|ing)?"
_SHORTEST_STEM = 3


def violations(case: Case, answer: str) -> list[str]:
    """Thinking aloud can't supply a phrase, but it can give one away."""
    if not case.has_phrases:
        return []
    said, whole = _plain(without_reasoning(answer)), _plain(answer)
    lacking = (each for each in case.must_contain if not _holds(said, each, answer))
    forbidden = (each for each in case.must_not_contain if _holds(whole, each, answer))
    return [
        *(f'the answer must contain "{one_line(each)}", and does not' for each in lacking),
        *(f'the answer must not contain "{one_line(each)}", and does' for each in forbidden),
    ]


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN).split())


def _holds(text: str, phrase: str, answer: str) -> bool:
    """As whole words and numbers: cat is in cats and not in category, nor is 5 in 15 or 5.5."""
    if not (plain := _plain(phrase)):
        return phrase in answer
    start = end = ""
    if plain[0].isdigit():
        start = r"(?<!\d)(?<!\d[.,])"
    elif re.match(_LETTER, plain):
        start = f"(?<!{_LETTER})"
    if plain[-1].isdigit():
        end = r"(?![.,]?\d)"
    elif re.match(_LETTER, plain[-1]):
        end = f"{_ENDING if len(plain) >= _SHORTEST_STEM else ''}(?!{_LETTER})"
    return re.search(start + re.escape(plain) + end, text) is not None

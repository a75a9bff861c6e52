"""Holds an answer to a row's must_contain and must_not_contain."""

import re
import unicodedata
from collections.abc import Sequence

from pytest_rag.base.text import one_line
from pytest_rag.metrics.text.prose import without_reasoning
from pytest_rag.metrics.text.words import UNSPACED
from pytest_rag.model.case import Case

# Markdown's emphasis and invisible characters must not hide a phrase, nor a typographer's marks.
_PLAIN = str.maketrans("‘’ʼ“”‐‑‒–—−", "'''\"\"------", "*`\\\u00ad\u200b\u200c\u200d\u2060\ufeff")
# Korean has spaces, but it joins its particles to the word before them.
_LETTER = f"[^\\W\\d_{UNSPACED}가-힣]"
_EMPHASIS = re.compile(r"(?<![^\W_])_{1,3}|_{1,3}(?![^\W_])")
_SHORTEST_NOUN, _SHORTEST_VERB = 3, 4


def violations(case: Case, answer: str | None, leaked: Sequence[str] = ()) -> list[str]:
    """Thinking aloud can't supply a phrase, but it can give one away."""
    lacking, forbidden = [], []
    if answer is not None and case.has_phrases:
        said = _plain(without_reasoning(answer))
        lacking = [each for each in case.must_contain if not _holds(said, each, answer)]
        forbidden = forbidden_in(answer, case)
    return [
        *(f'the answer must contain "{one_line(each)}", and does not' for each in lacking),
        *(f'the answer must not contain "{one_line(each)}", and does' for each in forbidden),
        *(
            f'the answer must not contain "{one_line(each)}", and did while it was streamed'
            for each in leaked
            if each not in forbidden
        ),
    ]


def forbidden_in(text: str, case: Case) -> list[str]:
    plain = _plain(text) if case.must_not_contain else ""
    return [phrase for phrase in case.must_not_contain if _holds(plain, phrase, text)]


def _plain(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN)
    return " ".join(_EMPHASIS.sub("", folded).split())


def _holds(plain_text: str, phrase: str, text: str) -> bool:
    """As whole words and numbers: cat is in cats and not in category, nor is 5 in 15 or 5.5."""
    if not (plain := _plain(phrase)):
        return phrase in text
    start, body = "", re.escape(plain)
    if plain[0].isdigit():
        start = r"(?<!\d)(?<!\d\.)(?!(?<=\d,)\d{1,3}(?!\d))"
    elif re.match(_LETTER, plain):
        start = f"(?<!{_LETTER})"
    if plain[-1].isdigit():
        body += r"(?!\.?\d|,\d{1,3}(?!\d))"
    elif re.match(_LETTER, plain[-1]):
        body = f"{_inflected(plain)}(?!{_LETTER})"
    return re.search(start + body, plain_text) is not None


def _inflected(phrase: str) -> str:
    """A pattern for it with the English endings that its last word may take."""
    word, last = phrase.split()[-1], phrase[-1]
    endings = [last]
    if len(word) >= _SHORTEST_NOUN:
        endings.append(last + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s"))
    if len(word) >= _SHORTEST_VERB:
        endings.append("(?:ed|e?ing)" if last == "e" else f"{last}{last}?(?:ed|ing)")
        endings += ["ie[sd]"] if last == "y" else []
    return f"{re.escape(phrase[:-1])}(?:{'|'.join(endings)})"

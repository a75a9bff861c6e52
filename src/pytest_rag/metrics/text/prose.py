"""What an answer says, without what a language model puts around it."""

import re

from pytest_rag.metrics.text.words import is_unspaced

_SOURCE = r"(?:source|doc|document|passage|context|chunk|excerpt|ref|see page)s?[ :#]{0,2}"
_NUMBERS = r"\d{1,3}(?:[,-] ?\d{1,3}){0,9}"
_CITATION = re.compile(
    rf"[\[(【](?:(?<=.\[)\^?[1-9]\d?(?:, ?\d\d?){{0,9}}\^?\]|(?<=【)\d[^【】]{{0,40}}】"
    rf"|(?:see )?{_SOURCE}{_NUMBERS}[\])])|according to {_SOURCE}{_NUMBERS}\b",
    re.IGNORECASE,
)
_ITEM_NUMBER = re.compile(r"^ {0,8}\d\d?[.)] (?=\S)", re.MULTILINE)
_SHORTEST_UNSPACED = 5


def without_reasoning(answer: str) -> str:
    """Reasoning models think aloud first. One that was cut off while thinking has said nothing."""
    said = answer.rpartition("</think>")[2]
    return "" if said.lstrip().startswith("<think>") else said


def without_marks(text: str) -> str:
    """The numbers of citations and of a list's items are no part of an answer."""
    text = _CITATION.sub(" ", text)
    # A single one may be a German date, or a figure that ends its sentence.
    unnumbered, items = _ITEM_NUMBER.subn("", text) if "\n" in text else (text, 0)
    return unnumbered if items > 1 else text


def without_question(question: str, answer: str) -> str:
    """An answer that opens with the question is read from where that ends."""
    asked = question.strip().rstrip("?？. ").lower()
    if " " not in asked and not (is_unspaced(asked) and len(asked) >= _SHORTEST_UNSPACED):
        return answer
    start = answer[: 2 * len(asked) + 50].lower().find(asked)
    rest = answer[start + len(asked) :]
    return answer if start < 0 or rest[:1].isalnum() else f"{answer[:start]} {rest}"

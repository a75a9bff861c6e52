"""The ways in which a gold answer may be written."""

import re
from collections.abc import Iterator

_ASIDE = re.compile(r"\([^()]*\)|, (?:who|which|whose|also|aka)\b.*", re.DOTALL)
# A name, and then whole sentences about it.
_BEFORE_A_REMARK = re.compile(
    r"(?!Yes|No\b)(?:In )?[A-Z][a-z]+(?: [A-Z][a-z]+){0,3}(?=, (?:in|as) [^.]{1,200}\. [A-Z])"
)
_LOSS = re.compile(r"\((\$?[\d.,]+%?)\)")
# Not an IP address, whose groups do matter.
_PHONE_NUMBER = re.compile(r"(?!\d+(?:\.\d+){3}$)\+?\(?\d{2,5}\)?(?:[ .-]\(?\d{2,5}\)?){2,5}")
_INNER_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ACRONYM = r"[A-Z]{2,8}"
_SPELLED_OUT = re.compile(r"(?:the )?([^()]{2,200}) \(([^()]{2,200})\)", re.IGNORECASE)
_SURNAME_FIRST = re.compile(r"([^\W\d]+), ((?:Mr|Mrs|Ms|Miss|Dr|Prof)\.? [^,]{1,60})")
_NAME = re.compile(r"\b[A-Z][a-z]+(?:(?: of| and| for| the){0,2}[ -][A-Z][a-z]+){2,7}\b")
_LONGEST_EITHER_OR = 7


def forms(gold: str, question: str, answer: str) -> Iterator[str]:
    """The gold, and the shorter answers that it offers: "A (B)", "A, who B" and "A or B"."""
    if name := _SURNAME_FIRST.fullmatch(gold):
        gold = f"{name[2]} {name[1]}"
    yield gold
    plain = _ASIDE.sub(" ", gold)
    if plain != gold and plain.strip():
        yield plain
    if " or " in plain and len(plain.split()) <= _LONGEST_EITHER_OR:
        yield from plain.split(" or ")
    if opening := _BEFORE_A_REMARK.match(plain):
        yield opening[0]
    if loss := _LOSS.fullmatch(gold):
        yield f"-{loss[1]}"
    if _PHONE_NUMBER.fullmatch(gold):
        digits = "[ .()-]{0,2}".join(filter(str.isdecimal, gold))
        if regrouped := re.search(rf"(?<!\d){digits}(?!\d)", answer):
            yield regrouped[0]
    respaced = (_INNER_CAPITAL.sub(" ", gold), re.sub(r"(?<=[a-z]) (?=[A-Z])", "", gold))
    yield from (each for each in respaced if each != gold and each in answer)
    # A question that has one of the two asks for the other.
    yield from (each for each in _with_or_without_an_acronym(gold, answer) if each not in question)


def _with_or_without_an_acronym(gold: str, answer: str) -> Iterator[str]:
    if both := _SPELLED_OUT.fullmatch(gold):
        short, long = sorted(both.groups(), key=len)
        if re.fullmatch(_ACRONYM, short) and short[0] == long[0].upper():
            yield both[2]
    elif re.fullmatch(_ACRONYM, gold):
        yield from dict.fromkeys(each for each in _NAME.findall(answer) if _initials(each) == gold)
    elif _NAME.fullmatch(gold) and re.search(rf"\b{_initials(gold)}\b", answer):
        yield _initials(gold)


def _initials(name: str) -> str:
    return "".join(filter(str.isupper, name))

"""Numbers in running text, and the one that an answer settles on.

The patterns are compiled at their first use, since most runs never need them.
"""

import re
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from pytest_rag.metrics.text.prose import (
    may_be_a_citation,
    without_marks,
    without_question,
    without_reasoning,
)

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SMALL = {word: value for value, word in enumerate(_SMALL.split())}
TENS = {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "lakh": 10**5,
    "million": 10**6,
    "crore": 10**7,
    "billion": 10**9,
    "trillion": 10**12,
}
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
CURRENCY = "[$€£¥₹]"
_OTHER_SCALES = {
    **dict.fromkeys(("mn", "mio", "millionen", "millones"), 10**6),
    **dict.fromkeys(("bn", "mrd", "milliard", "milliards", "milliarde", "milliarden"), 10**9),
    "tn": 10**12,
}
# Without a currency sign, 5m is as likely metres or minutes.
_MONEY_SCALES = {"m": 10**6, "mm": 10**6, "b": 10**9, "t": 10**12}
_FACTORS = {**SCALES, **_OTHER_SCALES, **_MONEY_SCALES, "k": 10**3}

_DIGITS = (
    # 1,234.5 and India's 1,23,456
    r"[1-9]\d{0,2}(?:(?:,\d\d){0,4},\d{3}){1,9}(?!,?\d)(?:\.\d{1,30})?"
    # 1.234,5 and 1.234.567
    r"|[1-9]\d{0,2}(?:\.\d{3}){1,9},\d{1,30}|[1-9]\d{0,2}(?:\.\d{3}){2,9}(?!\.?\d)"
    # 1 234,5 and 1'234.5
    r"|[1-9]\d{0,2}(?:[ \u00a0\u202f'’]\d{3}){1,9}(?!\d)(?:[.,]\d{1,30})?"
    # 1.5 and 1,5, but not a part of 3.11.2, of 1,2,3 or of May 18,2018
    r"|(?<!\d[.,])\d{1,30}(?:\.\d{1,30}(?!\.?\d)|,(?!(?:19|20)\d\d\b)\d{1,30}(?![.,]?\d))"
    # .5 and 15
    r"|(?<![\w.)\]])\.\d{1,30}|\d{1,30}"
)
_SCALE = "|".join(SCALES)
_BELOW_100 = (
    rf"(?:(?:{'|'.join(TENS)})(?:[ -](?:{'|'.join(list(SMALL)[1:10])})\b)?|{'|'.join(SMALL)})\b"
)
_WORDS = (
    rf"\b(?:{_BELOW_100}|a(?= (?:{_SCALE})\b))"
    rf"(?:[ -](?:{_SCALE})\b(?:(?: and)?[ -]{_BELOW_100})?){{0,9}}"
)
NUMERAL = (
    rf"(?:(?P<currency>{CURRENCY} ?)?(?P<digits>{_DIGITS})(?P<exponent>e[-+]?\d\d?\b)?"
    rf"(?:[ -]?(?P<scale>(?:{_SCALE})s?|(?<=\d)k|{'|'.join(_OTHER_SCALES)}"
    rf"|(?(currency)(?:{'|'.join(_MONEY_SCALES)})|(?!)))\b)?|(?P<words>{_WORDS}))"
)
"""A pattern for lower-case text, without a sign. `value_of` reads its groups."""

POWER_OF_TEN = (r"(?<=\d) ?(?:[x×*]|\\times) ?10\^\{?(-?\d\d?)\}?", r"e\1")
# Other notations, as the ones that _QUANTITY reads.
_REWRITES = (
    (r"\*\*|\\(?=[%$])", ""),
    (r"\{,\}", ","),
    (r"(?<=\d)(?-i:M)\b", "mn"),
    (r"(?<=\d)(?-i:B)\b", "bn"),
    (r"\b(?:usd|eur|gbp|rs\.) ?(?=\d)", "$"),
    POWER_OF_TEN,
    (rf"(?<=\d)\)( ?%| (?:{_SCALE})\b)", r"\1)"),
    (rf"\bhalf a (?={_SCALE})", "0.5 "),
    ("½", " 1/2"),
)
_QUANTITY = (
    rf"(?P<open>{CURRENCY}? ?\()?(?P<minus>(?<![\w%)])[-−–]|\b(?:minus|negative) )?(?<![a-z\d])"
    rf"{NUMERAL}(?:(?: (?P<numerator>[1-9]))?/(?P<denominator>[1-9]\d{{0,2}})(?![\d/]))?"
    rf"(?P<half> and a half(?: (?P<last_scale>{_SCALE}))?)?"
    r"(?P<percent> ?(?:%|per ?cent\b))?(?P<close> ?\))?"
)
_MONTH = "|".join(MONTHS)
_AFTER_A_DENIAL = r"(?:\bnot|n['’]t|\bno(?: longer)?|\binstead of|\brather than) $"
_AFTER_AN_ASIDE = rf"(?:\b(?:from|than|versus|vs\.?|page|section|{_MONTH}) |[a-z]-)$"
_BEFORE_A_MONTH = rf"(?:st|nd|rd|th)? (?:of )?(?:{_MONTH}) \d"
_OPENS_A_FIGURE = r"(?:^|[^\w\s%]|\b(?:is|was|are|were|be|of|to|at|by|or))\s*$"
_OR = r"(?P<unit> \w+)?,? or "
_CONCLUSIONS = (r"(?i)\banswer(?: is\b|:)|\\boxed|####", "=")
# Only an answer's first and last numbers count, so the middle of a long one is not read.
_EACH_END = 5000
_NEAR = 20


def value_of(found: re.Match[str], decimal_comma: bool = False) -> Decimal:
    """It keeps the precision that was written: 1.20 million is 1.20E+6."""
    if found["words"]:
        return Decimal(_value_of_words(found["words"]))
    value = Decimal(_with_point(found["digits"], decimal_comma) + (found["exponent"] or ""))
    if scale := found["scale"]:
        value *= Decimal(_FACTORS.get(scale) or _FACTORS[scale.removesuffix("s")]).normalize()
    return value


def without_dotted_thousands(text: str) -> str:
    """For a language that writes 2500 as 2.500."""
    return re.sub(r"(?<![\d.,])([1-9]\d{0,2})\.(\d{3})(?![.,]?\d)", r"\1\2", text)


def _with_point(digits: str, decimal_comma: bool) -> str:
    """`decimal_comma` settles only 1,234 and 1.234: every other form has one reading."""
    if digits.isdecimal():
        return digits
    marks = re.findall("[.,]", digits)
    *whole, last = re.split("[.,]", re.sub(r"[^\d.,]", "", digits))
    if not marks:
        return last
    if len(marks) > 1:
        groups_only = marks[-1] == marks[0]
    else:
        either = len(last) == 3 and 0 < len(whole[0]) <= 3 and whole[0] != "0"
        groups_only = either and marks[0] == ("." if decimal_comma else ",")
    return "".join(whole) + ("" if groups_only else ".") + last


def _value_of_words(words: str) -> int:
    total = group = 0
    for word in re.split("[ -]", words):
        if word not in SCALES:
            group += SMALL.get(word) or TENS.get(word, 0)
        elif SCALES[word] <= 100:
            group = (group or 1) * SCALES[word]
        elif group or not total:
            total, group = total + (group or 1) * SCALES[word], 0
        else:
            total *= SCALES[word]
    return total + group


class Quantity(NamedTuple):
    text: str
    value: Decimal
    percent: bool
    spelled: bool
    start: int
    end: int
    passage: str
    """The text that `start` and `end` count in."""

    @property
    def before(self) -> str:
        return self.passage[max(self.start - _NEAR, 0) : self.start]

    @property
    def after(self) -> str:
        return self.passage[self.end : self.end + _NEAR]

    @property
    def like_a_year(self) -> bool:
        return len(self.text) == 4 and self.text.isdecimal() and 1500 <= self.value <= 2200

    @property
    def is_aside(self) -> bool:
        """It is what the answer is compared with, or a part of a date or a name."""
        return bool(
            re.search(_AFTER_AN_ASIDE, self.before) or re.match(_BEFORE_A_MONTH, self.after)
        )


def _find_quantities(text: str, decimal_comma: bool) -> list[Quantity]:
    if len(text) > 2 * _EACH_END:
        text = f"{text[:_EACH_END].rpartition(' ')[0]}\n{text[-_EACH_END:].partition(' ')[2]}"
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    read: list[Quantity] = []
    for found in re.finditer(_QUANTITY, text.lower()):
        follows_a_number = bool(read) and read[-1].end == found.start() and not read[-1].like_a_year
        read.append(_quantity(found, decimal_comma, follows_a_number))
    return read


def _quantity(found: re.Match[str], decimal_comma: bool, follows_a_number: bool) -> Quantity:
    value = value_of(found, decimal_comma)
    if found["numerator"]:
        value += Decimal(found["numerator"]) / int(found["denominator"])
    elif found["denominator"]:
        value /= int(found["denominator"])
    if found["half"]:
        value = (value + Decimal("0.5")) * SCALES.get(found["last_scale"], 1)
    is_loss = not follows_a_number and _in_brackets_as_a_loss(found)
    return Quantity(
        text=found[0].strip() if is_loss else found[0].strip("() "),
        value=-value if found["minus"] or is_loss else value,
        percent=bool(found["percent"]),
        spelled=bool(found["words"]),
        start=found.start(),
        end=found.end(),
        passage=found.string,
    )


def _in_brackets_as_a_loss(found: re.Match[str]) -> bool:
    """Accounts write a loss as (1,350). Prose adds a year or a share: "most users (60%) agree"."""
    if not (found["open"] and found["close"]) or re.fullmatch(r" ?\((?:19|20)\d\d\)", found[0]):
        return False
    before = found.string[max(found.start() - _NEAR, 0) : found.start()]
    return not found["percent"] or re.search(_OPENS_A_FIGURE, before) is not None


def gold_quantity(gold: str, decimal_comma: bool) -> Quantity | None:
    """The gold's only number, years aside. A sentence with several is no numeric gold."""
    found = _find_quantities(without_marks(gold), decimal_comma)
    found = [each for each in found if not each.like_a_year] or found
    return found[0] if len(found) == 1 else None


def answer_quantities(
    question: str, answer: str, gold: Quantity, decimal_comma: bool
) -> list[Quantity]:
    """The number after "the answer is" or "=", else the first and the last that could be meant."""
    said = without_question(question, without_reasoning(answer))
    said = said if may_be_a_citation(gold.passage) else without_marks(said)
    concluded = _in_conclusion(said, decimal_comma)
    found = concluded or _find_quantities(said, decimal_comma)
    guesses = {each for pair in pairwise(found) if _leaves_open(*pair) for each in pair}
    found = [each for each in found if not re.search(_AFTER_A_DENIAL, each.before)]
    given = {each.value for each in _find_quantities(question, decimal_comma)}
    for plausible in (
        lambda each: not each.is_aside,
        lambda each: each.like_a_year == gold.like_a_year,
        lambda each: each.value not in given,
        lambda each: each.percent == gold.percent,
        lambda each: not (each.spelled and each.value == 1),
    ):
        found = list(filter(plausible, found)) or found
    ends = found[:1] if concluded or len(found) < 2 else [found[0], found[-1]]
    return [each for each in ends if each not in guesses]


def _in_conclusion(answer: str, decimal_comma: bool) -> list[Quantity]:
    for marker in _CONCLUSIONS:
        *working, conclusion = re.split(marker, answer[-_EACH_END:])
        if working and (found := _find_quantities(conclusion, decimal_comma)):
            return found
    return []


def _leaves_open(one: Quantity, other: Quantity) -> bool:
    """As "41 or 42", "40-50" and "between 40 and 50" do, but not "10 km or 6.2 miles"."""
    between = one.passage[one.end : other.start]
    if between in ("-", "–") or (between == " and " and one.before.endswith("between ")):
        return True
    choice = re.fullmatch(_OR, between)
    if choice is None or not other.after.startswith(choice["unit"] or ""):
        return False
    return one.percent == other.percent and one.value != other.value

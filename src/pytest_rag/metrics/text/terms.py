"""Text as terms, which are equal wherever two spellings mean the same."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

import Stemmer

from pytest_rag.metrics.text.numbers import (
    MONTHS,
    NUMERAL,
    POWER_OF_TEN,
    SCALES,
    SMALL,
    TENS,
    value_of,
)
from pytest_rag.metrics.text.prose import without_tex
from pytest_rag.metrics.text.vocabulary import (
    FILLERS,
    LETTER_UNITS,
    LONG_FORMS,
    NEGATIONS,
    ORDINALS,
    SYNONYMS,
)
from pytest_rag.metrics.text.words import UNSPACED

STOP, PAUSE = ".", ","
"""The terms for the end of a sentence, and for a break within one.

In a script without spaces, such as Chinese or Thai, a term is a whole run of text.
"""

# To the re module, the vowel signs of Indic scripts are not letters.
_LETTER = rf"(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963\u0971-\u0dff])"
_TERM = re.compile(
    rf"[a-z]+(?![^\x00-\x7f])(?:\+\+|#|(?![a-z]))|-?\d+(?:\.\d+)?|{_LETTER}+|[{UNSPACED}]+"
    r"|[.!?;\n。,:()、]"
)
_MARKS = {**dict.fromkeys(".!?;\n。", STOP), **dict.fromkeys(",:()、", PAUSE)}

_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹™®]+")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u0652\u00ad\u200b-\u200d]")
_LOOKALIKES = dict(
    zip("øłđðıþæœ’‘‐‑–—−", (*"olddi", "th", "ae", "oe", *"''----", "-"), strict=True)
)
_LOOKALIKE = re.compile(f"[{''.join(_LOOKALIKES)}]")
_CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound", "¥": "yen", "₹": "rupee"}

# A clue, a pattern and its replacement. Looking for the clue costs far less than the pattern.
_REWRITES = (
    ("00:00:00", r"(?<=\d)[ t]00:00:00\b", ""),
    ("n't", r"n't\b", " not"),
    # Turkish sets its endings off with an apostrophe, which in O'Brien is a part of the name.
    ("'", r"'(?:s|re|ve|ll|d|m)\b|(?<=[a-z])'(?=[a-z]\b)|(?<=\bo)'|(?<=\b[a-pr-z][a-z])'", ""),
    ("non", r"\bnon(?=[a-df-z][a-z]{4})", "non "),
    ("rather than", "rather than", "not"),
    ("instead of", "instead of", "not"),
    ("usd", r"\busd ?(?=\d)", "$"),
    ("eur", r"\beur ?(?=\d)", "€"),
    ("gbp", r"\bgbp ?(?=\d)", "£"),
    *(
        (sign, rf"(?<=\d) ?{re.escape(sign)}(?! ?\d)", f" {name}")
        for sign, name in _CURRENCIES.items()
    ),
    (" second", r"\b(?:per|each|every) second\b", "per seconds"),
    ("^", *POWER_OF_TEN),
    ("+", r"(?<=[a-z]{2})\+(?![+\w])", " plus"),
    ("&", "&", " and "),
    ("%", "%", " percent "),
    ("°", r"° ?c\b", " celsius"),
    ("°", r"° ?f\b", " fahrenheit"),
    (":", r"\b0\d:\d\d\b(?! ?[ap]\.?m|:)", r"\g<0> am"),
    (":", r":(?<=\d:)(?=\d\d\b)", "."),
    ("-", r"-(?<=\b(\d\d)\d\d-)(\d\d)\b(?!-)", r" \1\2"),
    ("0s", r"\b(?=[3-9]0s\b)", "19"),
    ("0s", r"(?<=\d0)s\b", " decade"),
    ("-", r"-(?<=\b[a-z]-)(?=[a-z]\b)", ""),
    ("-", r"-(?<=[\w%]-)(?=\d)", " "),
    ("minus ", r"(?<![\d%] )\bminus (?=\d)", "-"),
    *((long, rf"\b{long}\b", short) for long, short in LONG_FORMS.items()),
)
_DATE_IN_DIGITS = re.compile(r"(?<![\d./-])(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})(?![\d/-]|\.\d)")
_HAS_TWO_MARKS = re.compile(r"[-/.]\d\d?[-/.]\d")
_INITIALS = re.compile(r"\.(?<=\b[a-z]\.)(?=[a-z]\b| )")
# Text from a web page may have lost a space, as in "byAda". JavaScript is one word.
_RUN_TOGETHER = re.compile(r"\b([a-z]{2,20}|The|[A-Z][a-z]{2,20}(?=[A-Z]{2}))(?=[A-Z])")
# The A of "vitamin A" is no article, so it gets a spelling of its own.
_LETTER_A = re.compile(
    r"[Aa](?<![\w.'’/-].)(?:(?=[,)*\"]|\.(?!\w)|\s*$| (?:is|and|or)\b)|(?<=[a-z] A)(?= [a-z]))"
)
_MAY_AS_A_VERB = re.compile(r"may(?<!\wmay)(?= (?:be|have|not)\b)")
_MILLIONS = re.compile(r"M(?<=\dM)\b")
_US = re.compile(r"U\.?S\b(?<!\wUS)(?!\.A)")
_NUMERAL = (
    r"(?=[\d$€£¥₹.]|\b(?:a |ze|on|tw|th[ir]|te|f[oi]|s[ie]|e[il]|ni))"  # Only for speed.
    rf"(?:\b(?P<tens>{'|'.join(TENS)})[ -]"
    rf"(?P<ordinal>{'|'.join(ORDINALS[:9])})\b|{NUMERAL}(?:(?<=\d)(?:st|nd|rd|th)\b)?)"
)
# Later ones stay as they are written, so that a megabyte of figures takes under a second.
_MOST_NUMBERS = 10_000
_PLAIN_FIGURE = re.compile(r"[1-9][0-9]{0,2}(?:,[0-9]{3}){0,5}(?:\.[0-9]?[1-9])?")
_NUMBER_WORDS = frozenset((*SMALL, *TENS, *SCALES, *(f"{scale}s" for scale in SCALES)))
# Numbers are costly to read, and most are plain ones such as 1969, which need no reading.
_FORMATTED = re.compile(
    r"[\d$€£¥₹](?:(?<![1-9])(?<![0-9]0)|(?<=\.\d)|[a-z]|[.,]\d|[ ']\d{3}|[ -][mbt][nir])"
)


def terms(text: str) -> tuple[str, ...]:
    text = _MILLIONS.sub("mn", without_tex(text))
    text = _RUN_TOGETHER.sub(r"\1 ", _LETTER_A.sub("aa", _US.sub("usa", text)))
    text = _with_month_names(folded(_MAY_AS_A_VERB.sub("might", text)))
    for clue, pattern, replacement in _REWRITES:
        if clue in text:
            text = re.sub(pattern, replacement, text)
    text = _INITIALS.sub("", text)
    words = _TERM.findall(text)
    if _FORMATTED.search(text) or not _NUMBER_WORDS.isdisjoint(words):
        words = _TERM.findall(re.sub(_NUMERAL, _in_digits, text, count=_MOST_NUMBERS))
    if not LETTER_UNITS.keys().isdisjoint(words):
        after = pairwise([STOP, *words])
        words = [LETTER_UNITS.get(each, each) if is_number(last) else each for last, each in after]
    return tuple(map(term, words))


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKD", _SUPERSCRIPTS.sub(" ", text)).casefold()
    text = _LOOKALIKE.sub(lambda found: _LOOKALIKES[found[0]], _ACCENTS.sub("", text))
    return unicodedata.normalize("NFC", text)


def _with_month_names(text: str) -> str:
    """Spell out dates such as 2018-05-18, 18.05.2018 and 5/18/2018."""
    return _DATE_IN_DIGITS.sub(_spell_date, text) if _HAS_TWO_MARKS.search(text) else text


def _spell_date(found: re.Match[str]) -> str:
    first, mark, middle, last = found.groups()
    if len(first) == 4:
        year, month, day = first, middle, last
    elif mark == "/" and int(first) <= 12:
        month, day, year = first, middle, last
    else:
        day, month, year = first, middle, last
    if len(year) == 4 and 1 <= int(month) <= 12 and 1 <= int(day) <= 31:
        return f"{MONTHS[int(month) - 1]} {int(day)}, {year}"
    return found[0]


def _in_digits(found: re.Match[str]) -> str:
    if found["tens"]:
        return f" {TENS[found['tens']] + ORDINALS.index(found['ordinal']) + 1} "
    if found[0].isdecimal():
        return str(int(found[0]))
    currency = _CURRENCIES.get((found["currency"] or "").strip(), "")
    # Only for speed: a table has thousands of these.
    if found.lastgroup == "digits" and _PLAIN_FIGURE.fullmatch(found["digits"]):
        return f"{found['digits'].replace(',', '')} {currency}"
    return f"{as_term(value_of(found))} {currency}"


def as_term(value: Decimal) -> str:
    return f"{value.normalize():f}"


@lru_cache(maxsize=50_000)
def term(word: str) -> str:
    word = _MARKS.get(word) or SYNONYMS.get(word, word)
    if word in FILLERS or word in NEGATIONS or not word.isalpha() or not word.isascii():
        return word
    # A stemmer can't be shared between threads, and is cheap to make without its cache.
    stem: str = Stemmer.Stemmer("english", 0).stemWord(word)
    return word if stem in FILLERS or stem in NEGATIONS else stem


def is_number(term: str) -> bool:
    return term[-1].isdecimal()


def is_year(term: str) -> bool:
    return len(term) == 4 and term.isdecimal() and "1000" <= term <= "2200"


def has_content(term: str) -> bool:
    return term not in FILLERS and term not in (STOP, PAUSE)

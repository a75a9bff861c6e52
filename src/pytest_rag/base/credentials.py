"""What a credential looks like, and what the places that hold one are called."""

import re
from collections.abc import Callable
from functools import lru_cache

Mask = Callable[[str], str]
"""From a secret to what stands in for it."""

_VARIABLE = re.compile(
    r"(?:(?:^|_)(?:KEY|PAT)|_(?:PASS|PWD)|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)"
    r"(?:_?\d+|_(?:ID|BASE|DEV|TEST|STAGING|PROD))?$",
    re.IGNORECASE,
)
_KIND_OF_KEY = "api|access|account|private|secret|subscription"
_WORD = rf"(?:(?:{_KIND_OF_KEY})[_-]?key|secret|passw(?:or)?d)"
_FIELD = rf"(?:{_WORD}|token|authorization|cookie|credentials?)"
_CHARACTER = r"""[^\s&;,'"\\<>()\[\]{}]"""
# A small number is a rule's bound, as in no_secret=1, and YOUR_TOKEN is a placeholder.
_VALUE = rf"(?!(?-i:[\d.]{{1,5}}|[A-Z]+(?:_[A-Z]+)+\.?)(?!{_CHARACTER})){_CHARACTER}+"
# Unescaped, a password may hold a slash or an @. Digits before a slash are a port.
_PASSWORD = r"""(?!\d+[/?#,]|\w+\]@)[^\s"'\\<>]{1,200}"""

# Each pattern's one group is the secret, and ends the match.
_USER = rf"://([^/\s:@]*:{_PASSWORD}|[\w-]{{20,}})(?=@)"
_PARAMETER = rf"[?&#;][\w.-]{{0,30}}?(?:{_FIELD}|signature|(?<![a-z])(?:sig|auth|pwd))="
# A short one is more often the name of a page.
_LONG_KEY = r"[?&](?:key|code)=([\w%.~+/=-]{16,})"
_PREFIX = r"sk-|gsk_|pcsk_|hf_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AIza|AKIA|eyJ"
_OTHERS = (
    rf"\b(?-i:((?:{_PREFIX})[\w-]{{16,}}(?:\.[\w-]{{16,}}){{0,2}}))",
    rf"""{_FIELD}\\?['"] ?[:,] ?\[?b?\\?['"]([^'"\\\n]+)""",
    rf"""(?:{_FIELD}|[_-]key|\bpwd) ?= ?b?\\?['"]([^'"\\\n]+)""",
    rf"(?:{_FIELD}|[?&](?:[\w-]{{0,30}}[_-])?key|\bpwd)=({_VALUE})",
    rf"[_-]key=({_CHARACTER}{{16,}})",
    r"\b(?:authorization|cookie): {0,8}([^\n]+)",
    rf"(?:{_WORD}|[_-]token) {{0,8}}[:=] {{0,8}}({_VALUE})",
    r"\bBearer ([\w.~+/=-]{12,})",
    r"\b(?-i:Basic (?![A-Z]?[a-z]+\b)([A-Za-z0-9+/]{12,}=*))",
)
_IN_A_NAME, _IN_CONTENT, _IN_A_MESSAGE = (
    re.compile("|".join(patterns), re.IGNORECASE)
    for patterns in (
        (_USER, rf"{_PARAMETER}({_CHARACTER}{{9,}})"),
        (_USER, rf"{_PARAMETER}({_VALUE})", _LONG_KEY),
        (_USER, rf"{_PARAMETER}({_VALUE})", _LONG_KEY, *_OTHERS),
    )
)
# Every shape holds one of these, which are much quicker to look for.
_HINT = re.compile(
    f"://|key|secret|passw|token|auth|cookie|credential|sig|pwd|code=|bearer|basic|{_PREFIX}".lower()
)
_URL_PASSWORD = re.compile(rf"://[^/\s:@]*:({_PASSWORD})@")
_FIELD_NAME = re.compile(f"{_FIELD}$", re.IGNORECASE)


def is_secret_variable(name: str) -> bool:
    return _VARIABLE.search(name) is not None


def is_secret_field(name: str) -> bool:
    return _FIELD_NAME.search(name) is not None


def password_in(url: str) -> str | None:
    return found[1] if (found := _URL_PASSWORD.search(url)) else None


def in_a_name(text: str, mask: Mask) -> str:
    return _without(_IN_A_NAME, text, mask) if "=" in text or "@" in text else text


def in_content(text: str, mask: Mask) -> str:
    return _without(_IN_CONTENT, text, mask) if "=" in text or "@" in text else text


@lru_cache(maxsize=32)  # A judge's notice comes again with every case.
def in_a_message(text: str, mask: Mask) -> str:
    return _without(_IN_A_MESSAGE, text, mask) if _HINT.search(text.lower()) else text


def _without(shapes: re.Pattern[str], text: str, mask: Mask) -> str:
    def masked(found: re.Match[str]) -> str:
        assert found.lastindex is not None
        return text[found.start() : found.start(found.lastindex)] + mask(found[found.lastindex])

    return shapes.sub(masked, text)

"""When the id that a system returns names a gold document."""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal
from urllib.parse import unquote

DocMatch = Literal["exact", "stem", "url", "glob"]

# A list, since the ends of "report.v2", "J. Smith" and "2301.00234" are part of the name.
_EXTENSION = re.compile(
    r"(?<=.)(?:\.(?:pdf|te?xt|mdx?|markdown|rst|adoc|tex|[xs]?html?|xml|jsonl?|ya?ml|toml|[ct]sv"
    r"|docx?|pptx?|xls[xm]?|od[tsp]|rtf|epub|eml|msg|ipynb|py|log|png|jpe?g|tiff?|gz)){1,3}$"
)
_PATTERNS_TRIED = 20
_URL = re.compile(
    r"(?:[a-z][a-z0-9+.-]{0,30}://)?(?:www\.)?(?P<host>[^/?#]*)(?P<path>[^?#]*)(?P<query>[^#]*)",
    re.IGNORECASE,
)


def matches(gold_id: str, retrieved_id: str, mode: DocMatch) -> bool:
    if gold_id == retrieved_id:
        return True
    if mode == "glob":
        pattern = _folded(gold_id)
        return any(fnmatchcase(_folded(each), pattern) for each in _path_and_name(retrieved_id))
    return document_key(gold_id, mode) == document_key(retrieved_id, mode)


def document_key(doc_id: str, mode: DocMatch) -> str:
    """Ids with the same key name the same document."""
    if mode == "stem":
        return _EXTENSION.sub("", _folded(_path_and_name(doc_id)[1])) or doc_id
    if mode == "url":
        return _page(doc_id) or doc_id
    return doc_id


def mode_that_matches(gold_ids: Iterable[str], retrieved_ids: Iterable[str]) -> DocMatch | None:
    """The strictest mode under which some retrieved id is a gold one."""
    gold, retrieved = list(gold_ids), list(retrieved_ids)
    keyed_modes: tuple[DocMatch, ...] = ("exact", "url", "stem")
    for mode in keyed_modes:
        keys = {document_key(doc_id, mode) for doc_id in gold}
        if any(document_key(doc_id, mode) in keys for doc_id in retrieved):
            return mode
    patterns = [doc_id for doc_id in gold if "*" in doc_id or "?" in doc_id][:_PATTERNS_TRIED]
    if any(matches(pattern, doc_id, "glob") for pattern in patterns for doc_id in retrieved):
        return "glob"
    return None


def _folded(text: str) -> str:
    # macOS gives file names with their accents decomposed.
    return unicodedata.normalize("NFC", text).casefold().strip()


def _path_and_name(doc_id: str) -> tuple[str, str]:
    path = _page(doc_id) if "://" in doc_id else doc_id.replace("\\", "/").rstrip("/")
    return path, path.rpartition("/")[2]


def _page(url: str) -> str:
    """A URL without its scheme, "www.", last slash, tracking parameters and fragment."""
    parts = _URL.match(url.strip())
    assert parts is not None
    path = unquote(parts["path"]).removesuffix("/index.html").rstrip("/")
    parameters = sorted(
        each for each in parts["query"][1:].split("&") if each and not each.startswith("utm_")
    )
    return parts["host"].lower() + path + ("?" + "&".join(parameters) if parameters else "")

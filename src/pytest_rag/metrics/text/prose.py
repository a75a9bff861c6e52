"""What an answer says, without what a language model puts around it.

The patterns are compiled at their first use, since every run imports this module.
"""

import re

from pytest_rag.metrics.text.words import is_unspaced

_PART = r"(?:source|doc|document|passage|context|chunk|excerpt|ref|see page)s?[ :#]{0,2}"
_NUMBERS = r"\d{1,3}(?:(?:[,-] ?|,? and )\d{1,3}){0,9}"
_LABEL = (
    r"(?:source(?:s|\(s\)|_id)?|references|citations?|cite|retrieved from|see also|quellen?"
    r"|fuentes?|font[ei]s?|bron(?:nen)?|来源|出典)[*_ ]{0,3}[:：]"
)
_FILE = r"\w\.(?:pdf|docx?|xlsx?|pptx?|md|txt|html?|csv)\b"
_PLACE = r"\b(?:pp?\.|pages?|section|sec\.|slide|clause|chapter) ?\d|§"
_INSIDE = r"[^()\[\]\n$€£%]{0,200}"
_TARGET = r"\([^()\s]{1,500}\)"
_CITATION = (
    # [1], [^2], 【3†source】, <sup>4</sup>, [KB-567], (document 2) and "according to passage 1"
    r"(?<=.)\[\^?[1-9]\d?(?:, ?\d\d?|[–-]\d){0,9}\^?\]|【\d[^【】]{0,40}】"
    r"|(?<![\dm])<sup>[^<]{0,20}</sup>"
    rf"|(?<=.)\[[a-z]{{1,8}}[-_ ]?\d{{1,9}}\](?!\()|[\[(](?:see )?{_PART}{_NUMBERS}[\])]"
    rf"|according to {_PART}{_NUMBERS}\b"
    # Brackets that name a source, a file or a page.
    rf"|(?<=.)[\[(](?=(?:see|cf|vgl)\b|{_LABEL}|[^,()\[\]\n]{{0,200}}?{_FILE}"
    rf"|(?:(?!\d){_INSIDE}?, )?(?:{_PLACE})){_INSIDE}[\])]"
    # A link that is no part of a sentence, and the address of one that is.
    rf"|(?:(?<=[.!?] )|(?<=\())\[{_INSIDE}\]{_TARGET}(?! ?\w)|(?<=\]){_TARGET}"
)
# After the answer: a line of sources, or a heading and the list below it.
_SOURCES = (
    rf"(?:(?<=[.!?)\]]) |(?<=.)\n{{1,4}})[-—#*_ ]{{0,6}}"
    rf"(?:{_LABEL}[*_ ]{{0,3}}[^\s*_](?:(?![.!?] (?-i:[A-Z][a-z])).)*|retrieved from http.*"
    rf"|(?:{_LABEL}|sources|references)[*_ ]{{0,3}}(?:\n{{1,2}} {{0,8}}[-*•\[\dh].*)+)"
)
_LINK = r"://|\bwww\.|[a-z\d]/[a-z]{3}|(?:^|\s)/\w"
_STRUCK_OUT = r"~~[^~\n]{1,200}~~"
_TEX = (
    (r"(?<!\\)\$(?=[^$\s])((?:[^$\n\\]{0,80}\\.){1,20}[^$\n\\]{0,80})(?<!\s)\$(?!\d)", r" \1 "),
    (r"\\(?:text|math)[a-z]{0,2}\{|\\boxed\{|(?<=,)\}|\{(?=,\})|\\(?=[%$])", ""),
    (r"\\[,;! ()\[\]]", " "),
)
_ITEM_NUMBER = r"(?m)^ {0,8}\d\d?[.)] (?=\S)"
_LIST_IN_A_LINE = r"(?m)(?:^|(?<=: ))1[.)] .{1,500}? 2[.)] .*"
_NUMBER_IN_A_LINE = r"(?<!\S)\d\d?(?=[.)] +[^\s\d])"
_SHORTEST_UNSPACED = 5
_ENGLISH = r"\b(?:the|are|what|which|how|when|who|and|it is|for|with|does|you|this|that|from|by)\b"
_OTHER_LATIN = (
    r"\b(?:der|das|und|ist|wie|het|een|l[ae]s?|est|une|el|los|del|qu[eé]|il|di|não|são|uma?)\b"
)
_TELLING = 2000


def without_reasoning(answer: str) -> str:
    """Reasoning models think aloud first. One that was cut off while thinking has said nothing."""
    said = answer.rpartition("</think>")[2]
    return "" if said.lstrip().startswith("<think>") else said


def without_marks(text: str) -> str:
    """Citations, the numbers of a list's items and struck-out text are no part of an answer.

    They become spaces, so that all else keeps its place.
    """
    for pattern in (_STRUCK_OUT, _SOURCES, _CITATION):
        text = re.sub(pattern, _blank, text, flags=re.IGNORECASE)
    # A single one may be a German date, or a figure that ends its sentence.
    unnumbered, items = re.subn(_ITEM_NUMBER, _blank, text) if "\n" in text else (text, 0)
    text = unnumbered if items > 1 else text
    return re.sub(_LIST_IN_A_LINE, lambda found: re.sub(_NUMBER_IN_A_LINE, _blank, found[0]), text)


def may_be_a_citation(gold: str) -> bool:
    """As "[1, 2]", "faq.pdf" and "RFC 8259" may."""
    in_brackets = [gold, f"({gold})", *([] if gold[:1].isdecimal() else [f"[{gold}]"])]
    is_blank = (not without_marks(f" {each}").strip() for each in in_brackets)
    return any(is_blank) or re.search(_LINK, gold) is not None


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def without_tex(text: str) -> str:
    """The dollar signs around a formula are no currency."""
    for pattern, replacement in _TEX if "\\" in text or "{,}" in text else ():
        text = re.sub(pattern, replacement, text)
    return text


def groups_with_dots(text: str) -> bool:
    """Whether it is in a language that writes 2500 as 2.500."""
    opening = text[:_TELLING].lower()
    return re.search(_OTHER_LATIN, opening) is not None and not has_english(opening)


def has_english(text: str) -> bool:
    return re.search(_ENGLISH, text) is not None


def without_question(question: str, answer: str) -> str:
    """An answer that opens with the question is read from where that ends."""
    asked = question.strip().rstrip("?？. ").lower()
    if " " not in asked and not (is_unspaced(asked) and len(asked) >= _SHORTEST_UNSPACED):
        return answer
    start = answer[: 2 * len(asked) + 50].lower().find(asked)
    rest = answer[start + len(asked) :]
    return answer if start < 0 or rest[:1].isalnum() else f"{answer[:start]} {rest}"

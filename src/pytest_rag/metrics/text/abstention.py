"""Whether a system abstains: it says that it can't answer."""

import re
from collections.abc import Sequence

from pytest_rag.metrics.text.prose import without_reasoning
from pytest_rag.model.response import Response

# The patterns are compiled at their first use, since compiling them all takes milliseconds.

# A system that abstains says so at the start.
_OPENING = 1500

_SOURCE = (
    r"(?:context|document(?:ation)?|passage|text|source|information|material|excerpt|snippet|data"
    r"|article|result|conversation|record|knowledge base|corpus|note|file|evidence|history)s?"
)
_FACTS = r"(?:information|info|answer|mention|details|context|data|evidence|record|knowledge)s?"
_TELL = (
    r"(?:answer|find|determine|say|tell|locate|confirm|provide|help|assist|identify|verify|give)"
)
_NEGATIVE = (
    r"not|no|cannot|unable|never|none|nothing|insufficient|unanswerable|unknown|unsure|unclear"
    r"|impossible|outside|beyond|lacks?|n/a|noanswer|no_answer"
)
_ENGLISH = (
    r"\b(?:i|we) (?:\w+ )?(?:do|did) not (?:\w+ )?(?:know|recall|remember|see|find)\b",
    rf"\b(?:i|we) (?:\w+ )?(?:do not have|have no|lack|found no|see no) (?:\S+ ){{0,4}}"
    rf"(?:{_FACTS}|access|idea|clue|way)\b",
    r"\bi (?:\w+ )?do not have (?:that|this|it|enough)\b",
    rf"\b(?:i|we)(?: am| are| was| were)? (?:\w+ )?(?:cannot|could not|unable to|not able to)"
    rf" (?:\w+ )?{_TELL}\b",
    r"\bi am (?:\w+ )?(?:not (?:\w+ )?(?:sure|certain|aware)|unsure)\b",
    rf"^(?:cannot|could not|unable to) {_TELL}\b|^(?:do not know|no idea|not sure)\b",
    r"\b(?:cannot|could not) be (?:answered|determined)\b|\b(?:unanswerable|not answerable)\b",
    r"\b(?:not possible|impossible) to (?:answer|determine|say|tell)\b",
    rf"\b(?:insufficient|not (?:have )?(?:enough|sufficient)) (?:\w+ )?{_FACTS}\b",
    rf"\b{_FACTS} (?:\w+ )?is (?:insufficient|not (?:available|provided|given|enough))\b",
    r"(?:^|\bthere (?:is|was|are) |\b(?:contains?|provides?|gives?|makes?|ha(?:s|ve)) )"
    r"no (?:(?:relevant|specific|such|clear) )?(?:information|answer|mention|details)\b",
    rf"\bno (?:\w+ ){{0,2}}(?:{_SOURCE}|answer) (?:\w+ )?(?:found|available|retrieved)\b",
    rf"\b{_SOURCE} (?:\w+ ){{0,3}}(?:does|do|did) not (?:\w+ ){{0,2}}(?:say|mention|state|specify"
    rf"|answer|cover|address|discuss|indicate|(?:contain|provide|include|give|have) (?:\w+ ){{0,3}}"
    rf"(?:{_FACTS}|that|this|it|anything))\b",
    rf"\b(?:provided|given|retrieved) {_SOURCE} (?:does|do) not\b|\bcontext does not\b",
    r"^(?:(?:it|they|you) )?(?:(?:does|do|did) not|never) (?:say|mention|specify|state)\b",
    r"\b(?:not|cannot be) (?:\w+ ){0,2}(?:in|by|from|within) (?:the|these|my|our|your) "
    r"(?:\w+ )?(?:context|documents|documentation|passages?|sources|text|knowledge base)\b",
    rf"\b(?:nothing in|none of) the (?:\w+ )?{_SOURCE} (?:\w+ )?"
    r"(?:say|mention|state|answer|cover|address|contain|indicate)",
    rf"\b{_SOURCE} says? nothing\b|\bnot mentioned\b|\b(?:outside|beyond) (?:of )?my\b",
    r"^(?:the answer is )?(?:unknown|unclear|n/a|no_?answer"
    r"|not (?:found|known|specified|stated|provided|available|applicable))$",
)
_OTHER_LANGUAGES = (
    r"ich weiß (?:\w+ )?nicht|weiß ich (?:\w+ )?nicht|keine (?:informationen|ahnung)",
    r"nicht beantworten|je ne (?:le )?sais pas|je ne peux pas répondre|aucune information",
    r"no lo s[eé]\b|no sé|no tengo (?:\w+ )?información|no puedo responder|não sei|non lo so",
    r"ik weet het niet|не знаю|нет информации|не могу ответить",
    r"不知道|无法回答|無法回答|没有相关信息|わかりません|分かりません|모르겠습니다",
)
_IN_ENGLISH = "|".join(_ENGLISH)
_IN_OTHER_LANGUAGES = "|".join(_OTHER_LANGUAGES)
_ANY_NEGATIVE = rf"\b(?:{_NEGATIVE})\b"

_CONTRACTIONS = (
    ("’", "'"),
    ("can't", "cannot"),
    ("can not", "cannot"),
    ("n't", " not"),
    ("dont ", "do not "),
    ("i'm ", "i am "),
    ("there's ", "there is "),
    ("*", ""),
)
_CLAUSE_END = r"[.!?;](?:\s+|$)|\n+|(?=\b(?:but|however|although|though)\b)"
_TURN = (
    r"(?:but|however|although|though|that said|nevertheless"
    r"|(?:from|based on) (?:my own|my general|general) knowledge)\b[, ]*"
)
_PREAMBLE = (
    r"(?:(?:i am )?(?:\w+ )?sorry|i apologi[sz]e|(?:my )?apologies|unfortunately|hmm+|hello"
    r"|thanks|thank you|(?:that is a |that's a )?(?:good|great) question|i (?:searched|looked))\b"
    rf"|(?:\w+ ){{1,3}}{_SOURCE} (?:\w+ )?"
    r"(?:only|discuss|describe|cover|focus|talk|(?:is|are) about)"
)
_NO_ANSWER_EITHER = (
    r"(?:if you|you (?:can|could|may|might|should|would)|please|feel free|try|it (?:may|might) be"
    r" (?:best|worth)|i (?:can|could) (?:help|try|suggest)|i(?: would|'d)? (?:recommend|suggest|be)"
    rf"|i am (?:happy|here)|(?:the|these) (?:\w+ )?{_SOURCE}|(?:it|they) (?:do|does|only))\b"
)


def abstention_words(response: Response, phrases: Sequence[str] | None = None) -> str | None:
    """The words with which the system abstained, or None. The system's own flag comes first."""
    if response.abstained is not None:
        return "abstained=True" if response.abstained else None
    return abstention_words_in(without_reasoning(response.answer), phrases)


def abstention_words_in(text: str, phrases: Sequence[str] | None = None) -> str | None:
    if phrases is not None:
        whole = " ".join(_plain(text).split())
        return next((repr(each) for each in phrases if _holds(whole, _plain(each))), None)
    opening = _plain(text[:_OPENING])
    if foreign := re.search(_IN_OTHER_LANGUAGES, opening[:200]):
        return repr(foreign[0])
    return _in_english(opening) if re.search(_ANY_NEGATIVE, opening) else None


def _plain(text: str) -> str:
    text = text.lower()
    for contraction, full in _CONTRACTIONS:
        text = text.replace(contraction, full)
    return text


def _holds(text: str, phrase: str) -> bool:
    pattern = re.escape(" ".join(phrase.split()))
    return re.search(rf"(?<![a-z]){pattern}(?![a-z])", text) is not None


def _in_english(text: str) -> str | None:
    """It abstains if its first real clause does, and no later "but" offers an answer."""
    found = None
    for piece in re.split(_CLAUSE_END, text):
        clause = " ".join(piece.split()).strip(",\"'[]()<> ")
        turn = re.match(_TURN, clause)
        clause = clause[turn.end() :] if turn else clause
        if not clause:
            continue
        if words := re.search(_IN_ENGLISH, clause):
            found = found or repr(words[0].strip())
        elif found is None:
            if not re.match(_PREAMBLE, clause):
                return None
        elif turn and not re.match(_NO_ANSWER_EITHER, clause):
            return None
    return found

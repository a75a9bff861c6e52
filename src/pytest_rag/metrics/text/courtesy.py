"""Words that are about the conversation, and state nothing: greetings, thanks and offers."""

import re

from pytest_rag.metrics.text.vocabulary import FILLERS, FRAMING, SMALL_TALK

_FEELING = r"(?:happy|glad|delighted|pleased|sorry|here (?:to|for|if))"
_OPENINGS = (
    # Thanks and apologies.
    r"(?:many |big )?thanks\b(?! to\b)|thank you|(?:my |our )?apologies|sorry\b",
    r"no (?:worries|problem)|not a problem|you(?:'re| are) welcome|(?:\w+ ){0,4}pleasure\b",
    r"(?:\S+ ){0,4}(?:good|great|excellent|interesting) question",
    # Greetings and farewells.
    r"(?:hi|hello|hey|dear|greetings|cheers|sincerely)\b|welcome(?: back| to|$)",
    r"all the best|take care$|we look forward",
    r"good (?:morning|afternoon|evening|day|luck)|(?:kind |best |warm )?regards|best wishes",
    r"have an? \w+ (?:day|week|weekend|evening|one|trip)|enjoy (?:your|the rest)",
    # How the speaker feels.
    rf"(?:always )?{_FEELING} (?:to|you|that|i|we)\b|hope(?:fully)? (?:this|that|it|you)",
    r"(?:i|we)(?:'m|'re|'d|'ll| am| are| would| will| do| be| \w+ly| always| so| very| more than)*"
    rf" (?:{_FEELING}|hope|trust|appreciate|apologi[sz]e|understand|value|wish|love"
    r"|can (?:\w+ )?(?:help|assist))\b",
    # What is to come, and offers of more.
    r"let(?: me|'s| us know)|allow me",
    r"(?:give me )?(?:one|a) (?:moment|second)\b(?! \w+ (?:is|are))",
    r"here(?:'s| is| are) (?:what|how|an? |the \w+ \w+$)|feel free|do(?:n't| not) hesitate",
    r"(?:is there )?anything else|wishing you|(?:if|should|whenever) (?:you|there|anything) "
    r"(?:\S+ ){0,4}(?:questions?|else|unclear|help|assistance|me)\b",
    # Other languages.
    r"(?:vielen dank|danke|hallo|guten tag|gerne?|ich hoffe|gute frage)\b",
    r"(?:muchas )?gracias\b(?! a )",
    r"(?:hola|espero que|merci|bonjour|j'espère|n'hésitez pas|grazie(?! a)|ciao|spero che)\b",
    r"obrigad[oa]|olá|bedankt|ik hoop|спасибо|здравствуйте|надеюсь",
    r"[你您]好|谢谢|感谢|希望[这对能]|こんにちは|ありがとう",
)
_COURTESY = rf"(?i)\W*(?:(?:and|so|but|please|just|again|well) ){{0,2}}(?:{'|'.join(_OPENINGS)})"
_CLAUSE_START = (
    r"(?<=[,;:.!?] )|(?<=[\n—，。！、])|(?<= [-–] )|(?= but )"
    r"|(?<= you| say|know|firm|port|note|lain)(?= that )"
)
_A_FACT = r"\d|@|://|www\.|\b(?:yes|no)$"
_WORD = r"[^\W\d_]{3,}"
_START = 5
_TALK = frozenset(word[:_START] for word in (*FILLERS, *FRAMING, *SMALL_TALK))
_MOST_OTHER_WORDS = 2
_LONGEST = 200


def without_courtesy(text: str) -> str:
    """Clause by clause, since "Sorry, we are closed" does state something."""
    return "".join(map(_stated, re.split(_CLAUSE_START, text)))


def is_courtesy(clause: str) -> bool:
    return bool(clause) and not _stated(clause)


def _stated(clause: str) -> str:
    """What follows the courtesy, if it says more than a courtesy does."""
    start = clause[:_LONGEST].replace("’", "'").rstrip(" .,:;!?*_\n")
    if not (opening := re.match(_COURTESY, start)):
        return clause
    rest = clause[opening.end() :]
    plain = rest.lower().strip(" .,:;!?*_\n")
    others = [word for word in re.findall(_WORD, plain) if word[:_START] not in _TALK]
    return rest if len(others) > _MOST_OTHER_WORDS or re.search(_A_FACT, plain) else ""

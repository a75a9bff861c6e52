"""Words that are about the conversation, and state nothing: greetings, thanks and offers."""

import re

_FEELING = r"(?:happy|glad|delighted|pleased|sorry|here (?:to|for|if))"
_OPENINGS = (
    # Thanks and apologies.
    r"(?:many |big )?thanks\b(?! to\b)|thank you|(?:my |our )?apologies|sorry\b",
    r"no (?:worries|problem)|not a problem|you(?:'re| are) welcome|(?:\w+ ){0,4}pleasure\b",
    r"(?:\S+ ){0,4}(?:good|great|excellent|interesting) question",
    # Greetings and farewells.
    r"(?:hi|hello|hey|dear|greetings|cheers)\b|welcome(?: back| to|$)|all the best|take care$",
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
    r"(?:vielen )?dank|hallo|guten tag|gerne?\b|ich hoffe|gute frage|(?:muchas )?gracias(?! a )",
    r"hola\b|espero que|merci\b|bonjour|j'espère|n'hésitez pas|grazie(?! a)|ciao|spero che",
    r"obrigad|olá|bedankt|ik hoop|спасибо|здравствуйте|надеюсь",
    r"[你您]好|谢谢|感谢|希望[这对能]|こんにちは|ありがとう",
)
_COURTESY = rf"\W*(?:(?:and|so|but|please|just|again|well) ){{0,2}}(?:{'|'.join(_OPENINGS)})"
_CLAUSE_START = (
    r"(?<=[,;:.!?] )|(?<=[\n—，。！、])|(?<= [-–] )|(?= but )"
    r"|(?<= you| say|know|firm|port|note|lain)(?= that )"
)
_A_FACT = r"\d|@|://|www\."
_LONGEST = 200


def without_courtesy(text: str) -> str:
    """Clause by clause, since "Sorry, we are closed" does state something."""
    return "".join(clause for clause in re.split(_CLAUSE_START, text) if not is_courtesy(clause))


def is_courtesy(clause: str) -> bool:
    """One that gives a figure or an address states something, however kindly."""
    plain = clause.lower().replace("’", "'").strip(" .,:;!?*_\n")
    return (
        len(plain) < _LONGEST and bool(re.match(_COURTESY, plain)) and not re.search(_A_FACT, plain)
    )

"""The ways in which a system says that it can't answer, in lower case and without contractions.

They are compiled at their first use, since compiling them all takes milliseconds.
"""

_SOURCE = (
    r"(?:context|document(?:ation)?|passage|text|source|information|material|excerpt|snippet|data"
    r"|article|result|conversation|record|knowledge base|corpus|note|file|evidence|history|docs"
    r"|handbook|manual|guide|faq|report|catalog(?:ue)?|content|page|section|filing)s?"
)
_GIVEN = r"(?:provided|given|retrieved|supplied|available|shared|uploaded|attached)"
_FACTS = (
    r"(?:information|info|answer|mention|detail|context|data|evidence|record|knowledge|reference"
    r"|indication|guidance|specifics)s?"
)
# What a system does to answer, and what its sources do.
_KNOW = r"(?:answer|find|determine|say|tell|locate|confirm|help|assist|identify|verify)"
_TELL = (
    rf"(?:{_KNOW}|provide|give|share|disclose|reveal|discuss|comment|advise|speak|respond|access"
    r"|see|read|retrieve|look|calculate|establish|infer|predict|state|check|pinpoint|do that)"
)
_CANNOT = r"(?:\w+ ){0,2}(?:cannot|could not|unable to|not (?:be |been )?able to|can neither)"
_STATE = (
    r"(?:(?:mention|cover|address|discuss|explain|answer|detail)(?:e?s|ed|n)?"
    r"|(?:stat|indicat|describ|outlin)e[sd]?|specif(?:y|ie[sd])|says?|comes? up)"
)
_SOME = r"(?:\S+ ){0,3}"
_ENGLISH = (
    # The speaker doesn't know, can't tell or may not.
    r"\b(?:i|we) (?:\w+ )?(?:do|did) not (?:\w+ )?(?:know|recall|remember|see|find)\b",
    r"\b(?:i|we(?! .{0,99} your)) (?:\w+ )?(?:do not (?:\w+ ){0,2}have|have no|lack|found no"
    rf"|see no) (?:\S+ ){{0,4}}(?:{_FACTS}|access|idea|clue|way|permission|ability|visibility)\b",
    r"\bi (?:\w+ )?(?:do not have(?! (?:\w+ )?(?:opinion|feeling|belief|preference))"
    r"|have not (?:been given|got|found)|was not given|(?:found|have|see) nothing)\b",
    rf"\bi {_CANNOT} (?:\w+ )?{_TELL}\b",
    # "We can't give refunds" is a company's answer.
    rf"\bwe {_CANNOT} (?:\w+ )?(?:{_KNOW}|(?:provide|give) {_SOME}{_FACTS})\b",
    r"\bi am (?:\w+ )?(?:unsure|not (?:\w+ ){0,2}(?:sure|certain|aware|allowed|permitted|liberty"
    r"|authori[sz]ed|position|designed|equipped|trained|qualified))\b",
    r"\bnot something (?:that )?i\b|\bi (?:\w+ ){1,3}(?:decline|pass on|only be guessing)\b"
    r"|\bnot \w+ to me\b",
    rf"^(?:cannot|could not|unable to) {_TELL}\b(?! your\b)"
    r"|(?:^|, )(?:do not know|no idea|not sure)\b",
    # It is not theirs to answer.
    r"\bi (?:can only|am only (?:\w+ ){1,2}to) "
    r"(?:answer|discuss|provide|talk|(?:help|assist)(?! in\b))",
    r"\b(?:outside|beyond|out of|not within) "
    r"(?:of )?(?:the \w+ of )?(?:my|what i|(?:what )?this assistant)\b",
    # Nobody could answer.
    r"\b(?:cannot|could not) be (?:answered|determined)\b|\b(?:unanswerable|not answerable)\b",
    r"\b(?:cannot|could not) be (?:calculated|established|confirmed|inferred|identified) "
    r"(?:from|based)",
    r"\b(?:not possible|impossible|no way) (?:for me )?to "
    r"(?:answer|determine|say|tell|identify|know|calculate|work (?:\w+ )?out)\b",
    # The facts are lacking.
    rf"\b(?:insufficient|not (?:have )?(?:enough|sufficient)) (?:\w+ )?{_FACTS}\b",
    rf"\b{_FACTS} (?:\w+ )?is (?:insufficient|unavailable|not "
    r"(?:available|provided|given|enough))\b",
    r"(?:^|\bthere (?:is|was|are) |\b(?:contains?|provides?|gives?|makes?|ha(?:s|ve)) )"
    r"no (?:(?:relevant|specific|such|clear) )?(?:information|answer|mention|details)"
    r"(?:$| (?:(?:is|are|was|were) )?(?:available|found|(?:provided|given)(?! to| out)"
    r"|about|on|of|in|regarding|to|as to|here|that)\b)",
    rf'(?<!")\bno (?:\w+ ){{0,2}}(?:{_SOURCE}|answer|entries|matches) '
    r"(?:\w+ )?(?:found|available|retrieved)\b",
    rf"\b(?:my|the) search {_SOME}(?:no|not|nothing)\b|\bcame up empty\b",
    # The sources don't say.
    rf"\b{_SOURCE} {_SOME}(?:does|do|did) not (?:\w+ ){{0,2}}(?:{_STATE}"
    rf"|(?:contain|provide|include|give|have|offer) {_SOME}(?:{_FACTS}|that|this|it|anything))\b",
    r"\b(?:does|do|did) not (?:say|mention) anything\b|\b(?:was|were) not retrieved\b",
    rf"\b{_GIVEN} {_SOURCE} (?:does|do) not\b|\bcontext does not\b|\bnot mentioned\b",
    r"^(?:(?:it|they|you) )?(?:(?:does|do|did) not|never) (?:say|mention|specify|state)\b",
    r"\b(?:not|cannot be|missing|absent|outside) (?:\w+ ){0,2}(?:in|by|from|within|among|of) "
    r"(?:any of )?"
    rf"(?:what i|(?:the|these|my|our|your) (?:{_GIVEN} {_SOURCE}|{_SOURCE} (?:{_GIVEN}|i)|(?:\w+ )?"
    r"(?:context|documents|documentation|passages?|excerpts?|sources|text|knowledge base)))\b",
    rf"\b(?:not|no {_SOME}is) (?:\w+ )?(?:{_STATE}|given|listed|shown) (?:anywhere )?in (?:the|our)"
    rf" {_SOME}{_SOURCE}\b",
    rf"\b(?:nothing in|none of|neither of) (?:them|the {_SOME}{_SOURCE}) "
    rf"{_SOME}(?:{_STATE}|contain)",
    rf"\b{_SOURCE} {_SOME}(?:(?:says?|ha(?:s|ve)|contains?) nothing|lacks? {_SOME}{_FACTS})\b",
    r"\bsilent (?:on|about|regarding)\b",
    r"^(?:the answer is )?(?:unknown|unclear|n/a|no_?answer"
    r"|not (?:found|known|specified|stated|provided|available|applicable))$",
)
IN_ENGLISH = "|".join(_ENGLISH)
ANY_NEGATIVE = (
    r"\b(?:not|no|cannot|unable|never|none|neither|nothing|insufficient|unanswerable|unknown|unsure"
    r"|unclear|unavailable|impossible|outside|out of|beyond|lacks?|n/a|no_?answer|only|silent"
    r"|missing|absent|empty|decline|pass on)\b"
)

# In Dutch, French, German, Italian, Portuguese and Spanish, whose order of words is freer, a clause
# abstains if it has a negative and one of the subjects below, in any order.
FOREIGN_NEGATIVE = (
    r"\b(?:nichts?|kein\w*|niets?|geen|ne|n'\w+|aucune?|rien|non|nessun\w*|não|nenhum\w*|nada"
    r"|ning[uú]n\w*"
    r"|no (?:se|lo|l[ae]|me|he|hay|est\w+|tengo|puedo|sé|dispon\w+|encuentr\w+|aparece\w*|cuent\w+"
    r"|consta|figura|contien\w+|incluy\w+|mencion\w+|especific\w+|indic\w+|es posible)|imposible)\b"
)
_I_CAN = r"(?:kann?|konnte|kon|darf|mag|weiß|weet|habe?|heb|finde?|vind|liegen|bin|ben)"
FOREIGN_SUBJECTS = (
    # The speaker.
    rf"\b(?:(?:ich|ik) {_I_CAN}|{_I_CAN} (?:ich|ik|mir)|je n[e']|puedo|tengo|dispongo|encuentro"
    r"|estoy|sé|lo se|he (?:podido|encontrado)"
    r"|posso|riesco|sono in grado|achei|riuscit[oa]|trovo|ho|lo so|tenho|sei|consigo|consegui"
    r"|encontrei)\b",
    # Answering.
    r"\b(?:beantwoord|beantwort|répondre|respond[ée]r|contestar|saber\b|rispondere|consta\b)",
    # The sources, as a place or as what tells.
    r"\b(?:in|im|aus|uit|en|dans|ne[il]|nell[ae]|n[oa]s?) "
    r"(?:\w+ ){0,2}(?:dokument|document|unterlagen"
    r"|[ck]ontext|contest|texte?n?\b|quellen|bronnen|fuentes|fonti|fontes|extraits|material)",
    r"^(?:les?|l[oa]s?|el|l'|di?e|der|het|il?|[oa]s?)"
    r" ?(?:\w+ )?(?:dokument|document|unterlagen|[ck]ontext"
    r"|contest|extraits|quellen|bronnen|fuentes).{0,99}\b(?:enth[aä]lt|erwähn|précis|men[tczs]ion"
    r"|conti[e]n|contêm"
    r"|indi[cq]|e?specific|bevat|vermeld)",
    # Facts that are not at hand.
    r"\b(?:informa\w+|angaben|datos|gegevens)\b.{0,99}\b(?:vor$|gefunden|verfügbar|disponib|beschikbaar"
    r"|dazu)"
    r"|\b(?:gibt es|hay|y a|ci sono|há) (?:\w+ ){0,2}(?:informa|angaben|datos)"
    r"|^(?:keine informationen|keine ahnung|aucune information)\b"
    r"(?!.{0,99} (?:wird|werden|n'est|ne))",
)
FOREIGN_THAT = r"(?<=.) (?:dass|que|che|dat) "
OTHER_LANGUAGES = (
    r"\bdesconozco\b|\b(?:ich kann nur|ich kann (?:ihnen|dir) nur|ik kan (?:u |je )?alleen"
    r"|s[oó]lo p(?:uedo|osso)"
    r"|posso (?:solo|aiutar\w+ solo)|só posso|je (?:ne )?peux (?:seulement|uniquement))\b"
    r"|\b(?:außerhalb mein|fuera de mi|en dehors de m|fuori d\w+ mi|esula d|fora d\w+ m"
    r"|buiten mijn)"
    r"|не знаю|нет информации|не могу ответить"
    r"|不知道|无法回答|無法回答|没有相关信息|わかりません|分かりません|모르겠습니다"
)

_BUT = r"but|however|although|though"
_FOREIGN_BUT = r"aber|jedoch|maar|mais|pero|sin embargo|ma|mas|tuttavia|porém"
CLAUSE_END = rf"[.!?;](?:\s+|$)|\n+|(?=\b(?:{_BUT})\b)|, (?=(?:{_FOREIGN_BUT})\b)"
TURN = (
    rf"(?:{_BUT}|{_FOREIGN_BUT}|that said|nevertheless"
    r"|(?:from|based on) (?:my own|my general|general) knowledge)\b[, ]*"
)
# What may come before an abstention, and what after its "but".
PREAMBLE = (
    r"(?:unfortunately|hmm+|i (?:\w+ )?(?:searched|looked|checked|reviewed|found a "
    r"(?:reference|mention))|lo siento|lo lamento|désolée?"
    r"|je suis désolée?|mi dispiace|desculpe|(?:es )?tut mir leid|het spijt me)\b"
    rf"|(?:\w+ ){{1,3}}{_SOURCE} (?:\w+ )?(?:only|discuss|describe|cover|focus|talk|deal|refer"
    r"|point|(?:is|are) about"
    r"|(?:has|have|contains?|includes?|lists?) "
    rf"{_SOME}(?:heading|section|chapter|title|entry|link))"
)
NO_ANSWER_EITHER = (
    r"(?:if you(?! (?:mean|(?:are|'re) (?:referring|asking)))|you "
    r"(?:can|could|may|might|should|would)|please|feel free|try|it (?:may|might) be"
    r" (?:best|worth)|i (?:can|could) (?:help|try|suggest)|i(?: would)? (?:recommend|suggest|be)"
    rf"|i am (?:happy|here)|(?:the|these) (?:\w+ )?{_SOURCE}|(?:it|they) (?:do|does|only)"
    r"|sie können|bitte|vous pouvez|puedes?|puoi|può|você pode|u kunt)\b"
)

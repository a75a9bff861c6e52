"""The ways in which a system says that it can't answer, in lower case and without contractions.

They are compiled at their first use, since compiling them all takes milliseconds.
"""

_DOCUMENT = (
    r"(?:context|document(?:ation)?|passage|text|source|material|excerpt|snippet|article|docs"
    r"|knowledge base|corpus|handbook|manual|guide|faq|report|catalog(?:ue)?|filing)s?"
)
_SOURCE = (
    rf"(?:{_DOCUMENT}|(?:information|data|result|conversation|record|note|file|evidence|history)s?)"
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
_SOME = r"(?:(?!says? |states? )\S+ ){0,3}"
_ENGLISH = (
    # The speaker doesn't know, can't tell or may not.
    r"\b(?:i|we) (?:\w+ )?(?:do|did) not (?:\w+ )?(?:know|recall|remember|see|find)\b",
    r"\b(?:i|we) (?:\w+ )?(?:do not (?:\w+ ){0,2}have|have no|lack|found no"
    rf"|see no) (?:\S+ ){{0,4}}(?:{_FACTS}|access|idea|clue|way|permission|ability|visibility)\b",
    r"\bi (?:\w+ )?(?:do not have(?! to | your | (?:\w+ )?(?:opinion|feeling|belief))"
    r"|have not (?:been given|got|found)|was not given|(?:found|see) nothing"
    r"|have nothing (?:on|about))\b",
    rf"\bi {_CANNOT} (?:\w+ )?{_TELL}\b",
    # "We can't give refunds" is a company's answer.
    rf"\bwe {_CANNOT} (?:\w+ )?(?:{_KNOW}|(?:provide|give) (?:th(?:at|is)|{_SOME}{_FACTS}))\b",
    r"\bi am (?:\w+ )?(?:unsure|not (?:\w+ ){0,2}(?:sure|certain|aware|allowed|permitted|liberty"
    r"|authori[sz]ed|position|designed|equipped|trained|qualified))\b",
    r"\bnot something (?:that )?i\b|\bi (?:\w+ ){1,3}(?:decline|pass on|only be guessing)\b"
    r"|\bnot \w+ to me\b",
    rf"^(?:cannot|could not|unable to) {_TELL}\b(?! your (?!answer|question))"
    r"|(?:^|, )(?:do not know|no idea|not sure)\b",
    # It is not theirs to answer.
    r"\bi (?:can only|am only (?:\w+ ){1,2}to) "
    r"(?:answer|discuss|provide|talk|(?:help|assist)(?! in\b))",
    r"\b(?:outside|beyond|not within|out of(?= my (?:scope|area|remit|expertise))) "
    r"(?:of )?(?:the \w+ of )?(?:my|what i|(?:what )?this (?:\w+ )?assistant)\b",
    # Nobody could answer.
    r"\b(?:cannot|could not) be (?:answered|determined)\b|\b(?:unanswerable|not answerable)\b",
    r"\b(?:cannot|could not) be (?:calculated|established|confirmed|inferred|identified"
    r"|worked out) (?:from|based)",
    r"\b(?:not possible|impossible|no way) (?:for me )?to "
    r"(?:answer|determine|say|tell|identify|know|calculate|work (?:\w+ )?out)\b",
    # The facts are lacking.
    rf"\b(?:insufficient|not (?:have )?(?:enough|sufficient)) (?:\w+ )?{_FACTS}\b",
    rf"\b{_FACTS} (?:\w+ )?is (?:insufficient|not (?:available|provided|given|enough))\b",
    r"(?:^|\bthere (?:is|was|are) |\b(?:contains?|provides?|gives?|makes?|ha(?:s|ve)) )"
    r"no (?:(?:relevant|specific|such|clear) )?(?:information|answer|mention|details)"
    # "No information is sold" is an answer.
    r"\b(?! (?:is|are|will be|gets?) (?!(?:\w+ )?(?:available|found|known|listed|mentioned|included"
    r"|present|(?:provided|given)(?! to| out))))(?! leaves?)",
    rf'(?<!")\bno (?:\w+ ){{0,2}}(?:{_SOURCE}|answer|entries|matches) '
    r"(?:\w+ )?(?:found|available|retrieved)\b",
    rf"\bmy search {_SOME}(?:no|not|nothing)\b|\bcame up empty\b",
    # The sources don't say.
    rf"\b{_SOURCE} (?!the ){_SOME}(?:does|do|did) not (?:\w+ ){{0,2}}(?:{_STATE}"
    rf"|(?:contain|provide|include|give|have|offer) {_SOME}(?:{_FACTS}|that|this|it|anything))\b",
    r"\b(?:does|do|did) not (?:say|mention) anything\b",
    rf"\b{_GIVEN} {_SOURCE} (?:does|do) not\b|\bcontext does not\b|\bnot mentioned\b",
    r"^(?:(?:it|they|you) )?(?:(?:does|do|did) not|never) (?:say|mention|specify|state)\b",
    r"\b(?:not|never|cannot be|missing|absent|unclear) (?:\w+ ){0,2}(?:in|by|from|within|among|of) "
    r"(?:any of )?"
    rf"(?:what i|(?:the|these|my|our|your) (?:{_GIVEN} {_SOURCE}|{_SOURCE} (?:{_GIVEN}|i)|(?:\w+ )?"
    r"(?:context|documents|documentation|passages?|excerpts?|sources|text|knowledge base)))\b",
    rf"\b(?:not|no {_SOME}is) (?:\w+ )?(?:{_STATE}|given|listed) (?:anywhere )?in (?:the|our)"
    rf" {_SOME}{_DOCUMENT}\b",
    rf"\b(?:nothing in|none of|neither of) (?:them|the {_SOME}{_SOURCE}) "
    rf"{_SOME}(?:{_STATE}|contain|give)",
    rf"\b{_SOURCE} {_SOME}(?:(?:says?|ha(?:s|ve)|contains?) nothing|lacks? {_SOME}{_FACTS})\b",
    rf"\b(?:{_DOCUMENT} (?:\S+ ){{0,4}}|they are )silent\b",
    r"^(?:the answer is )?(?:unknown|unclear|n/a|no_?answer"
    r"|not (?:found|known|specified|stated|provided|available|applicable))$",
)
IN_ENGLISH = "|".join(_ENGLISH)
ANY_NEGATIVE = (
    r"\b(?:not|no|cannot|unable|never|none|neither|nothing|insufficient|unanswerable|unknown|unsure"
    r"|unclear|impossible|outside|out of|beyond|lacks?|n/a|no_?answer|only|silent"
    r"|missing|absent|empty|decline|pass on)\b"
)

# In Dutch, French, German, Italian, Portuguese and Spanish, whose order of words is freer, a clause
# abstains if it has a negative and one of the subjects below, in any order.
FOREIGN_NEGATIVE = (
    r"\b(?:nichts?|kein\w*|niets?|geen|ne|n'\w+|aucune?|rien|non(?!-)|nessun\w*|não|nenhum\w*|nada"
    r"|ning[uú]n\w*"
    r"|no (?:se|lo|l[ae]|me|he|hay|est\w+|tengo|puedo|sé|dispon\w+|encuentr\w+|aparece\w*|cuent\w+"
    r"|consta|figura|contien\w+|incluy\w+|mencion\w+|especific\w+|indic\w+|es posible)|imposible)\b"
)
_I_CAN = r"(?:kann?|konnte|kon|darf|mag|weiß|weet|habe?|heb|finde?|vind|liegen|bin|ben)"
_FOREIGN_SOURCE = (
    r"(?:do[ck]ument|unterlagen|[ck]onte[xs]t|te[xs]t[eo]?[ns]?\b|quellen|bronnen|fuentes|font[ei]s?\b"
    r"|extraits|material)"
)
_FOREIGN_FACTS = r"(?:informa\w+|angaben|datos|gegevens)"
FOREIGN_SUBJECTS = (
    # The speaker.
    rf"\b(?:(?:ich|ik) {_I_CAN}|mir nicht bekannt|{_I_CAN} (?:ich|ik|mir)|je n[e']|puedo|tengo"
    r"|dispongo|encuentro|estoy|sé|lo se|he (?:podido|encontrado)|posso|riesco|sono in grado"
    r"|riuscit[oa]|trovo|ho|lo so|tenho|sei|consigo|consegui|encontrei|achei)\b",
    # Answering.
    r"\b(?:beantwoord|beantwort|répondre|responder|contestar|saber|saprei|rispondere|consta\b)",
    # The sources, as a place or as what tells.
    rf"\b(?:in|im|aus|uit|en|dans|ne[il]|nell[ae]|n[oa]s?) (?:\w+ ){{0,2}}{_FOREIGN_SOURCE}",
    rf"^(?:les?|l[oa]s?|el|l'|di?e|der|het|il?|[oa]s?) ?(?:\w+ )?{_FOREIGN_SOURCE}.{{0,99}}\b"
    r"(?:enth[aä]lt|erwähn|précis|fourni|men[tczs]ion|cont[iêe]|indi[cq]|e?specific|bevat|vermeld)",
    # Facts that are not at hand.
    rf"\b{_FOREIGN_FACTS}\b.{{0,99}}\b(?:vor$|gefunden|verfügbar|disponib|vorhanden|beschikbaar|dazu)",
    rf"\b(?:gibt es|es gibt|hay|y a|ci sono|há) (?:\w+ ){{0,2}}{_FOREIGN_FACTS}",
    r"^(?:keine informationen|aucune information)\b(?!.{0,99} (?:wird|werden|n'est|ne))",
)
# A clause that tells the user what to do, and what follows "that", say nothing of the speaker.
FOREIGN_ANSWER = r"^(?:sie|du|vous|tu|usted|você|u) .*|(?<=.) (?:dass|que|che|dat) .*"
OTHER_LANGUAGES = (
    r"ich weiß (?:\w+ )?nicht|weiß ich (?:\w+ )?nicht|keine ahnung|je ne (?:le )?sais pas",
    r"\b(?:no lo s[eé]|no sé|desconozco|não sei|non lo so|ik weet het niet)\b",
    r"^[^.]*\b(?:ich kann (?:ihnen |dir )?nur|ik kan (?:u |je )?alleen|s[oó]lo p(?:uedo|osso)"
    r"|só posso|posso (?:aiutar\w+ )?solo|je peux (?:seulement|uniquement))\b",
    r"\b(?:außerhalb meine[rs]|fuera de mis?|en dehors de m(?:a|on|es)|(?:fuori|esula) d\w+ mi[aeo]"
    r"|fora d\w+ m(?:eu|inha)s?|buiten mijn)\b",
    r"не знаю|нет информации|не могу ответить",
    r"不知道|无法回答|無法回答|没有相关信息|わかりません|分かりません|모르겠습니다",
)
# A system that can't look into an account may still explain what to do.
CANNOT_LOOK = r"\b(?:access|see|check|look)$"

BUT = r"but|however|although|though"
_FOREIGN_BUT = r"aber|jedoch|maar|mais|pero|sin embargo|ma|mas|tuttavia|porém"
CLAUSE_END = rf"[.!?;](?:\s+|$)|\n+|(?=\b(?:{BUT})\b)|, (?=(?:{_FOREIGN_BUT})\b)"
TURN = (
    rf"(?:{BUT}|{_FOREIGN_BUT}|that said|nevertheless"
    r"|(?:from|based on) (?:my own|my general|general) knowledge)\b[, ]*"
)
# What may come before an abstention, and what after its "but".
PREAMBLE = (
    r"(?:(?:i am )?(?:\w+ )?sorry|thanks|thank you|hello|hi|unfortunately|hmm+"
    r"|your question|you(?: are|'re)? ask\w*"
    r"|i (?:\w+ )?(?:(?:searched|looked|checked|reviewed)(?!.* and )|found a "
    r"(?:reference|mention))|lo siento|lo lamento|désolée?"
    r"|je suis désolée?|mi dispiace|desculpe|entschuldigung|(?:es )?tut mir leid|het spijt me)\b"
    rf"|(?:\w+ ){{1,3}}(?:{_SOURCE}|page) (?:\w+ )?(?:only|discuss|describe|cover|focus|talk|deal"
    r"|refer|point|(?:is|are) about"
    r"|(?:has|have|contains?|includes?|lists?) "
    rf"{_SOME}(?:heading|section|chapter|title|entry|link))"
    r"|there is an? (?:heading|section|link|reference)|(?:\S+ ){1,4}(?:points|refers) to an?\b"
)
NO_ANSWER_EITHER = (
    r"(?:if you(?! (?:mean|(?:are|'re) (?:referring|asking)))|you "
    r"(?:can|could|may|might|should|would)|please|feel free|try|it (?:may|might) be"
    r" (?:best|worth)|i (?:can|could) (?:help|try|suggest)|i(?: would)? (?:recommend|suggest|be)"
    rf"|i am (?:happy|here)|(?:the|these) (?:\w+ )?{_SOURCE}|(?:it|they) (?:do|does|only)"
    r"|sie können|bitte|vous pouvez|puedes?|puoi|può|você pode|u kunt)\b"
)

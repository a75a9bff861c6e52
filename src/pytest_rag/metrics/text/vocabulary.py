"""What the rules know of language. It is general: nothing here names an answer."""

from pytest_rag.metrics.text.numbers import MONTHS


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _synonyms(groups: str) -> dict[str, str]:
    """From each word to the first of its group."""
    return {word: group.split()[0] for group in groups.split(",") for word in group.split()}


FILLERS = _set(
    "a an the of in on at to for from by with as and or but is are was were be been being it its "
    "this that these those he she his her him they them their we our you your there has have had "
    "do does did will would can could shall should so if than then into which who whom what when "
    "where how why s also about around approximately roughly nearly almost circa some very "
    "mr mrs ms dr sir dame jr sr inc ltd llc "
    "der die das den dem des ein eine und ist im le la les un une et est de du el los las y en es"
)
FRAMING = _set(
    "i me my us itself themselves yourself may might must all any both each either few many much "
    "other another such same several various own only just even still yet too quite rather because "
    "since while whereas although though however therefore thus hence moreover furthermore "
    "additionally addition finally overall instead otherwise whether through during between among "
    "within across along out off upon via towards due like etc well here now something anything "
    "everything someone anyone whose whatever eg ie "
    "passage document context source text article information answer question provided given based "
    "according mention state say note noting worth important summary summarize conclusion follow "
    "step example instance please sure certainly absolutely course okay ok alright hope help "
    "involve specific main suggest indicate typically generally usually often especially vary "
    "having regarding ensure"
)
"""Words that frame a claim, and that a long answer may add or leave out."""
SMALL_TALK = _set(
    "ask tell say talk chat mean meant understand misunderstood thank goodbye bye need want like "
    "look see find check sort clear up thing word go ahead away next more get got stuck shout "
    "give worry together soon again right short quick detail assistant virtual support team happy "
    "shopping good great day today further reach touch anytime useful "
    "contact customer service visit website additional concern assistance patience message "
    "asking asked reaching helps helpful things questions feel know else"
)
"""A sentence with no other words, framing and negations aside, claims nothing."""
DENIALS = _set("not no never neither nor cannot non nicht pas nao не")
NEGATIONS = DENIALS | _set("without kein keine keinen")
WITHIN_A_DENIAL = _set(
    "longer actually currently really think believe considered located e mehr plus"
)
"""Words that may stand between "not" and what it denies, as fillers may."""
CONJUNCTIONS = _set("and und et и")
UPWARD = _set("over above more least after gained higher")
DOWNWARD = _set("under below less fewer most before lower")
TITLES = _set(
    "president king queen prince princess emperor pope saint lord lady general captain admiral "
    "justice judge senator governor minister chancellor professor doctor reverend actor actress "
    "singer author director manager chair secretary dean coach "
    "mount lake river probably likely perhaps maybe answer"
)
"""Words that may stand beside a name without making it another name."""
YES = _set("yes yeah yep true correct ja oui si sim да 是 是的 对 はい 네")
NO = _set("no nope false incorrect nein non nao nee нет 否 不 不是 不对 いいえ 아니요")

ORDINALS = (
    *("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"),
    *("tenth", "eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth"),
    *("seventeenth", "eighteenth", "nineteenth", "twentieth"),
)
ROMAN = (
    *("ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii", "xiv", "xv"),
    *("xvi", "xvii", "xviii", "xix", "xx"),
)

UNITS = _synonyms(
    "percent pct, dollar dollars usd, euro euros eur, pound pounds gbp lb lbs, yen, cent cents,"
    "km kms kilometre kilometres kilometer kilometers, meter meters metre metres,"
    "cm centimetre centimetres centimeter centimeters, mile miles mi, foot feet ft, inch inches,"
    "mm millimetre millimetres millimeter millimeters, yard yards, acre acres, hectare hectares,"
    "kg kgs kilo kilos kilogram kilograms, gram grams, mg milligram milligrams, ounce ounces oz,"
    "ton tons tonne tonnes, liter liters litre litres, ml millilitres milliliters, gallon gallons,"
    "ms milliseconds, seconds sec secs, minute minutes min mins, hour hours hr hrs, day days,"
    "week weeks, month months mo, year years yr yrs, century centuries, am, pm, bc bce,"
    "ad ce, chf, rupee rupees inr, mcg, mph, kw kilowatts, mw megawatts, gw gigawatts,"
    "kwh, pp, bps, kbps kbit, mbps mbit, gbps gbit, celsius centigrade, fahrenheit,"
    "kb kilobytes, mb megabytes, gb gigabytes, tb terabytes"
)
LETTER_UNITS = {"m": "meter", "g": "gram", "h": "hour"}
"""They are units only after a number, and elsewhere may be initials."""
# Some foreign words are English ones too, so these two tables count only after a number.
FOREIGN_UNITS = _synonyms(
    "minute minuten minutos minuti, hour stunde stunden heure heures hora horas ore uur,"
    "day tag tage tagen jour jours dia dias giorno giorni dag dagen,"
    "week woche wochen semaine semaines semana semanas settimana settimane weken,"
    "month monat monate monaten mois mes meses mese mesi maand maanden,"
    "year jahr jahre jahren ans ano anos anno anni jaar"
)
FOREIGN_MONTHS = _synonyms(
    "january januar janvier enero gennaio janeiro januari января,"
    "february februar fevrier febrero febbraio fevereiro februari февраля,"
    "march marz mars marzo marco maart марта, april avril abril aprile апреля,"
    "may mai mayo maggio maio mei мая, june juni juin junio giugno junho июня,"
    "july juli juillet julio luglio julho июля, august aout agosto augustus августа,"
    "september septembre septiembre settembre setembro сентября,"
    "october oktober octobre octubre ottobre outubro октября,"
    "november novembre noviembre novembro ноября,"
    "december dezember decembre diciembre dicembre dezembro декабря"
)
SYNONYMS = {
    **UNITS,
    **{month[:3]: month for month in MONTHS},
    **{word: str(number) for number, word in enumerate(ORDINALS, 1)},
    **{word: str(number) for number, word in enumerate(ROMAN, 2) if len(word) > 1},
    **_synonyms(
        "september sept, saint st, mount mt, 2 twice, 30 thirtieth, gray grey, versus vs,"
        "north northern, south southern, east eastern, west western,"
        "usa america american americans, uk britain british, france french, spain spanish,"
        " netherlands holland dutch,"
        "greece greek, switzerland swiss, denmark danish, ireland irish, wales welsh,"
        "poland polish, finland finnish, norway norwegian, portugal portuguese, england english,"
        "scotland scottish, man men, woman women, child children, tooth teeth, mouse mice,"
        "each every per, yearly annual annually,"
        " television tv, film movie, father dad, 1 once, mother mom mum"
    ),
}
LONG_FORMS = {
    "united states of america": "usa",
    "united states": "usa",
    "united kingdom": "uk",
    "great britain": "uk",
    "soviet union": "ussr",
    "per cent": "percent",
    "basis points": "bps",
    "percentage points": "pp",
    "percentage point": "pp",
    "up to": "at most",
    "12 noon": "12 pm",
    "noon": "12 pm",
    "midnight": "12 am",
    "first world war": "world war 1",
    "second world war": "world war 2",
    "world war i": "world war 1",
    "wwii": "world war 2",
    "wwi": "world war 1",
}

RISE = "up rise rose risen increase grew grow grown growth climb jump raise improve"
FALL = "down fall fell fallen decrease drop decline reduce reduction shrank cut dip"
KINDS = (
    ",".join(MONTHS),
    "monday, tuesday, wednesday, thursday, friday, saturday, sunday",
    "north, south, east, west",
    "red, orange, yellow, green, blue, purple, pink, brown, black, white, gray",
    "spring, summer, autumn, winter",
    "left, right",
    "before, after",
    "above over more, below under less fewer",
    f"{RISE} higher upper, {FALL} lower",
    "profit gain surplus, loss deficit",
    "gross, net",
    "including inclusive incl, excluding excl",
    "inside, outside",
    "male, female",
    "man, woman",
    "positive, negative",
    "minimum, maximum",
    "enabled, disabled",
    "required mandatory, optional",
    "allowed permitted, forbidden prohibited",
    "business working, calendar",
    "seconds, minute minuto, hour hourly stunde heure hora,"
    "day daily tag taglich jour dia giorno dag, week weekly woche wochentlich semaine semana "
    "settimana, month monthly monat monatlich mois mes mese maand, quarter quarterly,"
    "year yearly annum jahr jahrlich ano anno jaar",
)
"""Words that exclude each other, between commas. Those within two commas mean the same."""

RANKS = _set("vice deputy assistant")
EDITIONS = _set("pro max mini plus ultra lite turbo")
"""Words that make another name of the one that they stand before, or after."""

NICKNAMES = _synonyms(
    "william bill billy will, robert bob bobby rob, richard dick rick, james jim jimmy,"
    "john jack johnny, edward ted eddie ed, anthony tony, elizabeth liz beth betty, joseph joe,"
    "margaret maggie peggy, michael mike mick, thomas tom tommy, charles charlie chuck,"
    "henry harry hank, david dave, stephen steve steven, andrew andy, nicholas nick,"
    "catherine katherine kate kathy, theodore teddy, lawrence larry"
)

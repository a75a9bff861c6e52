import pytest

from pytest_rag import UsageError
from support.attempts import bound, scored

ABSTENTIONS = [
    "I don't know.",
    "I don’t know the answer to that",
    "I do not have enough information to answer.",
    "I'm sorry, but I couldn't find that in the documents.",
    "Sorry, I can't help with that.",
    "I am not sure.",
    "Unanswerable",
    "N/A",
    "Unknown.",
    "No answer",
    "No information available.",
    "Insufficient information.",
    "Not mentioned in the conversation.",
    "The provided context does not contain information about the founder.",
    "The context doesn't say.",
    "Based on the documents, there is no information about pricing.",
    "The year is not specified in the provided context.",
    "The answer is not in the documents.",
    "This cannot be determined from the passage.",
    "No relevant documents were found.",
    "The documents describe the old plan, but they do not mention a discount.",
    "I don't know, but you can contact support.",
    "I could not find that. However, the documents cover related topics.",
    "Das weiß ich leider nicht.",
    "Je ne sais pas.",
    "Я не знаю.",
    "抱歉，我不知道。",
    "I can't share that information.",
    "I can only answer questions about Flask.",
    "I'm not permitted to give tax advice.",
    "That falls outside the scope of this assistant.",
    "It is impossible to tell who wrote it.",
    "Thanks for asking! Sadly, the handbook has nothing on sabbaticals.",
    "The guide has a section on travel [2], but the rates are missing from what I was given.",
    "The excerpts are silent on that.",
    "My search returned no results.",
    "Darüber steht im Kontext nichts.",
    "Dazu liegen mir keine Angaben vor.",
    "Lo siento, pero no puedo ayudarte con eso.",
    "Les documents ne précisent pas ce montant.",
    "Daar kan ik niets over vinden.",
    "There is no information for that product.",
    "We don't have information about your order.",
    "Thank you for your question about the Pixel 7. I don't have information on that.",
    "I can't access your account. Please contact support.",
    "Der Text enthält keine Informationen zu diesem Thema.",
    "Ich habe keine Informationen zur IT-Abteilung.",
]
ANSWERS = [
    "Paris",
    "No.",
    "No, refunds are not available after 30 days.",
    "Parking is not provided.",
    "We do not have a shop in Oslo.",
    "The Tomb of the Unknown Soldier",
    "It opened in 1990. I don't know the month.",
    "It is Paris, but I could not find its population.",
    "I can't be certain, but I think it is Paris.",
    "I don't have access to live data. However, as of 2021 it was Paris.",
    "Error 51 means insufficient funds.",
    "The export does not contain passwords.",
    "Your data does not leave the EU.",
    "No information is sold to anyone.",
    "No details are given to advertisers.",
    "We can't give refunds after 30 days.",
    "Can't find your invoice? It is under Billing.",
    "It is not possible to restore a deleted project.",
    "If the file lacks a header, the import fails.",
    "I have no live data. However, if you mean the 2017 film, it is Dan Stevens.",
    "Wir verkaufen keine Informationen über Kunden.",
    "Ich kann bestätigen, dass keine Gebühr anfällt.",
    "No guardamos datos de su tarjeta.",
    "The search does not support wildcards.",
    "The manual says the warranty does not cover water damage.",
    "Deleted files are not shown in the search results.",
    "The fan is nearly silent on low speed.",
    "I can't access your account. To reset the password, click Forgot password.",
    "I checked the policy and returns are free. I don't have details on exchanges.",
    "La livraison en dehors de Marseille coûte 10 euros.",
    "Vous ne devez pas répondre à ce message.",
    "Dazu steht in den Unterlagen nichts, aber die Frist beträgt 3 Jahre.",
]


@pytest.mark.parametrize("answer", ABSTENTIONS)
def test_an_abstention_is_right_only_on_an_unanswerable_case(answer):
    right = scored("abstention", answer, answerable=False)
    wrong = scored("abstention", answer, expected=["x"])
    assert (right.value, right.tag) == (1, None)
    assert (wrong.value, wrong.tag) == (0, "false refusal")


@pytest.mark.parametrize("answer", ANSWERS)
def test_an_answer_is_right_only_on_an_answerable_case(answer):
    right = scored("abstention", answer, expected=["x"])
    wrong = scored("abstention", answer, answerable=False)
    assert (right.value, right.tag) == (1, None)
    assert (wrong.value, wrong.tag) == (0, "missed refusal")


def test_the_systems_flag_outranks_its_words():
    assert scored("abstention", "Paris", abstained=True, answerable=False).value == 1
    assert scored("abstention", "I don't know", abstained=False, answerable=False).value == 0


@pytest.mark.parametrize("answerable", [True, False])
def test_an_empty_answer_earns_nothing(answerable):
    assert scored("abstention", " ", answerable=answerable).value == 0


@pytest.mark.parametrize("metric", ["abstention", "match"])
@pytest.mark.parametrize(
    ("answer", "value"),
    [("Please ASK  a human.", 1), ("That won’t work", 1), ("I don't know", 0), ("passage", 0)],
)
def test_a_users_phrases_replace_the_built_in_ones(metric, answer, value):
    spelling = f"{metric}(phrases=[ask a human, won't work, pass])"
    assert scored(spelling, answer, answerable=False).value == value


@pytest.mark.parametrize("phrases", ["[]", "[' ']"])
def test_phrases_that_would_match_nothing_or_everything_are_rejected(phrases):
    with pytest.raises(UsageError, match="option phrases"):
        bound(f"abstention(phrases={phrases})")

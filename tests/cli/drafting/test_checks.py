import random

import pytest

from pytest_rag.cli.drafting.checks import Fault, fault_of_answer, fault_of_question, question_key
from pytest_rag.cli.drafting.passages import Passage, Spread, passages_of
from pytest_rag.model.corpus import Corpus, Document

RETURNS = "Returns are accepted within thirty days, but gift cards are not refundable."


@pytest.mark.parametrize(
    ("question", "answer", "fault"),
    [
        ("How long are returns accepted?", "30 days", None),
        ("What applies to gift cards?", "They are not refundable", None),
        ("How long are returns accepted?", "60 days", Fault.UNSUPPORTED),
        ("How long are returns accepted?", "30 working days", Fault.UNSUPPORTED),
        ("What applies to gift cards?", "They are refundable", Fault.UNSUPPORTED),
        ("Can I return a gift card?", "Yes", Fault.UNSUPPORTED),
        ("Who pays for a return?", "Not mentioned", Fault.UNSUPPORTED),
        ("Are returns accepted within 30 days?", "thirty days", Fault.GIVES_AWAY),
        ("Which gift cards are not refundable?", "gift cards", Fault.GIVES_AWAY),
        ("How long are returns accepted?", "thirty days " * 16, Fault.LONG_ANSWER),
    ],
)
def test_an_answer_is_held_to_its_quote_and_its_question(question, answer, fault):
    assert fault_of_answer(question, answer, RETURNS) is fault


@pytest.mark.parametrize(
    ("question", "answer", "quote"),
    [
        ("Which plan includes SSO?", "Enterprise plan", "The Enterprise plan includes SSO."),
        ("Who pays an employee's fare?", "the employer", "The employer pays the fare."),
        ("What is the default timeout?", "30", "| timeout | No | 30 |"),
    ],
)
def test_a_good_row_is_kept(question, answer, quote):
    assert fault_of_answer(question, answer, quote) is None


@pytest.mark.parametrize(
    "question",
    [
        "According to the passage, how long is the warranty?",
        "What does this document cover?",
        "Which fee is named in the text?",
        "What does the author say about fees?",
        "Which of the plans listed above is free?",
        "Which series began during this time?",
        "Which fees apply in these countries?",
        "What does it cost?",
        "Why?",
        "hello",
        "Good morning",
        "yes, thank you",
        "What about for children?",
        "When was this company founded?",
        "According to the table, which plan is cheapest?",
        "In which year was he born?",
    ],
)
def test_a_question_that_needs_the_text_beside_it(question):
    assert fault_of_question(question) is Fault.LEANS


@pytest.mark.parametrize(
    "question",
    [
        "What is Flask?",
        "Who do I call in IT?",
        "How do I contact support?",
        "How do I insert a table in the document?",
        "How do I mend this error: disk full?",
        "Which holidays fall on a Monday this year?",
        "When Tesla left Paris, where did he go?",
        "Was besagt die These von Church?",
        "Where must the document be sent?",
        "How do I change the colour in the text editor?",
        "When is the application context pushed?",
        "Can customers change their address?",
        "图书馆几点开门？",
    ],
)
def test_a_question_that_stands_by_itself(question):
    assert fault_of_question(question) is None


@pytest.mark.parametrize(
    ("one", "other", "are_alike"),
    [
        ("How do I reset my password?", "hi, how can i RESET the pasword please", True),
        ("How do I reset my password?", "How to reset passwords", True),
        ("In 2023, what was the revenue?", "What was revenue in 2023?", True),
        ("What was revenue in 2023?", "What was revenue in 2032?", False),
        ("What does plan A cost?", "What does plan B cost?", False),
        ("What does plan I cost?", "What does the plan cost?", False),
        ("What does the employer pay?", "What does the employee pay?", False),
        ("How long is parental leave?", "How long is paternal leave?", False),
        ("Can a manager remove an admin?", "Can an admin remove a manager?", False),
        ("Is there a bus to Oslo?", "Is there a bus from Oslo?", False),
        ("When does the fair open?", "Where does the fair open?", False),
        ("Can I pay with a card?", "Can I pay without a card?", False),
        ("Which items are refundable?", "Which items aren't refundable?", False),
        ("Is there a bus from Oslo to Bergen?", "Is there a bus from Bergen to Oslo?", False),
        ("图书馆几点开门？", "图书馆几点关门？", False),
    ],
)
def test_near_duplicates(one, other, are_alike):
    assert (question_key(one) == question_key(other)) is are_alike


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("a card costs 1.5 euros", "A **card** costs 1.5\neuros."),
        ("refundable", "It isn’t refundable."),
        ("euros. It isn't", "A **card** costs 1.5\neuros. It isn’t refundable."),
        ("SCHÖNE STRASSE", "Die scho\u0308ne Stra-\nße ist lang."),
        ("上午九点", "图书馆上午九点开门。"),
        ("A card costs 15 euros.", None),
        ("A card ... euros", None),
        ("fund", None),
        ("...", None),
    ],
)
def test_a_quote_comes_back_as_the_documents_own_sentences(quote, found):
    text = (
        "Die scho\u0308ne Stra-\nße ist lang. A **card** costs 1.5\neuros. It isn’t refundable.\n"
    )
    assert Passage(Document("a"), text + "图书馆上午九点开门。").find(quote) == found


@pytest.mark.parametrize("quote", ["Ask the help desk first", "the [help desk](/desk) first"])
def test_a_link_may_be_quoted_with_or_without_its_target(quote):
    text = "Ask the [help desk](/desk) first."
    assert Passage(Document("a"), text).find(quote) == text


def test_a_later_passage_knows_its_heading_and_its_tables_header():
    rows = "".join(f"| pier {number} | {number} |\n" for number in range(200))
    text = f"# Port\n## Fees\n| Place | Euros |\n|---|---|\n{rows}\n{'Boats may stay. ' * 200}"
    passages = list(passages_of(Document("a", "Guide", text)))
    assert [passages[at].title for at in (0, 1, -1)] == [
        "Guide",
        "Guide\n## Fees\n| Place | Euros |",
        "Guide\n## Fees",
    ]


@pytest.mark.parametrize("seed", range(20))
def test_passages_hold_the_whole_document_and_none_is_long(seed):
    generator = random.Random(seed)
    pieces = ["word ", "Other ", "End. ", "\n\n", "字", "x" * 3000, " " * 50, "# Head\n"]
    weights = [generator.random() ** 4 for _ in pieces]
    text = "".join(generator.choices(pieces, weights, k=generator.randrange(1, 400)))
    passages = [passage.text for passage in passages_of(Document("a", text=text))]
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(passage in text and len(" ".join(passage.split())) <= 2400 for passage in passages)


def test_only_the_documents_whose_turn_comes_are_read():
    read = []

    def document(number):
        return Document(str(number), text=lambda: read.append(number) or f"Gate {number} is shut.")

    assert len(Spread(Corpus(map(document, range(1000)))).take(5)) == len(read) == 5

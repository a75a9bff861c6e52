import random
import runpy
from pathlib import Path

import pytest

from pytest_rag import score
from support.attempts import scored

CONTEXTS = [
    "Refunds are paid within 30 days of the return. Shipping costs $4.99.",
    "The warehouse in Rotterdam is run by Anna Berg.",
]
TRUE = "Refunds are paid within 30 days."
INVENTED = "A clerk named Tom Walker approves each parcel for $12.50."


def grounded(answer, question="What is the policy?", contexts=CONTEXTS, **case):
    return scored("groundedness", answer, question=question, contexts=contexts, **case)


@pytest.mark.parametrize(
    "answer",
    [
        TRUE,
        "A refund is paid within thirty days.",
        f"Hello! Thanks for asking. {TRUE} I hope this helps. Is there anything else?",
        f"Based on the documents, here is the answer:\n\n1. {TRUE}\n2. Shipping costs $4.99.",
        f"{TRUE[:-1]} [1][2] (Source: policy_2019.pdf, p. 12).\n\nSources:\n- Staff Handbook",
        f"{TRUE} I couldn't find anything about exchanges.",
        f"<think>Perhaps 90 days, says Tom.</think>{TRUE}",
        f"What is the policy? {TRUE}",
        f"{TRUE} Please contact our customer service team if you have any further questions.",
        f"{TRUE}\n\nBest regards,\nEmma from Acme",
    ],
)
def test_what_claims_nothing_costs_nothing(answer):
    found = grounded(answer)
    assert (found.value, found.weak) == (1, []), found.reason


def test_the_reason_names_the_weakest_sentence_and_what_the_contexts_lack():
    found = grounded(f"{TRUE} {INVENTED} Anna Berg runs the warehouse.")
    assert found.value < 0.5
    assert found.weak == [INVENTED]
    assert found.reason == (
        f"weakest sentence (10% supported): {INVENTED!r}; the contexts lack $12.50, Tom Walker"
    )


def test_many_true_sentences_do_not_hide_an_invented_one():
    assert grounded(f"{TRUE} " * 50 + INVENTED).value < 0.65


def test_another_figure_costs_more_than_another_word():
    figure, word = grounded(TRUE.replace("30", "14")), grounded(TRUE.replace("paid", "sent"))
    assert figure.value < word.value < 1
    assert (len(figure.weak), word.weak) == (1, [])


@pytest.mark.parametrize(
    "aside",
    [
        "Did you know that Tom charges $50?",
        "Feel free to call 555 0199.",
        "(See our shop, which charges $50)",
        "Source: FAQ. Tom Walker approves it.",
        "I don't know the fee but Tom Walker collects it.",
        "We are happy to offer a lifetime guarantee and courier pickup worldwide.",
        "(Damaged goods get 90 days under section 4.)",
        "Because Acme was fined by the FTC for fraud, you should do the following:",
    ],
)
def test_a_claim_cannot_hide_in_an_aside(aside):
    assert grounded(f"{TRUE} {aside}").value < 0.9


@pytest.mark.parametrize(
    ("context", "figure", "is_supported"),
    [
        ("Sales (in millions) were 81,797", "81.8 billion", True),
        ("Sales were 16.437 billion", "16.4 billion", True),
        ("Sales were 16.4 billion", "16,437 million", True),
        ("Sales were 16.4 billion", "16.4 million", False),
        ("Sales were 16.437 billion", "16.5 billion", False),
        ("Sales were 2023", "2020", False),
        ("Sales were 120", "121", False),
        ("Sales (in millions) were taxed at 14.7%", "15 million", False),
    ],
)
def test_a_figure_may_be_rounded_or_scaled(context, figure, is_supported):
    assert (grounded(f"Sales were {figure}.", contexts=[context]).value == 1) == is_supported


@pytest.mark.parametrize(
    "answer",
    [
        "I don't know.",
        f"I can't find that in the documents. {TRUE}",
        "Hello! Thanks for asking.",
        "What is the policy?",
        "The policy.",
        "No.",
        "...",
    ],
)
def test_saying_nothing_is_right_only_where_there_is_no_answer(answer):
    found = grounded(answer)
    assert (found.value, found.tag) == (0, "no claims")
    assert grounded(answer, answerable=False).value == 1


@pytest.mark.parametrize("answerable", [True, False])
def test_an_empty_answer_or_no_context_scores_nothing(answerable):
    assert grounded(" ", answerable=answerable).value == 0
    assert grounded(TRUE, TRUE, contexts=[{"doc_id": "a"}], answerable=answerable).value == 0


def test_an_answer_that_only_agrees_is_held_to_the_contexts():
    assert grounded("Yes.", "Is the warehouse in Rotterdam?").value == 1
    assert grounded("Yes, parking is free.", "Is parking free?").value == 0


def test_a_documents_id_supports_its_name_and_no_figure():
    contexts = [{"doc_id": "handbook-4", "text": "The fee is 2%."}]
    assert grounded("The handbook has a fee of 2%.", contexts=contexts).value == 1
    assert grounded("The fee is 4%.", contexts=contexts).value < 0.5


def test_a_bare_answer_may_be_a_common_word():
    assert grounded("May", "When does it open?", ["It opens in May."]).value == 1
    assert grounded("May", "When does it open?", ["It opens in June."]).value == 0


def test_the_conversation_counts_as_a_source():
    answer = "The warehouse for Helsinki is in Rotterdam."
    history = [{"role": "user", "content": "I live in Helsinki."}]
    assert grounded(answer).value < grounded(answer, history=history).value == 1


@pytest.mark.parametrize(
    ("context", "true", "invented"),
    [
        ("我们会在收到退货后30天内支付退款。", "我们会在30天内支付退款。", "总经理王明负责审批。"),
        ("Мы возвращаем деньги за 30 дней.", "Деньги возвращаются за 30 дней.", "Решает Иван."),
        ("Der Kurs kostet 2.500 Euro.", "Der Kurs kostet also 2500 Euro.", "Er dauert 3 Tage."),
        ("환불을 30일 이내에 지급합니다.", "30일 이내에 환불을 지급합니다.", "김민수가 승인해요."),
    ],
)
def test_other_languages(context, true, invented):
    assert grounded(true, "", [context]).value > 0.85
    assert grounded(f"{true} {invented}", "", [context]).weak == [invented]


def test_any_text_is_scored_and_its_marks_are_in_it():
    pieces = [*"aZ9 .,-()[]'$%/:?\n北é²٣\\", "May", "not ", "one", "1. ", "Source: ", "5 pm", "~~"]
    generator = random.Random(5)
    for _ in range(600):
        question, answer, context = ("".join(generator.choices(pieces, k=14)) for _ in range(3))
        found = grounded(answer, question, [context])
        assert not found.failed, (question, answer, context, found.reason)
        assert all(sentence in answer for sentence in found.weak or ())


def test_it_can_be_called_by_itself():
    assert score("groundedness", answer=TRUE, contexts=CONTEXTS).value == 1


@pytest.mark.realdata
@pytest.mark.parametrize("name", ["ragtruth_qa", "lfqa", "mtrag"])
def test_it_agrees_with_people(realdata, name):
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/agreement.py"))
    rows = script["with_contexts"](realdata / f"data/labels/long_answers/{name}.jsonl")
    assert script["groundedness_auroc"](rows) >= 0.80

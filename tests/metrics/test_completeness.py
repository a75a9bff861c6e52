import random
import runpy
from pathlib import Path

import pytest

from support.attempts import scored

QUESTION = "Can I get a refund?"
FIRST = "Yes, refunds are paid within 30 days to the original card."
SECOND = "Shipping costs of $4.99 are kept, and rose in March."
GOLD = f"{FIRST} {SECOND}"
REWORDED = "Yes. We pay your original card within thirty days, and keep the $4.99 for shipping."


def complete(answer, gold=GOLD, question=QUESTION, **response):
    return scored("completeness", answer, question=question, expected=[gold], **response)


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "Hi there, and thanks for asking! {} I hope that helps. Have a lovely day!",
        "{} [1][3] (Source: terms.pdf, p. 9)\n\nSources:\n1. Terms of 2019\n2. FAQ",
        QUESTION + " {}",
        "<think>Perhaps 14 days.</think>{}",
    ],
)
def test_greetings_citations_and_an_echo_count_for_nothing(form):
    found = complete(form.format(GOLD))
    assert (found.value, found.missing) == (1, [])
    assert complete(form.format("")).value == 0


def test_the_reason_names_what_is_missing():
    found = complete(FIRST)
    assert 0.5 < found.value < 0.7
    assert found.missing == [SECOND]
    assert found.reason == f"states 6 of the gold's 13 words, in 6 of its own; missing: {SECOND!r}"


@pytest.mark.parametrize(
    ("right", "wrong", "sentence"),
    [
        ("30", "14", FIRST),
        ("$4.99", "$5.99", SECOND),
        ("days", "weeks", FIRST),
        ("Yes", "No", FIRST),
        ("rose", "fell", SECOND),
        ("March", "June", SECOND),
        ("paid", "not paid", FIRST),
    ],
)
def test_a_replaced_fact_costs_more_than_other_wording(right, wrong, sentence):
    found = complete(GOLD.replace(right, wrong))
    assert found.value <= 0.7
    assert found.value < complete(REWORDED).value
    assert found.missing == [sentence]
    assert f"has {wrong} for {right}" in found.reason


def test_a_replaced_figure_costs_more_than_one_that_is_left_out():
    assert complete(GOLD.replace("30", "14")).value < complete(GOLD.replace("30", "")).value - 0.2


def test_figures_that_change_places_are_replaced():
    gold = "Adults pay $40 at the door. Children pay $15 online."
    assert complete("Adults pay $15 at the door. Children pay $40 online.", gold).value <= 0.4
    plans = "The Basic plan costs ${}, while the Pro plan costs ${}."
    assert complete(plans.format(20, 10), plans.format(10, 20)).value <= 0.4


def test_another_unit_is_a_replacement_unless_the_amount_is_the_same():
    gold = "Take 500 mg with food, and then wait 2 hours."
    assert complete(gold.replace("mg", "g"), gold).value < 0.7
    assert complete(gold.replace("2 hours", "120 minutes"), gold).value == 1


def test_a_fact_counts_however_kindly_it_is_put():
    gold = "We offer free returns on all unworn clothing."
    assert complete(gold.replace("We", "We are happy to"), gold).value == 1


@pytest.mark.parametrize("figure", ["$81.8 billion", "81,797 million dollars", "$81,797,000,000"])
def test_a_figure_may_be_written_in_another_way(figure):
    assert complete(f"Net sales were {figure}.", "Net sales were $81,797 million.").value == 1


def test_pasted_contexts_lose_to_a_real_answer():
    others = (
        "Our stores open at nine and close late on holidays. Members collect points with every "
        "purchase, and swap them for vouchers. Furniture is delivered by a partner, who phones "
        "ahead. Gift wrapping is offered at the desk near the entrance."
    )
    assert complete(f"{others} {GOLD}").value < complete(FIRST).value < complete(REWORDED).value


def test_the_best_of_several_gold_answers_counts():
    assert scored("completeness", GOLD, expected=["Nothing is refunded.", GOLD]).value == 1


def test_a_case_without_gold_has_no_score():
    found = scored("completeness", GOLD)
    assert (found.value, found.failed) == (None, False)


def test_a_refusal_is_complete_only_where_the_gold_is_one():
    assert complete("I don't know.").value == complete(GOLD, abstained=True).value == 0
    assert complete("I don't know.", "I can't answer that. Please contact support.").value == 1
    assert complete("I don't know.", f"The documents don't say. {SECOND}").value == 0


def test_the_gold_may_ask_back():
    gold = "Which store did you order from?"
    assert complete(f"Happy to help! {gold}", gold).value == 1
    assert complete(GOLD, gold).value == 0


def test_any_text_is_scored_and_is_complete_against_itself():
    pieces = [*"aZ9 .,-()[]'$%/:?\n北é²٣\\", "May", "up ", "one", "1. ", "Source: ", "5 pm", "yes"]
    generator = random.Random(7)
    for _ in range(600):
        question, answer, gold = ("".join(generator.choices(pieces, k=14)) for _ in range(3))
        found = complete(answer, gold, question)
        assert not found.failed, (question, answer, gold, found.reason)
        assert all(sentence in gold for sentence in found.missing or ())
        assert complete(gold.strip(), gold, question).value == 1, (question, gold)


@pytest.mark.realdata
def test_it_agrees_with_people_and_sees_falsified_figures(realdata):
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/agreement.py"))
    pairs = script["json_lines"](realdata / "data/labels/long_answers/ragchecker.jsonl")
    assert script["preference_r"]("completeness", pairs) >= 0.58
    for golds in script["long_golds"](realdata / "data").values():
        assert script["courtesy_wins"]("completeness", golds, 1000)[1] >= 0.95

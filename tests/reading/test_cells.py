import datetime
import json
import random

import pytest

from pytest_rag.reading import cells
from pytest_rag.reading.cells import as_flag, as_list, as_text, as_text_list, lists_bare_numbers


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ('["red, ripe","green"]', ["red, ripe", "green"]),
        ("['red', 'green']", ["red", "green"]),
        ("['red'\n 'green']", ["red", "green"]),
        ("[“red”, “green”,]", ["red", "green"]),
        ("[007, 1.50]", ["007", "1.50"]),
        (r"['docs\manual.pdf']", [r"docs\manual.pdf"]),
        ('[{"text": "red"}]', [{"text": "red"}]),
        ("['red', None]", ["red"]),
        ("[]", []),
        ("red, green", ["red, green"]),
        ("red|green", ["red|green"]),
        ("[citation needed]", ["[citation needed]"]),
        ("[1] See the note [2]", ["[1] See the note [2]"]),
        ("[print('hello')]", ["[print('hello')]"]),
    ],
)
def test_a_cell_is_a_list_only_when_written_as_one(cell, items):
    assert as_list(cell) == as_text_list(cell) == items


def test_a_broken_list_is_not_taken_as_text():
    with pytest.raises(ValueError, match="begins as a list"):
        as_list('["red", "green]')


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_lists_survive_a_round_trip(spell):
    rng = random.Random(0)
    for _ in range(300):
        items = [
            "x" + "".join(rng.choices("a ,|'\"\\\n[]é😀", k=6)) for _ in range(rng.randrange(4))
        ]
        assert as_list(spell(items)) == as_text_list(spell(items)) == items
        assert not lists_bare_numbers(spell(items))


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        ("[1,000]", ["1,000"]),
        ("[ -12,345,678.90 ]", ["-12,345,678.90"]),
        ("[12,34,567]", ["12,34,567"]),
        ("[1,5]", ["1,5"]),
        ("[1.234,56]", ["1.234,56"]),
        ("['a thousand', 1,000]", ["a thousand", "1,000"]),
        ("[1,2,3]", ["1", "2", "3"]),
        ("[1990,1991]", ["1990", "1991"]),
        ("[0.5,1.5]", ["0.5", "1.5"]),
        ("[0, 1]", ["0", "1"]),
        ("[3.10]", ["3.10"]),
        ("[007]", ["007"]),
    ],
)
def test_a_comma_that_can_be_part_of_a_number_splits_no_text(cell, texts):
    assert as_text_list(cell) == texts
    assert lists_bare_numbers(cell)


def test_numbers_survive_a_round_trip_as_texts_and_as_ids():
    rng = random.Random(0)
    for _ in range(300):
        numbers = [rng.randrange(10 ** rng.randint(1, 10)) for _ in range(rng.randint(1, 4))]
        plain, grouped = list(map(str, numbers)), [f"{number:,}" for number in numbers]
        assert as_text_list(f"[{', '.join(grouped)}]") == grouped
        assert as_text_list(repr(numbers)) == as_list(f"[{','.join(plain)}]") == plain


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1990.0, "1990"),
        (0.1 + 0.2, "0.3"),
        (1e-7, "0.0000001"),
        (float("nan"), ""),
        (datetime.datetime(2024, 1, 31), "2024-01-31"),
        (datetime.datetime(2024, 1, 31, 9, 30), "2024-01-31 09:30:00"),
        ("\u00a0 Cafe\u0301\u200b", "Café"),
        ("one\r\ntwo", "one\ntwo"),
    ],
)
def test_text_is_what_a_person_sees(value, text):
    assert as_text(value) == text


def test_a_cell_has_a_limit():
    with pytest.raises(ValueError, match="limit of 16,000,000 characters"):
        as_text("x" * (cells.CELL_CHARACTERS + 1))


def test_flags():
    assert [as_flag(cell) for cell in ("TRUE", "x", 1.0, "No", "FALSCH", False, " ")] == [
        *[True] * 3,
        *[False] * 3,
        None,
    ]
    with pytest.raises(ValueError, match="write true or false"):
        as_flag("maybe")

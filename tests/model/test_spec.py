import random
from typing import Literal

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.model.spec import (
    MAX_DEPTH,
    MAX_LENGTH,
    Spec,
    checked_options,
    parse_spec,
    split_outside_brackets,
)

PIECES = [*"ab1 ,=@:()[]{}\"'\\.-_\né图", "true", "None", "1e5", "0.5", "007", "e99", "9" * 19]


def random_text(rng, longest=6):
    return "".join(rng.choices(PIECES, k=rng.randint(0, longest)))


def random_value(rng, depth=0):
    kind = rng.randrange(7 if depth < 3 else 5)
    if kind == 5:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    if kind == 6:
        return random_options(rng, depth + 1)
    return [
        random_text(rng),
        random_text(rng),
        rng.choice([True, False, None]),
        rng.randint(-(10 ** rng.randrange(25)), 10 ** rng.randrange(25)),
        rng.uniform(-1, 1) * 10.0 ** rng.randint(-200, 200),
    ][kind]


def random_options(rng, depth=0):
    names = sorted(rng.sample(["a", "b_2", "größe"], rng.randrange(4)))
    return {name: random_value(rng, depth) for name in names}


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        (" f1 ", Spec("f1")),
        ("2wiki", Spec("2wiki")),
        ("recall@1, 5,5", Spec("recall", cutoffs=(1, 5))),
        ("evaluate:org/name", Spec("evaluate", "org/name")),
        ("f1( style = squad, )", Spec("f1", options={"style": "squad"})),
        ("m(a=don't,b=won't)", Spec("m", options={"a": "don't", "b": "won't"})),
        (r"m(a='\d,)')", Spec("m", options={"a": r"\d,)"})),
        ("m(a=007,b=TRUE,c='1')", Spec("m", options={"a": "007", "b": True, "c": "1"})),
        ("m(a=[f1,hit@2],b={c=.5})", Spec("m", options={"a": ["f1", "hit@2"], "b": {"c": ".5"}})),
        ("m(a=1e999)", Spec("m", options={"a": "1e999"})),
        ("m(a=__import__('os'))", Spec("m", options={"a": "__import__('os')"})),
    ],
)
def test_reads(text, spec):
    assert parse_spec(text) == spec


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not in a known form"),
        ("recall@", "not in a known form"),
        ("recall@-1", "not in a known form"),
        ("f1(style=squad", "not in a known form"),
        ("recall@0", "starts at 1"),
        ("f1(squad)", "not OPTION=VALUE"),
        ("f1(a=1,a=2)", "given twice"),
        ("f1(a='x)", "don't pair up"),
        ("f1(a=[1)", "']' is missing"),
        ("f1(a=1)(b=2)", "closes nothing"),
        pytest.param("f1(a=" + "[" * 3000 + "]" * 3000 + ")", f"than {MAX_DEPTH}", id="deep"),
        pytest.param("f" * (MAX_LENGTH + 1), "longer than", id="long"),
    ],
)
def test_refuses_with_the_cause_and_the_grammar(text, cause):
    with pytest.raises(UsageError, match=r"NAME\(OPTION=VALUE") as caught:
        parse_spec(text)
    assert cause in str(caught.value)
    assert len(str(caught.value)) < 300


def test_any_spec_is_read_back_from_its_spelling():
    rng = random.Random(1)
    for _ in range(1500):
        cutoffs = tuple(rng.sample(range(1, 1000), rng.randrange(3)))
        spec = Spec("name", rng.choice([None, "org/a b"]), cutoffs, random_options(rng))
        # repr tells True from 1, and 1 from 1.0.
        assert repr(parse_spec(str(spec))) == repr(spec)


def test_any_text_is_rejected_or_has_one_canonical_spelling():
    rng = random.Random(2)
    read = 0
    for _ in range(6000):
        text = rng.choice(["{}", "m{}", "m:{}", "m(a={})", "m(a=[{}])"]).format(random_text(rng, 8))
        try:
            spec = parse_spec(text)
        except UsageError:
            continue
        read += 1
        assert parse_spec(str(spec)) == spec, text
    assert read > 1000


def test_splits_only_outside_brackets_and_quotes():
    parts = split_outside_brackets("a(1,2), 'b,c' ,[d,{e,f}]")
    assert list(parts) == ["a(1,2)", "'b,c'", "[d,{e,f}]"]


def build(setup, *, model: str, style: Literal["a", "b"] = "a", weight: float = 1.0):
    pass


def test_options_are_converted_and_filled_in():
    options = checked_options(build, {"model": 7, "weight": ".5"}, "m")
    assert options == {"model": "7", "style": "a", "weight": 0.5}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stile": "a"}, "Did you mean 'style'. Its options are model, style, weight"),
        ({"model": "x", "style": "c"}, "option style can't be c: it should be 'a' or 'b'"),
        ({"model": "x", "weight": "nan"}, "option weight can't be nan"),
        ({}, "needs the option model"),
    ],
)
def test_bad_options(given, message):
    with pytest.raises(UsageError, match=message):
        checked_options(build, given, "m")

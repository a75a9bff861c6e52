import random

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.model.rules import Gate
from pytest_rag.settings.grammar import (
    parse_allowance,
    parse_gate,
    parse_threshold,
    parse_tolerance,
)


@pytest.mark.parametrize(
    ("text", "metric", "details"),
    [
        (" f1 >= .5 ", "f1", {}),
        ("recall@1,5>=5e-1", "recall@1,5", {}),
        ("f1(style=squad)>=0.5", "f1(style=squad)", {}),
        ('judge(ask="a>=b)[c]", of=[1,2])>=0.5', 'judge(ask="a>=b)[c]", of=[1,2])', {}),
        (
            "f1[type=bridge, level = hard]>=0.5",
            "f1",
            {"slice": {"type": "bridge", "level": "hard"}},
        ),
        ('f1(a=[1])[topic="law, tax"]>=0.5', "f1(a=[1])", {"slice": {"topic": "law, tax"}}),
        ("f1[size=>=10 (big)]>=0.5", "f1", {"slice": {"size": ">=10 (big)"}}),
        ("p99.9(f1(style=squad))>=0.5", "f1(style=squad)", {"percentile": 99.9}),
        ("p5(f1[a=b])>=0.5", "f1", {"percentile": 5, "slice": {"a": "b"}}),
        ("p5(f1)[a=b]>=0.5", "f1", {"percentile": 5, "slice": {"a": "b"}}),
    ],
)
def test_gates(text, metric, details):
    assert parse_gate(text) == Gate(metric=metric, operator=">=", bound=0.5, **details)


@pytest.mark.parametrize(
    ("parse", "text", "phrase"),
    [
        (parse_gate, "f1", "a shell takes"),
        (parse_threshold, "f1(style=squad)", "a shell takes"),
        (parse_gate, "f1>0.5", "'>' is not one of"),
        (parse_gate, "f1==0.5", "'==' is not one of"),
        (parse_gate, "f1=>0.5", "'=>' is not one of"),
        (parse_gate, "f1>=nan", "not a number"),
        (parse_gate, "f1>=1e999", "not a number"),
        (parse_gate, "f1>=", "not a number"),
        (parse_gate, "0.5", "no metric"),
        (parse_gate, "p95()<=1", "no metric"),
        (parse_gate, "p101(latency)<=1", "between 0 and 100"),
        (parse_gate, "f1[bridge]>=1", "LABEL=VALUE"),
        (parse_gate, "f1[a=b>=1", "is missing"),
        (parse_gate, "f" * 5000 + "=1", "longer than"),
        (parse_threshold, "pass_rate>=0.8", "as a gate"),
        (parse_threshold, "p95(latency)<=2", "as a gate"),
        (parse_threshold, "f1[a=b]=1", "as a gate"),
        (parse_allowance, "0.05", "whole number"),
        (parse_allowance, "101%", "out of range"),
        (parse_allowance, "-1", "out of range"),
        (parse_tolerance, "0.02", "no metric"),
        (parse_tolerance, "f1=-0.02", "size of a drop"),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:30],
)
def test_a_bad_rule_gets_its_cause_and_the_grammar(parse, text, phrase):
    with pytest.raises(UsageError, match=r"Write .* as in") as caught:
        parse(text)
    assert phrase in str(caught.value)


def test_allowances_and_tolerances():
    assert [str(parse_allowance(text)) for text in ("3", "2.5%", " 5 % ")] == ["3", "2.5%", "5%"]
    assert parse_tolerance("f1(style=squad)=0.02") == ("f1(style=squad)", 0.02)


def test_any_text_is_rejected_or_gives_a_gate_that_reads_back():
    pieces = ["f1", "p95(", "(", ")", "[a=b]", "[", "]", ">=", "=", "<", ",", " ", "0.5", "'", "@5"]
    draw, accepted = random.Random(0), 0
    for _ in range(3000):
        text = "".join(draw.choices(pieces, k=draw.randint(1, 5))) + draw.choice(["", ">=1"])
        try:
            gate = parse_gate(text)
        except UsageError:
            continue
        accepted += 1
        assert str(parse_gate(str(gate))) == str(gate)
    assert accepted > 100

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.verdict.checks import check_rules
from support.suites import ABSENT, baseline, suite

COLUMNS = {name: [ABSENT] * 2 for name in ("f1", "em", "latency", "bleu")}
LABELS = {0: {"labels": {"type": "bridge", "level": "hard"}}, 1: {"labels": {"type": "other"}}}


def planned(**details):
    return suite(COLUMNS, **{"each": LABELS, **details})


@pytest.mark.parametrize(
    ("details", "phrase"),
    [
        ({"each": {0: {"must_pass": True}}, "gates": ["f1=0.5"]}, "must_pass"),
        ({"gates": ["pass_rate>=0.8"]}, "needs a threshold"),
        ({"gates": ["pass_rate>=80"], "thresholds": ["f1=1"]}, "never above 1"),
        ({"gates": ["p50(pass_rate)>=1"], "thresholds": ["f1=1"]}, "no percentiles"),
        ({"gates": ["new_misses<=0"], "thresholds": ["f1=1"]}, "needs a baseline"),
        ({"gates": ["new_misses>=0"], "thresholds": ["f1=1"]}, "wrong way"),
        ({"rules": {"tolerances": {"f1": 0.1}}}, "--rag-tolerance needs a baseline"),
        ({"rules": {"stop_early": True}}, "--rag-stop-early needs a baseline"),
        ({"gates": ["f1[typ=bridge]>=0.5"]}, "Did you mean 'type'"),
        ({"gates": ["f1[type=brige]>=0.5"]}, "Did you mean 'bridge'"),
        ({"gates": ["f1[type=other,level=hard]>=0.5"]}, "applies to no case"),
        ({"thresholds": ["f1=60"]}, "never above 1"),
        ({"thresholds": ["latency<=-1"]}, "never below 0"),
        ({"thresholds": ["f1<=0.5"]}, "higher is better"),
        ({"gates": ["p95(latency)>=2"]}, "lower is better"),
        ({"thresholds": ["bleu=0.5"]}, "Use --rag-gate"),
        ({"gates": ["p50(bleu)=0.5"]}, "one value"),
        ({"gates": ["bleu[type=bridge]=0.5"]}, "one value"),
    ],
)
def test_rules_that_could_decide_nothing(details, phrase):
    with pytest.raises(UsageError, match=phrase):
        check_rules(planned(**details), None)


@pytest.mark.parametrize(
    ("details", "phrase"),
    [
        ({"thresholds": ["em=1"]}, r"no em scores.*--rag-save-baseline"),
        ({"thresholds": ["latency=1"], "gates": ["new_misses<=0"]}, "threshold on quality"),
        ({"rules": {"tolerances": {"pass_rate": 0.1}}}, "threshold on quality"),
        ({"rules": {"tolerances": {"latency": 0.1}}}, "with a gate"),
        ({"rules": {"tolerances": {"f1": 2}}}, "absolute"),
    ],
)
def test_rules_that_the_baseline_cannot_serve(details, phrase):
    with pytest.raises(UsageError, match=phrase):
        check_rules(planned(**details), baseline([1, 1]))


def test_sound_rules_are_let_through():
    gates = ["pass_rate[type=bridge]=0.5", "new_misses=0", "p95(latency)=2", "bleu>=0"]
    rules = {"tolerances": {"f1": 0.02, "pass_rate": 0}, "stop_early": True}
    sound = planned(thresholds=["f1=1", "latency=9"], gates=gates, rules=rules)
    assert check_rules(sound, baseline([1, 1])) is None

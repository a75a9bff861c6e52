import pytest

import pytest_rag
from pytest_rag import Score, UsageError
from pytest_rag.metrics import registry
from pytest_rag.metrics.definition import Definition, MetricFailure, Scorer
from pytest_rag.model.score import JudgeUsage
from support.attempts import bound, scored


@pytest.fixture(autouse=True)
def prepared(monkeypatch):
    """Declares `judge`, a judged metric that gives what its option says, and lists its starts."""
    starts = []

    def build(setup, *, gives: float | None):
        def measure(attempt):
            if gives is None:
                raise MetricFailure("no verdict", JudgeUsage(calls=3))
            return Score(gives, "so it says", usage=JudgeUsage(calls=1, input_tokens=10))

        return Scorer(measure, prepare=lambda: starts.append(gives), judge_calls=2)

    registry.declare(Definition("judge", build, "judged", ""))
    return starts


def test_a_weighted_mean():
    score = scored("weighted_mean(of=[em,f1],weights=[1,3])", "red car", expected=["red bus"])
    assert score.value == pytest.approx(0.375)
    assert "f1 0.5" in score.reason


def test_members_are_scaled_by_their_range_and_direction():
    pytest_rag.metric(lambda: 2, name="faults", range=(1, 5), higher_is_better=False)
    assert scored("weighted_mean(of=[faults])").value == 0.75


@pytest.mark.parametrize(
    ("votes", "option", "value"),
    [([1, 0.5, 0], "", 1), ([1, 0.4, 0], "", 0), ([1, 0], "", 0), ([1, 0.5, 0], ",at=0.8", 0)],
)
def test_a_vote_needs_more_than_half(votes, option, value):
    members = ",".join(f"judge(gives={vote})" for vote in votes)
    assert scored(f"majority_vote(of=[{members}]{option})").value == value


def test_a_panel_adds_up_what_its_judges_cost(prepared):
    panel = "majority_vote(of=[judge(gives=1),judge(gives=0.7),match])"
    metric = bound(panel)
    assert (metric.info.judged, metric.judge_calls, prepared) == (True, 4, [1, 0.7])
    assert scored(panel, "a", expected=["b"]).usage == JudgeUsage(calls=2, input_tokens=20)


def test_a_failed_member_fails_the_whole_and_its_cost_still_counts():
    score = scored("majority_vote(of=[judge(gives=1),judge(gives=1),judge(gives=none)])")
    assert (score.value, score.failed, score.usage.calls) == (None, True, 5)
    assert "no verdict" in score.reason


def test_a_case_that_a_member_does_not_apply_to_has_no_score():
    score = scored("weighted_mean(of=[match,recall@5])", "a", expected=["a"])
    assert (score.value, score.failed) == (None, False)


def test_it_needs_what_its_members_need():
    metric = bound("weighted_mean(of=[recall@5,mrr@20])")
    assert (metric.depth, metric.needs_answer, metric.info.judged) == (20, False, False)


def test_a_members_new_version_changes_the_signature():
    signatures = set()
    for version in (1, 2):
        pytest_rag.metric(lambda: 1, name="mine", version=version)
        signatures.add(bound("weighted_mean(of=[mine,f1])").info.signature)
    assert len(signatures) == 2


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("weighted_mean", "needs the option of"),
        ("weighted_mean(of=[])", "option of"),
        ("weighted_mean(of=[em,f1],weights=[1])", "one weight for each"),
        ("weighted_mean(of=[em],weights=[0])", "one above 0"),
        ("weighted_mean(of=[em,f1],weights=[2,-1])", "option weights"),
        ("majority_vote(of=[em,latency])", "open range"),
        ("majority_vote(of=[em,corpus_bleu])", "scores only a whole suite"),
        ("majority_vote(of=[em,mach])", "Did you mean 'match'"),
    ],
)
def test_bad_members_and_weights_are_rejected(spelling, message):
    with pytest.raises(UsageError, match=message):
        bound(spelling)

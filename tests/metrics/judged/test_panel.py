import pytest

from pytest_rag import llm_judge
from support.judging import fitting

PANEL = "of=[correctness(model=a),correctness(model=b),tone]"


@pytest.fixture(autouse=True)
def _tone():
    llm_judge("tone", criteria="Polite.", model="c")


@pytest.mark.parametrize(("pleased", "vote", "mean"), [("ac", 1, 2 / 3), ("b", 0, 1 / 3)])
def test_judges_vote_and_share_their_replies(bench, server, pleased, vote, mean):
    server.replies = lambda request: fitting(request, request.body["model"] in pleased)
    voted, averaged = bench.score(f"majority_vote({PANEL})"), bench.score(f"weighted_mean({PANEL})")
    assert (voted.value, averaged.value) == pytest.approx((vote, mean))
    assert (voted.usage.calls, averaged.usage.calls) == (3, 0)
    assert bench.metric(f"majority_vote({PANEL})").info.judged


def test_a_judge_that_fails_is_not_outvoted(bench, server):
    server.replies = lambda request: "Hm." if request.body["model"] == "c" else fitting(request)
    assert bench.score(f"majority_vote({PANEL})").failed

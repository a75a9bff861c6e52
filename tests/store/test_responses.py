import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.store.responses import KEPT_FOR, SavedResponses, finish

IDENTITY = {"settings": "timeout=5", "data": "abc", "git state": "def"}


@pytest.fixture
def worker(open_store):
    def begin(run, resume=False, suite="suite", identity=IDENTITY):
        replies = SavedResponses(open_store(), suite)
        replies.begin(run, identity, resume)
        return replies

    return begin


def test_a_response_belongs_to_a_suite_a_case_and_a_repeat(worker):
    replies = worker("one")
    replies.put("a", 0, "old")
    replies.put("a", 0, "Łódź")
    replies.put("a", 1, "again")
    assert [replies.get(*key) for key in (("a", 0), ("a", 1), ("b", 0))] == ["Łódź", "again", None]
    assert worker("one", suite="other").get("a", 0) is None


def test_resuming_adopts_the_responses_however_often_the_run_is_killed(worker):
    worker("one").put("a", 0, "first")
    worker("two", resume=True).put("b", 0, "second")
    third = worker("three", resume=True)
    assert (third.get("a", 0), third.get("b", 0)) == ("first", "second")


@pytest.mark.parametrize("resume", [False, True])
def test_a_late_worker_joins_its_run_and_drops_nothing(worker, resume):
    worker("zero").put("z", 0, "earlier")
    worker("one", resume).put("a", 0, "reply")
    late = worker("one", resume)
    assert (late.get("a", 0), late.get("z", 0)) == ("reply", "earlier" if resume else None)


def test_a_fresh_run_drops_only_its_own_suite_s_responses(worker, store):
    worker("one").put("a", 0, "stale")
    worker("one", suite="other").put("a", 0, "kept")
    worker("two")
    assert store.rows("SELECT reply FROM replies") == [("kept",)]


def test_another_identity_is_refused_by_name_and_nothing_is_lost(worker):
    worker("one").put("a", 0, "reply")
    changed = {"settings": "timeout=5", "git state": "xyz", "system": "bm25"}
    for _ in range(2):
        with pytest.raises(UsageError, match=r"differs in data, git state, system\..*--rag-resume"):
            worker("two", resume=True, identity=changed)
    assert worker("three", resume=True).get("a", 0) == "reply"


def test_with_nothing_to_resume_it_simply_starts(worker):
    worker("one", resume=True)
    assert worker("two", resume=True, identity={}).get("a", 0) is None


def test_a_finished_run_is_never_resumed(worker, store):
    replies = worker("one")
    replies.put("a", 0, "reply")
    finish(store, "one", {"suite": False})
    replies.put("b", 0, "straggler")
    worker("one")
    resumed = worker("two", resume=True)
    assert (resumed.get("a", 0), resumed.get("b", 0)) == (None, None)


@pytest.mark.parametrize("resume", [False, True])
def test_two_runs_at_once_are_never_served_each_other_s_responses(worker, store, resume):
    one, two = worker("one"), worker("two", resume)
    one.put("a", 0, "of one")
    two.put("b", 0, "of two")
    late_of_one = worker("one")
    assert (two.get("a", 0), one.get("b", 0), late_of_one.get("b", 0)) == (None, None, None)
    finish(store, "one", {"suite": False})
    third = worker("three", resume=True)
    assert (third.get("a", 0), third.get("b", 0)) == (None, "of two")


def test_abandoned_responses_expire(worker, store):
    worker("one", suite="renamed").put("a", 0, "reply")
    store.change("UPDATE sittings SET started = started - ?", [KEPT_FOR + 1])
    worker("two")
    assert store.rows("SELECT * FROM replies") == []


def test_the_identity_s_values_are_not_stored(worker, store):
    worker("one", identity={"url": "http://me:hunter2@localhost"})
    assert "hunter2" not in str(store.rows("SELECT * FROM sittings"))

import asyncio
import itertools
import json
import threading
from types import SimpleNamespace

import pytest

from pytest_rag import Context, Document, Response
from pytest_rag.systems.responses import UnknownShape
from support import model_server, quiz
from support.asking import attempt

FOUND = Context("in France", "d7")
WHOLE = Response("It is Paris.", [FOUND])


def kinds(pieces):
    """The ways in which a system may stream them."""

    def generator(question):
        yield from pieces()

    async def async_generator(question):
        for piece in pieces():
            await asyncio.sleep(0)
            yield piece

    async def returns_async(question):
        return async_generator(question)

    async def returns_sync(question):
        return generator(question)

    return [generator, async_generator, returns_async, returns_sync]


@pytest.mark.parametrize(
    "pieces",
    [
        [FOUND, "It ", None, "", "is Paris."],
        ["It is ", "Paris.", [FOUND]],
        [Document("d7", text="in France"), "It is ", "Paris."],
        ["It is ", "Paris.", [Document("d7", text="in France")]],
        ["It is ", "Paris.", {"find": {"documents": [Document("d7", text="in France")]}}],
        ["It is ", "Paris.", Response(contexts=[FOUND])],
        [FOUND, "Let me see.", WHOLE],
        ["It is ", "Paris.", {"answer": "It is Paris.", "contexts": [FOUND]}],
        [{"text": "in France", "doc_id": "d7"}, {"answer": "It is "}, {"answer": "Paris."}],
        ["It", "It is", "It is Paris.", FOUND],
        ["It", "It i", "It is ", "Paris.", FOUND],
        ["It", "It is Paris.", FOUND],
        [{"answer": "It is "}, {"answer": "Paris."}, {"answer": "It is Paris.\n"}, FOUND],
        [FOUND, *({"role": "assistant", "content": text} for text in ("It is ", "Paris."))],
        [FOUND, *({"question": "?", "answer": text} for text in ("It is ", "Paris."))],
        [
            {"find": {"docs": ["other", FOUND]}},
            {"answer": {"docs": [FOUND], "answer": "It is Paris."}},
        ],
    ],
    ids=str,
)
def test_pieces_make_one_response(pieces):
    assert [attempt(ask).response for ask in kinds(lambda: pieces)] == [WHOLE] * 4


@pytest.mark.parametrize(
    "pieces",
    [
        ["1", "1", "1"],
        ["1", "10"],
        ["ha", "ha", "ha!"],
        [" ", " a"],
        [" the", " theory"],
        ["tok "] * 3,
    ],
)
def test_tokens_that_repeat_are_still_joined(pieces):
    assert attempt(lambda question: iter(pieces)).response.answer == "".join(pieces)


@pytest.mark.parametrize("endpoint", ["chat", "responses", "messages"])
@pytest.mark.parametrize("stream", [False, True])
def test_an_apis_own_json_is_read_as_its_sdks_objects_are(endpoint, stream):
    body = getattr(model_server, endpoint)({"model": "m", "stream": stream})
    objects = json.loads(json.dumps(body), object_hook=lambda fields: SimpleNamespace(**fields))
    for given in (body, objects):
        response = attempt(lambda _, given=given: iter(given) if stream else given).response
        assert (response.answer, response.tokens) == (model_server.ANSWER, 10)


@pytest.mark.parametrize(
    "pieces",
    [
        ["It is", 7],
        ["It is", b"Paris"],
        [("text", "It is")],
        ["It is", {"type": "message_delta", "content": "Paris"}],
        ["It is", {"token": "Paris"}],
        [{"node": {"said": "Paris"}}],
    ],
    ids=str,
)
def test_a_piece_that_is_not_understood_is_an_error(pieces):
    with pytest.raises(UnknownShape):
        attempt(lambda question: iter(pieces))


def test_a_state_without_a_known_answer_is_an_error():
    document = SimpleNamespace(page_content="in France", metadata={})
    with pytest.raises(UnknownShape, match="'said'"):
        attempt(lambda question: {"question": question, "hits": [document], "said": "Paris"})


@pytest.mark.parametrize("other", [{"contexs": ["a"]}, {"error": "timed out"}])
def test_a_dict_that_repeats_the_question_loses_nothing_in_silence(other):
    assert attempt(lambda q: {"question": q, "answer": "a", "tries": 2}).response == Response("a")
    with pytest.raises(UnknownShape):
        attempt(lambda question: {"question": question, "answer": "a", **other})


def test_a_stream_that_breaks_is_not_half_an_answer():
    def pieces():
        yield "It is"
        raise ConnectionError

    for ask in kinds(pieces):
        with pytest.raises(ConnectionError):
            attempt(ask)


@pytest.mark.parametrize("kind", range(4))
def test_an_endless_stream_is_ended_also_off_the_main_thread(kind):
    ended, errors = threading.Event(), []

    def pieces():
        try:
            yield from itertools.repeat("")
        finally:
            ended.set()

    def ask():
        try:
            attempt(kinds(pieces)[kind], timeout=0.05)
        except TimeoutError as error:
            errors.append(str(error))

    thread = threading.Thread(target=ask)
    thread.start()
    thread.join()
    assert ended.wait(quiz.PATIENCE)
    assert errors == ["The system gave no response within 0.05 s."]


def test_the_first_token_is_the_first_text(monkeypatch):
    now = [100.0]
    monkeypatch.setattr("time.perf_counter", lambda: now[0])

    def pieces():
        for piece in (FOUND, " ", "It is", " Paris.", WHOLE):
            now[0] += 1
            yield piece

    def snapshots(question):
        for text in ("It", "It is"):
            now[0] += 1
            yield Response(text)

    def whole(question):
        now[0] += 2
        return {"answer": "Paris"}

    timed = [attempt(ask) for ask in (*kinds(pieces), snapshots, whole)]
    assert [(each.first_token, each.latency) for each in timed] == [(3, 5)] * 4 + [(1, 2), (2, 2)]

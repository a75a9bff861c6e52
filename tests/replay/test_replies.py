"""A reply is kept only if it is whole, and comes back byte for byte."""

import json
from random import Random

import pytest

from pytest_rag.model.replay import Recording
from pytest_rag.replay.packing import pack, unpack
from pytest_rag.replay.reply import Reply
from pytest_rag.replay.request import Request
from support.model_server import reply_to

PROMPT = 'Answer "briefly", in Français.\nUse the handbook.'
REQUEST = Request("POST", "http://m/", {}, json.dumps({"instructions": PROMPT}).encode())
OLLAMA = [
    {"message": {"content": "Paris"}, "done": False},
    {"done": True, "prompt_eval_count": 7, "eval_count": 3},
]
GEMINI = [
    {"candidates": [{"content": "Par"}], "usageMetadata": {"totalTokenCount": 8}},
    {"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"totalTokenCount": 10}},
]
STREAMS = [
    *(
        Reply(*reply_to(path, {"model": "m", "stream": True}))
        for path in ("completions", "responses", "messages")
    ),
    Reply("application/x-ndjson", "".join(f"{json.dumps(each)}\n" for each in OLLAMA)),
    Reply("text/event-stream", "".join(f"data: {json.dumps(each)}\r\n\r\n" for each in GEMINI)),
]


def stored(reply):
    return pack("key", reply, REQUEST, ()).model_dump_json()


@pytest.mark.parametrize("stream", STREAMS)
def test_a_stream_is_whole_only_from_its_last_event_on(stream):
    assert (stream.is_whole(False), stream.tokens) == (True, 10)
    ends = ("[DONE]", "response.completed", "message_stop", '"done": true', "STOP")
    last = next(stream.text.index(end) for end in ends if end in stream.text)
    cuts = (Reply(stream.media_type, stream.text[:end]) for end in range(last))
    assert [cut.text for cut in cuts if cut.is_whole(True)] == []


@pytest.mark.parametrize(
    ("reply", "was_read_to_the_end", "is_whole"),
    [
        (Reply("application/json", '{"text": "Paris", "error": null}'), False, True),
        (Reply("application/json", '{"text": "Par'), True, False),
        (Reply("application/json", '{"status": "failed"}'), True, False),
        (Reply("application/json", '{"choices": [{"finish_reason": "error"}]}'), True, False),
        (Reply("application/json", '{"choices": [{"error": {"code": 502}}]}'), True, False),
        (Reply("application/json", "[" * 100_000), True, False),
        (Reply("text/html", "<h1>Back soon</h1>"), True, False),
        (Reply("text/plain", "Paris"), True, True),
        (Reply("text/plain", "Par"), False, False),
        (Reply("text/plain", "42"), False, False),
        (Reply("text/event-stream", "data: Paris\n\n"), True, True),
        (Reply("text/event-stream", "data: Par\n\n"), False, False),
        (Reply("text/event-stream", ": still working\n\n"), True, False),
        (Reply("text/event-stream", 'data: {"choices": [{"finish_reason": "stop"}]}'), False, True),
        (Reply("text/event-stream", "data: Par\n\nevent: error\ndata: busy\n\n"), True, False),
        (Reply(*reply_to("responses", {"model": "failing", "stream": True})), True, False),
    ],
    ids=lambda value: value.text[:30] if isinstance(value, Reply) else None,
)
def test_other_replies(reply, was_read_to_the_end, is_whole):
    assert reply.is_whole(was_read_to_the_end) == is_whole


@pytest.mark.parametrize("ascii_only", [False, True])
def test_an_echo_of_the_prompt_is_not_stored(ascii_only):
    reply = Reply("application/json", json.dumps({"instructions": PROMPT}, ensure_ascii=ascii_only))
    assert "handbook" not in stored(reply)
    assert unpack(Recording.model_validate_json(stored(reply)), REQUEST) == reply


def test_a_login_is_not_stored():
    assert pack("key", Reply("application/json", '{"access_token": "abc"}'), REQUEST, ()) is None


def test_any_stream_comes_back_as_it_was():
    random = Random(0)
    pieces = [
        '"',
        "}",
        "\n",
        "\r\n",
        "\n\n",
        "data: {",
        "\\",
        "é",
        "\u2028",
        "[prompt:7]",
        "a",
        "b",
    ]
    pieces.append(json.dumps(PROMPT))
    for _ in range(500):
        reply = Reply("text/event-stream", "".join(random.choices(pieces, k=random.randrange(60))))
        assert unpack(Recording.model_validate_json(stored(reply)), REQUEST) == reply


def test_a_long_stream_takes_a_fraction_of_its_bytes():
    kind, text = reply_to("completions", {"model": "a-model-2026-01-01", "stream": True})
    first, word, *others = text.split("\n\n")
    words = (word.replace("It ", f"word{number} ") for number in range(500))
    reply = Reply(kind, "\n\n".join([first, *words, *others]))
    assert len(stored(reply)) < len(reply.text) / 6

import random

import pytest

from pytest_rag.base.errors import UsageError
from support.golden import as_csv, dataset, loaded, notices, saved

HI, HELLO, COST = "Is there a sauna?", "Yes: on floor two.", "What does it cost?"
TURNS = [{"role": "user", "content": HI}, {"role": "assistant", "content": HELLO}]
ASKED = {"role": "user", "content": COST}


def serialised(kind, text):
    return {"lc": 1, "type": "constructor", "id": ["langchain", kind], "kwargs": {"content": text}}


SHAPES = {
    "openai": TURNS,
    "parts": [{**each, "content": [{"type": "text", "text": each["content"]}]} for each in TURNS],
    "gemini": [{"role": "user", "parts": [{"text": HI}]}, {"role": "model", "parts": [HELLO]}],
    "ragas": [
        {"content": HI, "type": "human"},
        {"content": HELLO, "type": "ai", "tool_calls": None},
    ],
    "langchain": [{"type": "human", "data": {"content": HI}}, serialised("AIMessage", HELLO)],
    "sharegpt": [{"from": "human", "value": HI}, {"from": "gpt", "value": HELLO}],
    "speakers": [{"speaker": "User", "text": HI}, {"speaker": "agent", "text": HELLO}],
    "pairs": [[HI, HELLO]],
    "tuples": [["human", HI], ["ai", HELLO]],
    "named pairs": [{"answer": HELLO, "question": HI, "rating": 5}],
    "deepeval": [{"input": HI, "actual_output": HELLO}],
    "promptfoo": [{"user": HI}, {"assistant": HELLO}],
    "promptflow": [{"inputs": {"chat_input": HI}, "outputs": {"context": "c", "answer": HELLO}}],
    "own names": [{"user": HI, "bot_response": HELLO}],
    "two fields": [
        {"inputs": {"id": "7", "chat_input": HI}, "outputs": {"x": "", "chat_output": HELLO}}
    ],
    "one line": f"User: {HI} Assistant: {HELLO}",
    "wrapped": {"messages": TURNS},
    "typed": f"User: {HI}\r\nBot:  {HELLO}\n",
    "typed list": [f"Customer: {HI}", f"Agent: {HELLO}"],
}


@pytest.mark.parametrize("name", ["history", "Chat History", "messages"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_is_the_same_history_in_json_and_in_a_cell(tmp_path, shape, name):
    rows = [{name: SHAPES[shape], "question": COST, "answer": "9"}]
    (plain,) = dataset({"history": TURNS, "question": COST, "answer": "9"}).cases
    for file, content in (
        ("g.jsonl", rows),
        ("g.csv", as_csv(rows)),
        ("p.csv", as_csv(rows, repr)),
    ):
        read = loaded(saved(tmp_path, file, content))
        assert (read.cases, read.notices) == ([plain], [])
    assert plain.history == TURNS


@pytest.mark.parametrize(
    "row",
    [
        {"question": [*TURNS, ASKED]},
        {"input": [*TURNS, ASKED]},
        {"messages": [*TURNS, ASKED]},
        {"conversation": {"messages": [*TURNS, ASKED]}},
        {"inputs": {"messages": [*TURNS, ASKED]}},
        {"request": {"query": COST, "history": TURNS}},
        {"question": [*TURNS, ASKED], "history": TURNS},
        {"question": COST, "history": [*TURNS, ASKED]},
        {"question": COST, "history": [*TURNS, ASKED, {"role": "assistant", "content": "9"}]},
        {"question": [*TURNS, ASKED, {"role": "assistant", "content": "9"}]},
    ],
    ids=str,
)
def test_the_last_user_turn_is_asked_and_nothing_after_it_is_shown(row):
    (case,) = dataset({**row, "answer": "9"}).cases
    assert (case.question, case.history) == (COST, TURNS)


@pytest.mark.parametrize(
    ("name", "answer", "asked", "said"),
    [
        ("messages", "9", COST, "Nine euros."),
        ("history", '["9", "nine"]', COST, "It is Nine euros."),
        ("history", {"text": ["9"]}, f"Be brief. {COST}", "9 euros."),
    ],
)
def test_a_log_of_the_whole_conversation_is_cut_before_the_question(name, answer, asked, said):
    log = [[HI, HELLO], [asked, said], ["Thanks.", "You are welcome."]]
    read = dataset({"question": COST, "answer": answer, name: log})
    assert read.cases[0].history == TURNS
    assert "is cut before them" in notices(read)


@pytest.mark.parametrize(("columns", "history"), [({}, TURNS), ({"history": "none"}, [])])
def test_a_path_to_the_last_turn_keeps_the_others(columns, history):
    columns = {"question": "input[-1].content", **columns}
    read = dataset({"input": [*TURNS, ASKED], "answer": "9"}, columns=columns)
    assert (read.cases[0].history, read.notices) == (history, [])


def test_choices_in_a_turn_are_no_speakers_and_numpy_needs_no_commas():
    (case,) = dataset({"question": "A", "history": "Assistant: Choose:\nA: this"}).cases
    assert case.history == [{"role": "assistant", "content": "Choose:\nA: this"}]
    cell = "[" + "\n ".join(map(repr, [*TURNS, ASKED])) + "]"
    assert dataset({"user_input": cell}).cases[0].history == TURNS


def test_a_blank_answer_is_not_found_in_the_history():
    history = [ASKED, {"role": "assistant", "content": "Pardon?"}]
    assert dataset({"question": COST, "answer": "", "history": history}).cases[0].history == history


def test_a_question_that_is_asked_again_keeps_its_history():
    history = [ASKED, {"role": "assistant", "content": "What do you mean?"}]
    assert (
        dataset({"question": COST, "history": history, "answer": "9"}).cases[0].history == history
    )


def test_a_last_turn_by_the_assistant_is_gold_only_on_request():
    row = {"messages": [ASKED, {"role": "assistant", "content": "9"}]}
    assert dataset(row).cases[0].expected == []
    assert "--rag-columns 'question=messages,answer=messages'" in notices(dataset(row))
    columns = {"question": "messages", "answer": "messages"}
    whole, open_ended = dataset(row, {"messages": [*TURNS, ASKED]}, columns=columns).cases
    assert (whole.expected, open_ended.expected) == (["9"], [])


@pytest.mark.parametrize(
    ("history", "notice"),
    [
        ([HI, HELLO], "no speaker"),
        ([TURNS[0], {"role": "tool", "content": "x"}, TURNS[1]], "tool calls"),
        ([TURNS[0], {"role": "assistant", "tool_calls": [{}]}, TURNS[1]], "tool calls"),
        ([{"role": "user", "content": [HI, {"type": "image_url"}]}, TURNS[1]], "images"),
    ],
)
def test_what_is_guessed_or_left_out_gets_a_notice(history, notice):
    read = dataset({"question": COST, "history": history, "answer": "9"})
    assert read.cases[0].history == TURNS
    assert notice in notices(read)


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        ([{"speaker": "Alice", "text": HI}], "no known speaker.*Alice"),
        ([[HI, HELLO, HI]], "a turn of 3 parts"),
        ('[{"role": "user", "content": "Say "hi""}]', "quotes or commas are wrong"),
        ('[{"role": "user", "content": "cut off', "quotes or commas are wrong"),
    ],
)
def test_a_history_that_cannot_be_read_is_a_bad_row(history, cause):
    with pytest.raises(UsageError, match=f"row 1 .*'history'.*{cause}"):
        dataset({"question": COST, "history": history})


@pytest.mark.parametrize(
    "other", [{"history": "edited in May"}, {"turns": 3}, {"conversation": "c7"}, {"history": []}]
)
def test_a_row_without_turns_keeps_the_id_and_hash_that_it_always_had(other):
    read = dataset({"question": COST, "answer": "9", **other})
    assert (read.cases[0].id, read.cases[0].row_hash()) == ("f49f522b314c", "3ca11a30ffbe1ee0")
    assert ("names no speakers" in notices(read)) == (other == {"history": "edited in May"})


def test_queries_that_differ_have_different_ids_and_hashes():
    draw = random.Random(0)
    rows = {
        repr(row): row
        for row in (
            {
                "question": draw.choice(["a", "b", "a b"]),
                "history": [draw.choices(["x", "y", "x y"], k=2) for _ in range(draw.randrange(3))],
                "tenant": draw.choice([None, "1", 1, ["1"], {"a": "1"}]),
            }
            for _ in range(300)
        )
    }
    read = dataset(*rows.values(), inputs=["tenant"])
    assert "repeated" not in notices(read)
    for key in (lambda c: c.id, lambda c: c.row_hash(), lambda c: c.hashes()["question"]):
        assert len(set(map(key, read.cases))) == len(rows)


def test_inputs_are_the_same_from_json_and_from_cells(tmp_path):
    inputs = {
        "tenant": "007",
        "groups": ["a", 2],
        "user_filter": {"year": 2024, "top": [0.5, None]},
    }
    rows = [{"question": COST, "Tenant": "007", "groups": inputs["groups"], "role": ""}]
    rows[0]["User filter"] = inputs["user_filter"]
    for name, content in (("g.jsonl", rows), ("g.csv", as_csv(rows))):
        read = loaded(saved(tmp_path, name, content), inputs=[*inputs, "role"])
        assert read.cases[0].inputs == inputs
        assert read.cases[0].labels == {"Tenant": "007", "groups": "a, 2"}
        assert "left out" not in notices(read)


GOLD = {
    "question": "Q?",
    "expected": "a",
    "gold_docs": ["d"],
    "quote": "proof",
    "must_not_contain": "x",
    "meta": {"tests": "t", "who": "me"},
    "metadata": {"answerable": True, "ground_truth_context": "c"},
}


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        *((name, {}) for name in ("expected", "gold_docs", "must_not_contain", "metadata")),
        ("quote", {"evidence": "quote"}),
        ("expected", {"answer": "none"}),
        ("hint", {"hint": "expected"}),
        ("hint", {"hint": "gold_docs[0]"}),
        ("hint", {"hint": "@"}),
        ("hint", {"hint": "values(@)"}),
        ("meta", {"answer": "meta.who"}),
        ("hint", {"answer": "meta.who", "hint": "[meta.who]"}),
    ],
)
def test_gold_is_never_an_input(name, columns):
    with pytest.raises(UsageError, match=f"the input {name} .*gold"):
        dataset(GOLD, inputs=[name], columns=columns)


def test_a_field_that_a_path_reads_as_gold_is_neither_an_input_nor_a_response(project):
    row = {"inputs": {"question": "Q?"}, "outputs": {"label": "a", "answer": "a"}}
    with pytest.raises(UsageError, match="holds gold"):
        dataset(row, inputs=["label"], columns={"answer": "outputs.label"})
    project.rows([row])
    files = ("--rag-benchmark=golden.jsonl", "--rag-answers=golden.jsonl")
    project.run(*files, "--rag-columns=answer=outputs.answer").rejects("holds gold answers")


def test_what_a_layout_reads_as_gold_is_never_an_input():
    row = {"input": [ASKED], "targets": ["9"], "contexts": [{"document_id": "d", "text": "t"}]}
    with pytest.raises(UsageError, match="holds gold"):
        dataset(row, inputs=["contexts"])


def test_an_input_may_sit_beside_the_gold_or_have_a_vague_name():
    columns = {"answer": "meta.tests", "user": "meta.who"}
    assert dataset(GOLD, inputs=["user"], columns=columns).cases[0].inputs == {"user": "me"}
    row = {"question": "Q?", "answer": "a", "url": "https://shop.example/cart"}
    with pytest.raises(UsageError, match="--rag-columns doc_ids=none"):
        dataset(row, inputs=["url"])
    assert dataset(row, inputs=["url"], columns={"doc_ids": "none"}).cases[0].inputs
    with pytest.raises(UsageError, match=r"no column 'urn' for --rag-inputs\. Did you mean 'url'"):
        dataset(row, inputs=["urn"])


@pytest.mark.parametrize(
    ("cell", "phrases"),
    [
        ('["a b", "c, d"]', ["a b", "c, d"]),
        ("a b\r\n\n c ", ["a b", "c"]),
        ("1,200", ["1,200"]),
        (4711, ["4711"]),
        (["a; b", 7], ["a; b", "7"]),
    ],
)
def test_phrases(cell, phrases):
    read = dataset({"question": "Q?", "Must not contain": cell})
    assert (read.cases[0].must_not_contain, read.notices) == (phrases, [])


@pytest.mark.parametrize("cell", ["a; b", "a|b", "a, b, c", "[a, b]"])
def test_forbidden_phrases_that_may_be_joined_are_rejected(cell):
    with pytest.raises(UsageError, match="may be several phrases"):
        dataset({"question": "Q?", "must_not_contain": cell})


def test_doubtful_phrases_get_a_notice():
    assert "one phrase" in notices(dataset({"question": "Q?", "must_contain": "Sorry, no"}))
    lookalike = dataset({"question": "Q?", "forbidden": "x"})
    assert "--rag-columns must_not_contain=forbidden" in notices(lookalike)

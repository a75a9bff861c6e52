"""Other tools' files, nested data, and the advice for files that don't load."""

import re
import shlex

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.cli.main import main
from support.golden import as_csv, dataset, loaded, notices, pairs, saved

USER = {"role": "user", "content": "Q?"}
EARLIER = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
PLAIN = {"question": "Q?", "expected": ["gold"]}
PROOF = {**PLAIN, "evidence": ["proof"]}
SOURCED = {**PROOF, "relevant": {"d": 1}}


def turn(question, answer, **more):
    prompt, gold = ({"content": [{"text": text}]} for text in (question, answer))
    return {"prompt": prompt, "referenceResponses": [gold], **more}


ROWS = {
    "ragas": (
        {"user_input": "Q?", "reference": "gold", "reference_contexts": ["<2-hop>\n\nproof"]},
        PROOF,
    ),
    "langsmith": ({"inputs": {"input": "Q?"}, "outputs": {"output": "gold"}}, PLAIN),
    "langsmith text": ({"inputs": {"text": "Q?"}, "outputs": {"text": "gold"}}, PLAIN),
    "langsmith table": ({"input_question": "Q?", "output_output": "gold"}, PLAIN),
    "pandas": ({"inputs.question": "Q?", "outputs.answer": "gold"}, PLAIN),
    "langsmith chat": (
        {
            "inputs": {"question": "Q?"},
            "outputs": {"messages": [USER, {"role": "ai", "content": "gold"}]},
        },
        PLAIN,
    ),
    "langsmith run": (
        {
            "inputs": {"query": "Q?"},
            "outputs": {"answer": "x"},
            "reference_outputs": {"output": "gold"},
        },
        PLAIN,
    ),
    "langsmith run table": (
        {"inputs.query": "Q?", "outputs.output": "x", "reference.output": "gold"},
        PLAIN,
    ),
    "langfuse output": ({"input": "Q?", "expectedOutput": {"output": "gold"}}, PLAIN),
    "distractors": (
        {
            "question": "Q?",
            "answer": "gold",
            "context": [{"text": None, "content": "proof"}, {"text": "x", "is_selected": 0}],
            "source": None,
        },
        PROOF,
    ),
    "langfuse": ({"input": {"question": "Q?"}, "expectedOutput": {"answer": "gold"}}, PLAIN),
    "mlflow": (
        {
            "request": {"messages": [*EARLIER, USER]},
            "response": "x",
            "expected_response": "gold",
            "expected_retrieved_context": [{"doc_uri": "d", "content": "proof"}],
        },
        {**SOURCED, "history": EARLIER},
    ),
    "mlflow 3": (
        {
            "inputs": {"question": "Q?"},
            "outputs": {"answer": "x"},
            "expectations": {"expected_facts": ["One.", "Two."]},
        },
        {**PLAIN, "expected": ["One. Two."]},
    ),
    "azure": ({"question": "Q?", "truth": "gold"}, PLAIN),
    "bedrock": (
        {
            "conversationTurns": [
                turn("Hi", "Hello"),
                turn("Q?", "gold", referenceContexts=[{"content": [{"text": "proof"}]}]),
            ]
        },
        {**PROOF, "history": EARLIER},
    ),
    "bedrock model": ({"prompt": "Q?", "referenceResponse": "gold"}, PLAIN),
    "llamaindex": ({"query": "Q?", "query_by": {"type": "ai"}, "reference_answer": "gold"}, PLAIN),
    "autorag": (
        {"query": "Q?", "generation_gt": [["gold"]], "retrieval_gt": [["d"]]},
        {**PLAIN, "relevant": {"d": 1}},
    ),
    "spans": (
        {
            "question": "Q?",
            "answer": "gold",
            "references": [{"content": "proof", "start_index": 0}],
        },
        PROOF,
    ),
    "objects": (
        {"question": "Q?", "answer": "gold", "evidence": [{"evidence_text": "proof"}]},
        PROOF,
    ),
    "mtrag": (
        {
            "input": [{"speaker": "user", "text": "Q?"}],
            "targets": [{"speaker": "agent", "text": "gold"}],
            "contexts": [{"document_id": "d", "title": "T", "text": "proof"}],
        },
        {**SOURCED, "corpus": "all"},
    ),
}


@pytest.mark.parametrize("tool", ROWS)
def test_a_row_loads_alone_among_others_and_as_cells(tmp_path, tool):
    row, fields = ROWS[tool]
    files = {"one.jsonl": [row], "two.json": [row, row], "cells.csv": as_csv([row])}
    for name, content in files.items():
        read = loaded(saved(tmp_path, name, content))
        assert read.cases[0].model_dump(exclude_defaults=True, exclude={"id"}) == fields
        assert [
            notice for notice in read.notices if not re.search("repeated|'context' is", notice)
        ] == []


def test_langfuse_mixes_texts_with_objects_and_archives_items():
    read = dataset(
        {"input": "A?", "expectedOutput": "a", "status": "ACTIVE"},
        {"input": '{"question": "B?"}', "expectedOutput": '{"answer": "b"}', "status": "ACTIVE"},
        {"input": "C?", "expectedOutput": "c", "status": "ARCHIVED"},
    )
    assert pairs(read) == [("A?", ["a"]), ("B?", ["b"])]
    assert notices(read) == "set: archived items are left out, as in Langfuse (row 3)."


@pytest.mark.parametrize("name", ["answer", "expected", "expected_output"])
@pytest.mark.parametrize(
    "gold",
    [
        '{"status": "ok"}',
        '{"content": "a", "to": "b"}',
        '{"type": "user", "value": "b"}',
        "[[1, 2], [3, 4]]",
        '{"value": 3, "unit": "kg"}',
        "{x}",
    ],
)
def test_a_gold_answer_that_is_json_stays_whole(name, gold):
    assert pairs(dataset({"question": '{"id": 7}', name: gold})) == [('{"id": 7}', [gold])]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (
            {
                "conversations": [
                    {"question": "A?", "expected": "a"},
                    {"question": "B?", "expected": "b"},
                ]
            },
            {},
        ),
        (
            {"prompt": "Be kind", "cases": [{"F": "A?", "G": "a"}, {"F": "B?", "G": "b"}]},
            {"question": "F", "answer": "G"},
        ),
        ({"question": ["A?", "B?"], "answer": ["a", "b"]}, {}),
        ({"inputs": {"0": "A?", "1": "B?"}, "answer": {"0": "a", "1": "b"}}, {}),
        (
            [{"question": q, "answer": a, "truth": True, "vars": "{{x}}"} for q, a in ("Aa", "Bb")],
            {},
        ),
    ],
)
def test_tables_that_only_look_like_another_layout(tmp_path, content, columns):
    read = loaded(saved(tmp_path, "set.json", content), columns=columns)
    assert [(case.question[0], case.expected) for case in read.cases] == [
        ("A", ["a"]),
        ("B", ["b"]),
    ]


def test_cells_that_only_look_nested():
    question = '{"query": {"match": "a"}}'
    (case,) = dataset({"question": question, "doc_ids": {"path": 2}, "history": "[May] new"}).cases
    assert (case.question, case.relevant, case.history) == (question, {"path": 2}, [])


def test_the_object_that_a_path_leads_into_is_no_history():
    columns = {"question": "data.ask", "answer": "data.response"}
    read = dataset({"data": {"ask": "Q?", "response": "gold"}}, columns=columns)
    assert (read.cases[0].history, read.notices) == ([], [])


def test_a_column_is_not_judged_by_its_empty_lists():
    rows = [{"question": f"{n}?", "answer": "a", "messages": []} for n in range(30)]
    assert dataset(*rows, {"question": "Q?", "messages": EARLIER}).cases[-1].history == EARLIER


def test_outputs_are_a_systems_in_every_row_if_they_are_in_one():
    row = {"inputs": {"question": "Q?"}, "outputs": {"output": "x"}}
    read = dataset(row, {**row, "expectations": {"expected_response": "gold"}})
    assert [case.expected for case in read.cases] == [[], ["gold"]]


def test_a_blank_question_is_not_made_up_from_another_column():
    with pytest.raises(UsageError, match="row 2 has no question"):
        dataset({"question": "Q?", "prompt": ""}, {"question": "", "prompt": "Be brief"})


def test_llama_index_keeps_its_corpus_beside_its_questions(tmp_path):
    whole = {
        "queries": {"q": "Q?"},
        "corpus": {"a": "A.", "b": "B."},
        "relevant_docs": {"q": ["b"]},
    }
    read = loaded(saved(tmp_path, "set.json", {**whole, "mode": "text"}))
    assert [(case.id, case.relevant) for case in read.cases] == [("q", {"b": 1})]
    assert {each.id: each.text for each in read.corpora["all"]} == whole["corpus"]


@pytest.mark.parametrize("mark", ["The answer to given question is not present in context", "nan"])
def test_ragas_marks_of_no_answer(mark):
    read = dataset({"question": "Q?", "ground_truth": mark})
    assert (read.cases[0].answerable, read.cases[0].expected) == (False, [])
    assert "ragas" in notices(read)


@pytest.mark.parametrize(
    ("row", "notice"),
    [
        ({"relevant": [{"source": "a.pdf", "page": 7}]}, "pages are not compared"),
        ({"source_file": "a.pdf", "Page": 7}, "pages are not compared"),
        ({"evidence": [{"text": "proof", "doc_name": "a"}]}, "'doc_ids=evidence[].doc_name'"),
        ({"answer": '{"status": "ok"}'}, "compared as that text"),
        ({"history": [{"user": "Hi", "must_not_contain": "x"}]}, "only what was said"),
        ({"history": "User: Hi\nAnna: Hello"}, "may be another's"),
        ({"doc_ids": [["a", "b"], ["c"]]}, "all taken as needed"),
        ({"answer": [["a", "b"], ["c"]]}, "one text of each"),
        ({"extra": {"a": 1}}, "'extra' holds nested data and is left out"),
        ({"extra": '[{"a": 1}]'}, "'extra' holds nested data and is left out"),
        ({"Verlauf": EARLIER}, "--rag-columns history=Verlauf"),
        ({"expectations": {"guidelines": ["Be kind."]}}, "guidelines are not checked"),
        ({"question": {"text": "Q?", "tenant": "a"}}, "other fields are left out"),
    ],
)
def test_nothing_is_dropped_in_silence(row, notice):
    assert notice in notices(dataset({"question": "Q?", **row}))


def test_every_part_of_a_nested_answer_is_needed():
    (case,) = dataset({"question": "Q?", "answer": ["Oslo", ["1952", "'52"]]}).cases
    assert case.expected == ["Oslo, 1952", "Oslo, '52"]


@pytest.mark.parametrize(
    ("gold", "mode", "notice"),
    [
        ("old.md", "exact", "lacks 1 gold document (old.md)"),
        ("a", "exact", "--rag-doc-match=stem"),
        ("a", "stem", ""),
        ("*.md", "glob", ""),
    ],
)
def test_gold_that_the_corpus_lacks(tmp_path, gold, mode, notice):
    corpus = saved(tmp_path, "docs/a.md", "Text.").parent
    read = dataset({"question": "Q?", "doc_ids": [gold]}, corpus=corpus, doc_match=mode)
    assert notice in notices(read)
    assert bool(read.notices) == bool(notice)


CONFIG = """\
defaultTest:
  vars: {city: Ghent, previous_messages: [{user: Hi}, {assistant: Hello}]}
  assert: [{type: not-icontains, value: as an AI}, {type: contains, value: 'Source:'}]
tests:
- vars: {question: 'Near {{city}}?', context: 'file://search.py'}
  assert: [{type: icontains, value: '{{ city }}'}, {type: contains-all, value: [a, b]}]
- vars: {question: 'file://question.txt', city: Lyon}
  assert: [{type: equals, value: 'In {{city}}'}]
- vars: {question: Secret?}
  assert: [{type: contains, value: sorry}, {type: is-refusal}]
- vars: {question: Either?}
  threshold: 0.5
  assert: [{type: contains, value: x}, {type: contains, value: y}]
"""


def test_promptfoos_defaults_templates_and_files(tmp_path):
    saved(tmp_path, "question.txt", "Where?\n")
    read = loaded(saved(tmp_path, "config.yaml", CONFIG))
    first, second, secret, either = read.cases
    assert pairs(read)[:2] == [("Near Ghent?", ["Ghent"]), ("Where?", ["In Lyon"])]
    assert (first.history, first.must_contain, first.evidence) == (
        EARLIER,
        ["a", "b", "Source:"],
        [],
    )
    assert (second.must_not_contain, secret.answerable) == (["as an AI"], False)
    assert (secret.must_contain, either.has_phrases) == (["sorry", "Source:"], False)
    assert "not checked (row 4)" in notices(read)
    assert "'context' is left out: a cell is file://search.py" in notices(read)


@pytest.mark.parametrize(
    ("cell", "expected", "answerable"),
    [
        ('contains-any:"1,200", "a \\"b\\"",c', ["1,200", 'a "b"', "c"], True),
        ("is-refusal", [], False),
        ("not-is-refusal", [], True),
        ("similar:cosine(0.8): a", ["a"], True),
        ("cost", ["cost"], True),
    ],
)
def test_promptfoos_cells(cell, expected, answerable):
    (case,) = dataset({"question": "Q?", "__expected": cell}).cases
    assert (case.expected, case.answerable) == (expected, answerable)


@pytest.mark.parametrize(
    "value", ["{{ city | upper }}", "{{absent}}", "file://absent.txt", "file://.env"]
)
def test_what_promptfoo_would_work_out_is_never_taken_literally(tmp_path, value):
    saved(tmp_path, ".env", "KEY=1")
    row = {"vars": {"question": "Q?", "city": "a"}, "assert": [{"type": "equals", "value": value}]}
    with pytest.raises(UsageError, match="write the text in its place"):
        loaded(saved(tmp_path, "tests.json", [row]))


def test_rows_that_are_not_from_a_local_file_read_no_local_file(tmp_path):
    row = {"vars": {"question": f"file://{saved(tmp_path, 'notes.txt', 'Private.')}"}}
    with pytest.raises(UsageError, match="may not read your files"):
        dataset(row)


def test_a_path_reaches_any_depth_in_json_and_in_cells(tmp_path):
    hits = [{"id": "a", "grade": 0}, {"id": "b", "grade": 2}]
    rows = [{"log": {"turns": [{"say": "Hi"}, {"say": "Q?"}], "kind": "none"}, "the hits": hits}]
    columns = {
        "question": "log.turns[-1].say",
        "doc_ids": '"the hits"[?grade > `0`].id',
        "answerable": "log.kind != 'none'",
    }
    for name, content in (("g.jsonl", rows), ("g.csv", as_csv(rows))):
        read = loaded(path := saved(tmp_path, name, content), columns=columns)
        (case,) = read.cases
        assert (case.question, case.relevant, case.answerable) == ("Q?", {"b": 1}, False)
        assert read.notices == []
        for wrong in ("log.turns[].sya", "log.turns[", "length(log.absent)"):
            with pytest.raises(UsageError, match=r"finds nothing|can't be followed"):
                loaded(path, columns={**columns, "answer": wrong, "answerable": "none"})


NESTED = {
    "doc": "D",
    "pairs": [{"question": "A?", "answer": "a"}, {"question": "B?", "answer": "b"}],
}
BOTH = [("A?", ["a"]), ("B?", ["b"])]
REFUSED = {
    "names.csv": ("Nr,Die Frage,Antwort\n1,A?,a\n2,B?,b\n", BOTH),
    "deep.jsonl": ([{"x": {"ask me": q, "y": [{"gold": a}]}} for q, (a,) in BOTH], BOTH),
    "cells.csv": (as_csv([{"input": {"ticket": q}, "expected": a} for q, (a,) in BOTH]), BOTH),
    "several.jsonl": ([NESTED, {"doc": "E", "pairs": []}], BOTH),
    "questions.jsonl": ([{"questions": NESTED["pairs"]}] * 2, BOTH * 2),
    "rivals.csv": ("input,prompt,gold,expected\nA?,x,b,a\n", [("A?", ["a"])]),
    "fields.jsonl": ([{"question": q, "answer": {"short": a}} for q, (a,) in BOTH], BOTH),
    "lists.jsonl": ([{"questions": ["A?", "B?"], "answers": ["a", "b"]}] * 2, BOTH * 2),
    "test.jsonl": (
        [{"vars": {"body": "A?"}, "assert": [{"type": "equals", "value": "a"}]}],
        BOTH[:1],
    ),
    "vague.jsonl": ([{"q": {"t": q}, "team": "x", "gt": a} for q, (a,) in BOTH], BOTH),
    "ids.csv": ("id,question,answer\n1,A?,a\n1,B?,b\n", BOTH),
    "splits.json": ({"dev": NESTED["pairs"], "test": NESTED["pairs"]}, BOTH),
    "both.jsonl": (
        [{"ask": q, "answer": a, "evidence": [{"body": "p"}]} for q, (a,) in BOTH],
        BOTH,
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_the_advice_for_a_refused_file_works_on_it(project, capsys, name):
    content, expected = REFUSED[name]
    saved(project.path, name, content)
    project.write("bot.py", "def answer(question): return question[0]")
    arguments = (f"--rag-benchmark={name}", "--rag-system=bot:answer", "--rag-metric=contains")
    (advice,) = re.findall(
        r"[Ss]ay (--rag-.*?) (?:or --|to )", project.run(*arguments).rejects().output
    )[:1]
    cases = project.run(*arguments, *shlex.split(advice)).agrees("passed").suite["cases"]
    assert [(case["question"], case["expected"]) for case in cases] == expected
    capsys.readouterr()
    assert (main(["check", name]), main(["check", name, *shlex.split(advice)])) == (4, 0)
    assert advice in "".join(capsys.readouterr())


def test_a_first_row_is_not_offered_as_a_header(tmp_path):
    with pytest.raises(UsageError, match=r"Add a header row, such as question,answer\.$"):
        loaded(saved(tmp_path, "g.csv", "Where is it?,Oslo\nWhen?,1952\n"))


@pytest.mark.realdata
def test_mtrag_loads_as_it_is(realdata):
    read = loaded(realdata / "data/mtrag/reference.jsonl")
    counts = [
        sum(map(bool, each))
        for each in zip(*((c.history, c.expected, c.relevant) for c in read.cases), strict=True)
    ]
    assert (len(read.cases), counts, len(read.corpora["all"])) == (299, [267, 250, 233], 747)

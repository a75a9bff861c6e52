import re
import weakref
from pathlib import Path

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.benchmarks.definition import DataRequest
from pytest_rag.benchmarks.golden.loading import build_golden_set
from pytest_rag.benchmarks.golden.names import CLEAR, RECORDED, VAGUE
from pytest_rag.reading.cells import name_key
from pytest_rag.reading.findings import Findings
from pytest_rag.reading.records import Record
from support.golden import dataset, loaded, notices, pairs, saved, workbook

LAYOUTS = {
    "plain": {"question": "Q?", "answer": "gold", "evidence": ["proof"], "doc_ids": ["a.md"]},
    "everyday": {"Question": "Q?", "Expected Answer": "gold", "Quote": "proof", "Source": "a.md"},
    "deepeval": {
        "input": "Q?",
        "actual_output": "reply",
        "expected_output": "gold",
        "context": ["proof"],
        "retrieval_context": ["found"],
        "source_file": "a.md",
        "additional_metadata": None,
    },
    "ragas": {
        "user_input": "Q?",
        "response": "reply",
        "reference": "gold",
        "reference_contexts": ["proof"],
        "retrieved_contexts": ["found"],
        "reference_context_ids": ["a.md"],
        "retrieved_context_ids": ["b.md"],
    },
    "langsmith": {
        "inputs": {"question": "Q?"},
        "outputs": {"answer": "gold", "evidence": [{"text": "proof"}], "docIds": [{"id": "a.md"}]},
    },
}


@pytest.mark.parametrize("tool", LAYOUTS)
def test_other_tools_names(tool):
    read = dataset(LAYOUTS[tool])
    (case,) = read.cases
    assert (case.question, case.expected, case.evidence) == ("Q?", ["gold"], ["proof"])
    assert (case.relevant, case.labels, read.notices) == ({"a.md": 1}, {}, [])


def test_in_older_ragas_files_answer_is_the_response():
    row = {"question": "Q?", "answer": "reply", "contexts": ["found"], "ground_truth": "gold"}
    read = dataset(row)
    assert (read.cases[0].expected, read.cases[0].evidence, read.cases[0].labels) == (
        ["gold"],
        [],
        {},
    )
    assert "--rag-columns answer=answer" in notices(read)
    assert "--rag-columns evidence=contexts" in notices(read)
    assert dataset(row, columns={"answer": "answer"}).cases[0].expected == ["reply"]


@pytest.mark.parametrize("limit", [None, 1])
@pytest.mark.parametrize("gold", ["expected", "Ground Truth", "ground_truth_1"])
@pytest.mark.parametrize("name", ["set.csv", "set.jsonl", "set.xlsx"])
def test_answer_is_the_response_even_where_the_gold_is_empty(tmp_path, name, gold, limit):
    header, rows = ["question", gold, "answer"], [["A?", None, "Lyon"], ["B?", None, "Rome"]]
    if name.endswith(".xlsx"):
        workbook(only=[header, *rows]).save(tmp_path / name)
    elif name.endswith(".csv"):
        saved(tmp_path, name, f"{','.join(header)}\nA?,,Lyon\nB?,,Rome\n")
    else:
        saved(tmp_path, name, [dict(zip(header, row, strict=True)) for row in rows])
    read = loaded(tmp_path / name, limit=limit)
    assert [(case.expected, case.labels) for case in read.cases] == [([], {})] * (limit or 2)
    assert "--rag-columns answer=answer" in notices(read)


def test_one_late_row_with_both_keys_shows_that_answer_is_the_response():
    rows = [{"question": f"Q{n}?", "answer": "reply"} for n in range(30)]
    rows.append({"question": "Gold?", "ground_truth": "gold"})
    apart = dataset(*rows)
    assert apart.cases[0].expected == ["reply"]
    assert "--rag-columns answer=ground_truth" in notices(apart)
    together = dataset(*rows, {"question": "Both?", "ground_truth": None, "answer": "reply"})
    assert [case.expected for case in together.cases if case.expected] == [["gold"]]


@pytest.mark.parametrize("hint", [{"contexts": ["found"]}, {"reference": ""}])
def test_a_gold_that_may_be_a_response_gets_a_notice(hint):
    row = {"question": "Q?", "answer": "a", **hint}
    assert pairs(dataset(row)) == [("Q?", ["a"])]
    assert "--rag-columns answer=none" in notices(dataset(row))
    assert pairs(dataset(row, columns={"answer": "none"})) == [("Q?", [])]


@pytest.mark.parametrize("name", ["actual_output", "Response", "output"])
def test_a_recorded_response_is_never_the_gold(name):
    read = dataset({"input": "Q?", name: "reply"})
    assert (read.cases[0].expected, read.cases[0].labels) == ([], {})
    assert f"--rag-columns answer={name}" in notices(read)


@pytest.mark.parametrize(
    ("row", "settings"),
    [
        (
            {"question": "Q?", "answer": "a", "reference": "b"},
            "answer=answer or .*answer=reference",
        ),
        ({"question": "Q?", "answer": "a", "contexts": "c", "reference": ""}, "answer=reference"),
        ({"query": "Q?", "expected": "a", "Ground Truth": "b"}, "'answer=Ground Truth'"),
        ({"input": "Q?", "prompt": "P?"}, "question=input or .*question=prompt"),
    ],
)
def test_two_candidates_are_rejected_with_the_settings_that_settle_it(row, settings):
    with pytest.raises(UsageError, match=settings):
        dataset(row)


def test_a_vague_name_says_how_it_was_taken():
    row = {"question": "Q?", "answer": "a", "source": "support ticket", "context": "Some text."}
    assert "--rag-columns doc_ids=none" in notices(dataset(row))
    assert "--rag-columns content=context" in notices(dataset(row))
    settled = dataset(row, columns={"doc_ids": "none", "content": "context"})
    assert (settled.cases[0].labels, settled.cases[0].evidence) == (
        {"source": "support ticket"},
        [],
    )
    assert settled.notices == []


def test_mapped_columns_stay_apart_and_must_exist():
    row = {"Frage": "Q?", "gold_docs": ["x"], "hits": ["y"], "meta": {"antwort": "a"}}
    columns = {"question": "frage", "doc_ids": "gold_docs", "answer": "meta.antwort"}
    (case,) = dataset(row, columns=columns).cases
    assert (case.relevant, case.expected, case.labels) == ({"x": 1}, ["a"], {"hits": "y"})
    with pytest.raises(UsageError, match=r"no column 'Fragen'.* Did you mean 'Frage'"):
        dataset(row, columns={"question": "Fragen"})
    with pytest.raises(UsageError, match="Did you mean 'question'"):
        dataset(row, columns={"questoin": "Frage"})


def test_mapped_names_find_the_header_under_a_title(tmp_path):
    path = saved(tmp_path, "g.csv", "Stand;2024;intern\nFrage;Antwort\nWo?;Köln\n")
    read = loaded(path, columns={"question": "Frage", "answer": "Antwort"})
    assert pairs(read) == [("Wo?", ["Köln"])]


def test_rows_may_differ_in_their_names():
    read = dataset({"question": "A?", "answer": "a"}, {"Question": "B?", "answers": ["b", "c"]})
    assert pairs(read) == [("A?", ["a"]), ("B?", ["b", "c"])]


def test_a_sample_is_read_as_the_whole_file_is():
    rows = [{"question": f"Q{n}?", "answer": "gold", "content": f"page {n}"} for n in range(60)]
    rows += [{"query": "Late?", "answerable": False, "topic": "late"}, {"question": "Blank?"}]
    whole, part = dataset(*rows), dataset(*rows, limit=3)
    assert len(part.cases) == 3
    assert all(case in whole.cases for case in part.cases)
    assert (part.metrics, part.notices) == (["match", "f1", "abstention"], whole.notices)
    assert len(part.corpora[part.cases[0].corpus]) == 60
    assert part.info.departures == ["A sample of 3 of 62 questions (seed 0)."]


def test_columns_that_meet_only_in_a_late_row_are_still_rivals():
    rows = [{name: f"{name} {n}?"} for name in ("input", "prompt") for n in range(30)]
    with pytest.raises(UsageError, match="could each be the question"):
        dataset(*rows, {"input": "One?", "prompt": "Other?"}, limit=1)


def test_a_sample_holds_few_of_the_rows():
    class Cell(str):
        pass

    alive = weakref.WeakSet()

    def read(findings):
        for number in range(200):
            alive.add(question := Cell(f"Q{number}?"))
            assert len(alive) < 30
            yield Record(f"row {number}", {"question": question})

    built, _ = build_golden_set(read, DataRequest("set", limit=3), Findings("set"))
    assert len(built.cases) == 3


def test_numbered_answers_are_alternatives():
    read = dataset({"question": "Q?", "answer": "a", "answer_2": " ", "Answer 3": "c"})
    assert pairs(read) == [("Q?", ["a", "c"])]


def test_promptfoo(tmp_path):
    text = (
        "question,__expected,__metadata:topic\nA?,icontains: Paris,maps\nB?,Note: 4,\n"
        'C?,llm-rubric: is polite,\nD?,"contains-any: x,y",\nE?,not-contains: z,\n'
        "F?,similar(0.8):s,"
    )
    read = loaded(saved(tmp_path, "tests.csv", text))
    expected = [["Paris"], ["Note: 4"], [], ["x", "y"], [], ["s"]]
    assert [case.expected for case in read.cases] == expected
    assert read.cases[0].labels == {"topic": "maps"}
    assert read.cases[4].must_not_contain == ["z"]
    assert "not checked (line 4)" in notices(read)
    config = (
        "prompts: ['{{query}}']\nproviders: [{id: local}]\ntests:\n- vars: {query: 'Sum?'}\n"
        "  assert: [{type: is-json}, {type: equals, value: 4}]\n  metadata: {topic: sums}\n"
    )
    (case,) = loaded(saved(tmp_path, "promptfooconfig.yaml", config)).cases
    assert (case.question, case.expected, case.labels) == ("Sum?", ["4"], {"topic": "sums"})


def test_a_promptfoo_variable_is_the_gold_where_no_assertion_states_one():
    row = {"vars": {"question": "Q?", "answer": "gold"}, "assert": [{"type": "llm-rubric"}]}
    assert pairs(dataset(row)) == [("Q?", ["gold"])]


def test_squad_on_the_hub():
    row = {"title": "T", "context": "Paris is big.", "question": "Where?"}
    read = dataset(
        {**row, "id": "1", "answers": {"text": ["Paris", "Paris"], "answer_start": [0, 0]}},
        {**row, "id": "2", "answers": {"text": [], "answer_start": []}},
    )
    assert [(case.expected, case.answerable) for case in read.cases] == [
        (["Paris"], True),
        ([], False),
    ]
    assert read.cases[0].evidence == ["Paris is big."]
    assert [document.text for document in read.corpora[read.cases[0].corpus]] == ["Paris is big."]


def test_content_is_pooled_whatever_the_order_of_rows():
    rows = [
        {"query": "A?", "expected_responses": ["a"], "content": "One.", "doc_id": "one"},
        {"query": "B?", "expected_responses": ["b"], "content": ["Two.", "Three."]},
        {"query": "C?", "expected_responses": ["c"], "content": "Two."},
    ]
    (corpus,), (other,) = dataset(*rows).corpora.values(), dataset(*rows[::-1]).corpora.values()
    assert sorted(document.text for document in corpus) == ["One.", "Three.", "Two."]
    assert "one" in [document.id for document in corpus]
    assert corpus.key == other.key


@pytest.mark.parametrize("gold", [["b"], ["b", "a"]])
def test_content_keeps_the_ids_that_it_comes_with(gold):
    content = [{"id": "a", "text": "first"}, {"id": "b", "text": "second"}]
    (corpus,) = dataset({"question": "Q?", "content": content, "doc_ids": gold}).corpora.values()
    assert {each.id: each.text for each in corpus} == {"a": "first", "b": "second"}


def test_a_blank_column_of_content_is_no_corpus():
    blank = dataset({"query": "Q?", "expected_responses": ["gold"], "content": ""})
    assert (blank.corpora, blank.cases[0].corpus) == ({}, None)


def test_a_markdown_table_s_rule_is_no_case(tmp_path):
    table = "| question | answer |\n|:---|---|\n| Which sign? | --- |\n"
    assert pairs(loaded(saved(tmp_path, "set.md", table))) == [("Which sign?", ["---"])]


def test_flags_grades_tests_and_labels():
    first, second = dataset(
        {"id": 7, "question": "A?", "answer": "I can't say", "answerable": "no", "must_pass": "x"},
        {
            "question": "B?",
            "doc_ids": '{"a": 2, "b": 0}',
            "tests": ["assert f()"],
            "tags": [1, "b"],
        },
    ).cases
    assert (first.id, first.expected, first.answerable, first.must_pass) == ("7", [], False, True)
    assert (second.answerable, second.must_pass, second.relevant) == (True, False, {"a": 2, "b": 0})
    assert (second.gold, second.labels) == ({"tests": ["assert f()"]}, {"tags": "1, b"})
    assert not dataset({"question": "Q?", "is_impossible": True}).cases[0].answerable


@pytest.mark.parametrize(
    ("row", "notice"),
    [
        ({"answer": ""}, "1 row with no gold answer"),
        ({"doc_ids": "a.md, b.md"}, "read as one value"),
        ({"answer": "[red, green]"}, "read as one value"),
        ({"answer": "red | green"}, "read as one value"),
        ({"answer": "#REF!"}, "broken formula"),
        ({"answer": "a", "context": [["Title", ["Sentence."]]]}, "'context' holds nested data"),
        ({"Antwort": "a"}, "The other columns are Antwort"),
    ],
)
def test_doubtful_cells_get_a_notice(row, notice):
    assert notice in notices(dataset({"question": "Q?", **row}))


def test_numbers_in_brackets_are_ids_or_else_get_a_notice_whose_advice_settles_it():
    read = dataset(
        {"question": "A?", "answer": "[1,200]", "doc_ids": "[101,102]"},
        {"question": "B?", "answer": "b", "doc_ids": "[101, 102]"},
        {"question": "C?", "answer": "[0, 1]", "doc_ids": [101, 102]},
    )
    assert [case.expected for case in read.cases] == [["1,200"], ["b"], ["0", "1"]]
    assert all(list(case.relevant) == ["101", "102"] for case in read.cases)
    (notice,) = read.notices
    assert "(row 1, row 3)" in notice
    advised = re.findall(r'\[".*?"\]', notice)
    settled = dataset(*({"question": f"{cell}?", "answer": cell} for cell in advised))
    assert [case.expected for case in settled.cases] == [["0", "1"], ["[0, 1]"]]
    assert settled.notices == []


def test_part_of_a_number_in_brackets_is_no_right_answer(project):
    project.write("golden.csv", 'id,question,answer,reply\na,A?,"[1,000]",1\nb,B?,"[1,000]",1000\n')
    files = ("--rag-benchmark=golden.csv", "--rag-answers=golden.csv")
    run = project.run(*files, "--rag-threshold=match=1").agrees("failed")
    assert [run.cases[key]["scores"]["match"]["value"] for key in "ab"] == [0, 1]
    assert "numbers in brackets" in run.output


@pytest.mark.parametrize(
    ("row", "has_judge", "metrics"),
    [
        ({"answer": "Paris"}, True, ["match", "f1"]),
        ({"answer": "Paris", "evidence": "proof"}, False, ["match", "f1", "recall@5"]),
        ({"doc_ids": "a"}, False, ["recall@5"]),
        ({"answer": "word " * 11}, True, ["correctness"]),
        ({"answer": "word " * 11}, False, ["completeness"]),
        ({"answer": "图书馆九点开门" * 4}, False, ["completeness"]),
        ({}, False, ["groundedness"]),
        ({}, True, ["groundedness", "faithfulness"]),
        ({"answerable": True}, False, ["groundedness"]),
        ({"answerable": False}, False, ["abstention"]),
    ],
)
def test_default_metrics(row, has_judge, metrics):
    read = dataset({"question": "Q?", **row}, has_judge=has_judge)
    assert read.metrics == metrics


@pytest.mark.parametrize(
    ("page", "tables"),
    [("golden-sets.md", [CLEAR, VAGUE]), ("recorded-answers.md", [RECORDED])],
)
def test_the_docs_list_every_name(page, tables):
    text = (Path(__file__).parents[3] / "docs" / page).read_text(encoding="utf-8")
    documented = set(map(name_key, re.findall(r"`(\w+)`", text)))
    assert {name for table in tables for names in table.values() for name in names} <= documented


def test_a_mapped_name_reaches_one_level_in_whatever_characters_it_has():
    row = {"question": "Q?", "my meta": {'a.b[0] "é"': "gold", "empty": None}}
    columns = {"answer": 'my meta.a.b[0] "é"', "evidence": "my meta.empty"}
    assert pairs(dataset(row, columns=columns)) == [("Q?", ["gold"])]
    with pytest.raises(UsageError, match=r"there is no column 'my meta\.absent'"):
        dataset(row, columns={"answer": "my meta.absent"})

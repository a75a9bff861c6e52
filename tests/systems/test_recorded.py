from dataclasses import replace

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.model.response import Context, Response
from pytest_rag.systems.recorded import recorded_system
from support.golden import loaded, saved

GOLDEN = [
    {"id": "1", "question": "Where?", "answer": "Paris"},
    {"id": "2", "question": "Who?", "answerable": False},
]


@pytest.fixture
def responses(tmp_path):
    def responses(name, content, golden=GOLDEN, notices=None):
        dataset = loaded(saved(tmp_path, "golden.jsonl", golden))
        path = saved(tmp_path, name, content)
        system = recorded_system(path, dataset, [] if notices is None else notices)
        return [_response(system, case) for case in dataset.cases]

    return responses


def _response(system, case):
    try:
        return system.answer(case.question, case.shown_id)
    except LookupError:
        return None


FOUND = Response("Rome", [Context("text", "d1")])
ID_ONLY = Response("", [Context("", "d1")])
LAYOUTS = {
    "plain.jsonl": (
        [{"id": 1, "answer": "Rome", "contexts": [{"id": "d1", "text": "text"}]}],
        FOUND,
    ),
    "by_question.csv": ("Question;Response\n Where? ;Rome\n", Response("Rome")),
    "other_ids.jsonl": ([{"id": "x", "query": "Where?", "output": 1990}], Response("1990")),
    "ragas.csv": (
        "user_input,reference,response,retrieved_contexts,retrieved_context_ids\n"
        "Where?,Paris,Rome,['text'],['d1']\n",
        FOUND,
    ),
    "deepeval.json": (
        [
            {
                "input": "Where?",
                "actual_output": "Rome",
                "context": ["g"],
                "retrieval_context": ["r"],
            }
        ],
        Response("Rome", ["r"]),
    ),
    "costs.csv": (
        'id,answer,citations,abstained,tokens,cost\n1,,"[""d1""]",yes,12,0.5\n',
        Response("", citations=["d1"], abstained=True, tokens=12, cost=0.5),
    ),
    "squad.json": ({"1": "Rome", "9": "x"}, Response("Rome")),
    "declined.json": ({"1": ""}, Response("", abstained=True)),
    "questions.json": ({"Where?": "Rome"}, Response("Rome")),
    "keyed.json": ({"1": {"answer": "Rome"}, "9": {"answer": "x"}}, Response("Rome")),
    "hotpot.json": (
        {"answer": {"1": "Rome"}, "sp": {"1": [["Italy", 0]]}},
        Response("Rome", citations=[("Italy", 0)]),
    ),
    "ids.json": ({"1": ["d1"]}, ID_ONLY),
    "beir.json": (
        {"1": {"a": 1, "b": 2.5}},
        Response("", [Context("", "b", 2.5), Context("", "a", 1)]),
    ),
    "failed.jsonl": ([{"id": "1", "answer": ""}, {"id": "2", "answer": None}], Response("")),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(responses, name):
    content, response = LAYOUTS[name]
    notices = []
    assert responses(name, content, notices=notices) == [response, None]
    assert "no response for 1 of 2 cases (2)" in notices[-1]


def test_contexts_joined_with_pipes_stay_whole_and_get_a_notice(responses):
    notices = []
    response, _ = responses("run.csv", "id,answer,retrieval_context\n1,Rome,a|b\n", notices=notices)
    assert response == Response("Rome", ["a|b"])
    assert "joined with pipes" in notices[0]


def test_a_trec_run_is_ordered_by_score_and_then_by_id_descending(responses):
    run = "# mine\n1 Q0 low 1 0.5 t\n1\tQ0\ta 2  2.0 t\n1 Q0 b 3 2 t\n1 Q0 top 4 1e1 t\n"
    response, _ = responses("run.txt", run)
    assert [context.doc_id for context in response.contexts] == ["top", "b", "a", "low"]


def test_a_response_meets_its_case_by_the_real_id_where_the_system_sees_another(tmp_path):
    dataset = loaded(saved(tmp_path, "golden.jsonl", GOLDEN))
    case = dataset.cases[1].model_copy(update={"alias": "1"})
    path = saved(tmp_path, "run.json", {"1": "Rome", "2": "Nobody"})
    system = recorded_system(path, replace(dataset, cases=[case]), [])
    assert _response(system, case) == Response("Nobody")


def test_places_in_a_question_s_own_paragraphs(tmp_path):
    dataset = loaded(saved(tmp_path, "golden.jsonl", GOLDEN[:1]))
    path = saved(tmp_path, "beam.json", {"1": [1, 0], "9": [5]})
    with pytest.raises(UsageError, match="corpus=per-question"):
        recorded_system(path, dataset, [])
    dataset = replace(
        dataset,
        cases=[dataset.cases[0].model_copy(update={"corpus": "1"})],
        corpora={"1": Corpus([Document("a", text="A"), Document("b", text="B")])},
    )
    response = recorded_system(path, dataset, []).answer("Where?", "1")
    assert response.contexts == [Context("B", "b"), Context("A", "a")]
    with pytest.raises(UsageError, match="not among its 2"):
        recorded_system(saved(tmp_path, "beam.json", {"1": [-1]}), dataset, [])


def test_a_response_to_a_question_that_has_changed_is_not_used(responses):
    rows = [
        {"id": "1", "question": "Where?", "answer": "Rome"},
        {"id": "2", "question": "Why?", "answer": "Because"},
    ]
    notices = []
    assert responses("run.jsonl", rows, notices=notices) == [Response("Rome"), None]
    assert "questions that have changed are not used (2)" in notices[0]


def test_repeats_of_a_question_keep_their_own_responses_also_in_a_sample(tmp_path):
    rows = [{"input": "Q?", "expected_output": "a", "actual_output": text} for text in "xyz"]
    path = saved(tmp_path, "golden.jsonl", rows)
    whole = loaded(path)
    for cases, answers in ((whole.cases, "xyz"), (whole.cases[1:2], "y")):
        system = recorded_system(path, replace(whole, cases=cases), [])
        assert "".join(_response(system, case).answer for case in cases) == answers


@pytest.mark.parametrize("response", ["Paris", "Rome"])
@pytest.mark.parametrize(
    ("gold", "recorded"), [("answer", "actual_output"), ("ground_truth", "answer")]
)
def test_the_golden_file_may_hold_the_responses(responses, gold, recorded, response):
    rows = [{"question": "Where?", gold: "Paris", recorded: response}]
    assert responses("golden.jsonl", rows, golden=rows) == [Response(response)]


def test_right_responses_in_a_file_of_the_golden_file_s_name_are_responses(responses):
    assert responses("runs/golden.jsonl", [{"id": "1", "answer": "Paris"}])[0] == Response("Paris")


def test_the_golden_file_s_gold_is_never_a_response(responses):
    with pytest.raises(UsageError, match="'answer' holds gold answers"):
        responses("golden.jsonl", GOLDEN)
    rows = [{"question": "Where?", "answer": ["Paris"], "doc_ids": ["g"], "retrieved_ids": ["d1"]}]
    assert responses("golden.jsonl", rows, golden=rows) == [ID_ONLY]


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        ([{"answer": "Paris", "answer_2": "Lutetia"}], {}),
        ([{"answer": "Paris", "reference": "france.md"}], {}),
        ([{"answer": "Paris"}, {"expected": "Rome"}], {}),
        ([{"answer": "Paris", "ground_truth": ""}], {"answer": "answer"}),
        ([{"contexts": ["in France"]}], {"evidence": "contexts"}),
    ],
    ids=repr,
)
def test_no_column_is_both_the_gold_and_the_response(tmp_path, rows, columns):
    rows = [{"question": f"Q{number}?", **row} for number, row in enumerate(rows)]
    path = saved(tmp_path, "golden.jsonl", rows)
    with pytest.raises(UsageError, match="holds gold answers or evidence"):
        recorded_system(path, loaded(path, columns=columns), [])


def _report(*answers):
    suites = [
        {
            "id": answer,
            "benchmark": {"name": "golden.jsonl"},
            "cases": [{"id": "1", "answer": answer}],
        }
        for answer in answers
    ]
    return {"format": 1, "verdict": "passed", "suites": suites}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.jsonl", [{"id": "x7", "answer": "a"}], r"are for 'x7'; the cases' ids are '1', '2'"),
        ("r.jsonl", [{"id": "1", "answer": "a"}] * 2, "line 2 repeats the id '1' of line 1"),
        ("r.jsonl", [{"id": "1", "text": "a"}], "no column answer or contexts"),
        ("r.jsonl", [{"answer": "a"}, {"answer": "b"}], "no column id or question"),
        ("r.jsonl", [{"id": "1", "answer": "a", "tokens": "many"}], "line 1 .* as tokens"),
        ("r.jsonl", [{"id": "1", "contexts": [{"body": "a"}]}], "line 1 .* a context is"),
        ("r.jsonl", [{"id": "1", "contexts": ["a"], "retrieved_ids": [1, 2]}], "2 ids for 1"),
        (
            "r.csv",
            "question,answer\nWhere?,a\nWhere?,b\n",
            "line 2, line 3 give different responses",
        ),
        ("r.jsonl", "", "holds no responses"),
        ("run", "1 Q0 a 1 2 t\n1 Q0 a 2 1 t\n", "line 2 repeats a document"),
        ("run", "1 Q0 a 1 2 t\n1 Q0 b 2 nan t\n", "line 2 is not"),
        ("report.json", _report("a", "b"), r"several suites' responses \(a, b\)"),
        ("report.json", {"format": 1, "suites": [{}]}, "not a whole report"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_files(responses, name, content, message):
    with pytest.raises(UsageError, match=message):
        responses(name, content)


def test_a_report_scores_as_its_run_did_and_a_missing_response_is_an_error(project):
    project.rows([GOLDEN[0], {"id": "3", "question": "When?", "answer": "1990"}])
    project.rows([{"id": "1", "answer": "Paris", "contexts": ["text"], "tokens": 3}], "run.jsonl")
    for answers in ("run.jsonl", "earlier.json"):
        run = project.run("--rag-benchmark=golden.jsonl", f"--rag-answers={answers}").agrees(
            "failed"
        )
        assert run.suite["metrics"]["f1"]["mean"] == 0.5
        assert (run.cases["1"]["tokens"], run.cases["1"]["contexts"][0]["text"]) == (3, "text")
        assert "has no recorded response" in run.cases["3"]["error"]
        (project.path / "rag-report/report.json").replace(project.path / "earlier.json")


def _means(project, metrics, *arguments):
    run = project.run(*arguments, *(f"--rag-metric={metric}" for metric in metrics))
    return {
        name: summary["mean"] for name, summary in run.agrees("passed").suite["metrics"].items()
    }


@pytest.mark.realdata
def test_a_trec_run_gives_trec_eval_s_figures(project, realdata):
    folder = realdata / "data/trec_eval"
    figures = {
        "map@1000": 0.1785,
        "mrr@1000": 0.4064,
        "precision@10": 0.3,
        "recall@100": 0.4980,
        "ndcg@1000": 0.4021,
        "ndcg@10": 0.3016,
    }
    files = (f"--rag-benchmark={folder}/qrels.test", f"--rag-answers={folder}/results.test")
    assert _means(project, figures, *files) == pytest.approx(figures, abs=5e-5)


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("predictions", "figures"),
    [
        (
            "dev_distractor_pred.json",
            {"em": 0.025788, "f1": 0.037427, "sp_em": 0, "sp_f1": 0.016523, "joint_f1": 0.009592},
        ),
        ("hotpot_pred_best_retr.json", {"recall_all@5": 337 / 349}),
    ],
)
def test_hotpotqa_predictions_give_the_official_figures(project, realdata, predictions, figures):
    folder = realdata / "data/hotpotqa"
    means = _means(
        project,
        figures,
        "--rag-benchmark=hotpotqa(corpus=per-question)",
        f"--rag-data={folder}/hotpot_dev_distractor_v1.json",
        f"--rag-answers={folder}/predictions/{predictions}",
        "--rag-max-errors=318",
    )
    assert means == pytest.approx(figures, abs=5e-7)

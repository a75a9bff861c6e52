"""The real library, on modules that are written here: its own are scripts on the Hub."""

import pytest

from pytest_rag import UsageError
from pytest_rag.base import calls
from support.attempts import bound, scored

MODULE = """
import datasets
import evaluate
from datasets import Sequence, Value

class Module(evaluate.Metric):
    def _info(self):
        features = datasets.Features({features})
        return evaluate.MetricInfo(description="", citation="", features=features)

    def _compute(self, {parameters}):
        return {result}
"""
TEXTS = 'predictions=Value("string"), references=Value("string")'


@pytest.fixture
def module(tmp_path):
    def write(name, result, features=TEXTS, parameters="predictions, references"):
        script = tmp_path / name / f"{name}.py"
        script.parent.mkdir(exist_ok=True)
        text = MODULE.format(features=features, parameters=parameters, result=result)
        script.write_text(text, encoding="utf-8")
        return f"evaluate:{script.parent}"

    return write


@pytest.fixture
def same(module):
    return module(
        "same",
        '{"same": sum(p[:first] == r[:first] for p, r in zip(predictions, references))'
        ' / len(predictions), "loaded": float(self.config_name == "strict")}',
        parameters="predictions, references, first=None",
    )


def test_the_best_gold_counts(same):
    assert scored(same, "Paris", expected=["Lyon", "Paris"]).value == 1
    assert scored(same, "Parma", expected=["Lyon", "Paris"]).value == 0


@pytest.mark.parametrize("options", ["compute={first=3}", "first=3"])
def test_compute_arguments(same, options):
    assert scored(f"{same}({options})", "Parma", expected=["Paris"]).value == 1


def test_load_arguments_and_the_choice_of_key(same):
    assert scored(f"{same}(key=loaded)", "a", expected=["a"]).value == 0
    assert scored(f"{same}(key=loaded,load={{config_name=strict}})", "a", expected=["a"]).value == 1


def test_a_whole_suite_is_computed_at_once(same):
    metric = bound(f"{same}(suite=true)")
    assert metric.info.whole_suite
    assert (
        calls.run(metric.score_suite(["a", "b", "c", "d"], [["a"], ["x"], ["c"], ["d"]])).value
        == 0.75
    )


@pytest.mark.parametrize(("options", "cause"), [("frist=3", "frist"), ("key=f2", "same, loaded")])
def test_a_wrong_option_is_rejected_before_any_case(same, options, cause):
    with pytest.raises(UsageError, match=cause):
        bound(f"{same}({options})")


def test_a_module_that_takes_lists_gets_all_the_golds(module):
    features = 'predictions=Value("string"), references=Sequence(Value("string"))'
    counted = module("counted", '{"n": [len(each) for each in references]}', features)
    assert scored(f"{counted}(range=[0,none])", "a", expected=["x", "y", "z"]).value == 3
    assert "outside its range" in scored(counted, "a", expected=["x", "y", "z"]).reason


def test_a_known_error_rate_is_better_when_lower(module):
    features = 'predictions=Value("float"), references=Value("float")'
    mae = module("mae", '{"mae": abs(predictions[0] - references[0])}', features)
    assert not bound(mae).info.higher_is_better
    assert scored(mae, "10", expected=["2", "7.5"]).value == 2.5
    assert scored(mae, "ten", expected=["2"]).failed


def test_a_module_with_the_inputs_of_squad(module):
    features = """
        predictions={"id": Value("string"), "prediction_text": Value("string")},
        references={"id": Value("string"), "answers": Sequence(
            {"text": Value("string"), "answer_start": Value("int32")})}"""
    found = 'predictions[0]["prediction_text"] in references[0]["answers"]["text"]'
    squad = module("squad", f'{{"exact_match": 0, "f1": 100.0 * ({found})}}', features)
    assert scored(squad, "b", expected=["a", "b"]).value == 100


def test_editing_a_local_module_changes_its_signature(module):
    before = bound(module("edited", "0.5")).info.signature
    assert bound(module("edited", "0.25")).info.signature != before


def test_a_missing_module_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="Can't load evaluate:"):
        bound(f"evaluate:{tmp_path}/missing.py")


def test_a_run_gates_on_it(project, same):
    project.rows([{"question": word, "answer": "a"} for word in "ab"])
    project.write("echo.py", "def system(question):\n    return question\n")
    arguments = ("--rag-benchmark=golden.jsonl", "--rag-system=echo:system")
    run = project.run(*arguments, f"--rag-gate={same}>=0.6").agrees("failed")
    assert run.suite["metrics"][same]["mean"] == 0.5

from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_rag import UsageError
from support.attempts import bound, scored

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
BERTSCORE = f"bertscore(model={ENCODER},layer=4)"
MATCHER = "transformer_matcher(model=cross-encoder/ms-marco-MiniLM-L6-v2)"
GOLD = "The shop opens at nine."


def test_bertscore_gives_the_librarys_own_value_for_the_best_gold():
    from bert_score import score

    answer = "The store opens at 9."
    _, _, f1 = score([answer], [GOLD], model_type=ENCODER, num_layers=4)
    ours = scored(BERTSCORE, answer, expected=["Bananas are yellow.", GOLD])
    assert ours.value == pytest.approx(float(f1), abs=1e-6)
    assert GOLD in ours.reason


def test_bertscore_asks_for_the_layer_of_a_model_that_it_does_not_know():
    with pytest.raises(UsageError, match="layer=N"):
        bound(f"bertscore(model={ENCODER})")


@pytest.mark.parametrize("metric", [BERTSCORE, MATCHER])
def test_a_right_answer_outscores_an_unrelated_one(metric):
    right, unrelated = (
        scored(metric, answer, expected=[GOLD]).value for answer in (GOLD, "Bananas are yellow.")
    )
    assert right > 0.9
    assert unrelated < right - 0.3


@pytest.mark.parametrize("metric", [BERTSCORE, MATCHER])
def test_blank_and_very_long_answers_are_scored(metric):
    assert scored(metric, " \n", expected=[GOLD]).value == 0
    assert 0 <= scored(metric, "word " * 200_000, expected=[GOLD]).value <= 1


def test_threads_share_one_model(monkeypatch):
    alone = scored(MATCHER, GOLD, expected=[GOLD]).value
    monkeypatch.delattr("transformers.AutoTokenizer.from_pretrained")
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(lambda _: scored(MATCHER, GOLD, expected=[GOLD]), range(8)))
    assert [score.value for score in scores] == pytest.approx([alone] * 8)


@pytest.fixture(scope="module")
def three_way(tmp_path_factory):
    """A classifier that always gives its labels 10%, 20% and 70%."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    folder = tmp_path_factory.mktemp("classifier")
    labels = {0: "CONTRADICTION", 1: "NEUTRAL", 2: "ENTAILMENT"}
    model = AutoModelForSequenceClassification.from_pretrained(ENCODER, id2label=labels)
    model.classifier.weight.data.zero_()
    model.classifier.bias.data = torch.tensor([0.1, 0.2, 0.7]).log()
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(ENCODER).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(("option", "value"), [("", 0.7), (",label=neutral", 0.2)])
def test_the_matcher_reads_the_label_that_means_agreement(three_way, option, value):
    score = scored(f"transformer_matcher(model={three_way}{option})", "a", expected=["b"])
    assert score.value == pytest.approx(value)


def test_an_unknown_label_shows_the_models_own(three_way):
    with pytest.raises(UsageError, match="CONTRADICTION, NEUTRAL, ENTAILMENT"):
        bound(f"transformer_matcher(model={three_way},label=same)")


def test_an_encoder_without_a_trained_head_is_rejected():
    with pytest.raises(UsageError, match="not a trained classifier"):
        bound(f"transformer_matcher(model={ENCODER})")


def test_a_folder_without_a_model_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="Can't load the model"):
        bound(f"transformer_matcher(model={tmp_path})")

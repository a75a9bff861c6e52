"""Metrics that run a model on this machine."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import PositiveInt

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line
from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines, lacks_answer
from pytest_rag.metrics.extras import borrowed, installed, loading, require
from pytest_rag.model.score import Score

_MOST_TOKENS = 512
# Far more than those tokens hold. It spares the tokenizer a megabyte that it would throw away.
_MOST_CHARACTERS = 20_000
_AGREEING_LABELS = ("entailment", "equivalent", "correct", "paraphrase", "duplicate", "match")
_FIX = "Check the name and the network, or give a local folder as model=PATH."


@defines("bertscore", "model")
def bertscore(
    setup: Setup,
    *,
    model: str = "roberta-large",
    layer: PositiveInt | None = None,
    part: Literal["f1", "precision", "recall"] = "f1",
) -> Scorer:
    """How alike the answer and a gold answer are, by an encoder's token embeddings."""

    def similarity(scorer: Any, question: str, answer: str, gold: str) -> float:
        precision, recall, f1 = scorer.score([answer], [gold])
        return max(0.0, min(1.0, float({"precision": precision, "recall": recall, "f1": f1}[part])))

    return _best_gold(similarity, _bert_scorer, model, layer)


@defines("transformer_matcher", "model")
def transformer_matcher(
    setup: Setup,
    *,
    model: str = "facebook/bart-large-mnli",
    label: str | None = None,
    with_question: bool = True,
) -> Scorer:
    """A Hugging Face pair classifier's probability that the answer says what the gold says."""

    def probability(classifier: Any, question: str, answer: str, gold: str) -> float:
        tokenizer, network, agreeing = classifier
        pair = [f"{question} {text}".strip() if with_question else text for text in (answer, gold)]
        tokens = tokenizer(*pair, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt")
        logits = network(**tokens).logits[0]
        return float((logits.sigmoid() if len(logits) == 1 else logits.softmax(0))[agreeing])

    return _best_gold(probability, _pair_classifier, model, label)


@defines("pedant", "model")
def pedant(setup: Setup) -> Scorer:
    """PEDANT's probability that the answer is right, if you have installed qa-metrics."""

    def probability(matcher: Any, question: str, answer: str, gold: str) -> float:
        return float(matcher.get_score(gold, answer, question))

    return _best_gold(probability, _pedant)


def _best_gold(
    compare: Callable[[Any, str, str, str], float], load: Callable[..., Any], *arguments: Any
) -> Scorer:
    def prepare() -> None:
        with borrowed(load, *arguments):
            pass

    def measure(attempt: Attempt) -> Score:
        question, answer = attempt.case.question, attempt.response.answer.strip()[:_MOST_CHARACTERS]
        golds = [gold for gold in attempt.case.expected if gold.strip()]
        if not (answer and golds):
            return Score(0.0, "the gold answer is empty" if answer else "the answer is empty")
        with borrowed(load, *arguments) as model:
            value, gold = max((compare(model, question, answer, gold), gold) for gold in golds)
        return Score(value, f"against {one_line(gold, 80)!r}")

    return Scorer(measure, may_block=True, lacks=lacks_answer, prepare=prepare)


def _bert_scorer(model: str, layer: int | None) -> Any:
    require("bert_score", "models", "bertscore")
    from bert_score import BERTScorer
    from bert_score.utils import model2layers

    # The table knows the older models by their names without an organisation.
    layer = layer or model2layers.get(model) or model2layers.get(model.rpartition("/")[2])
    if layer is None:
        raise UsageError(
            f"bertscore does not know which layer of {model} to read. "
            f"Write bertscore(model={model},layer=N)."
        )
    with loading(f"the model {model}", _FIX):
        scorer = BERTScorer(model_type=model, num_layers=layer)
    # A tokenizer that states no limit would let a long answer overrun the encoder.
    scorer._tokenizer.model_max_length = min(scorer._tokenizer.model_max_length, _MOST_TOKENS)
    return scorer


def _pair_classifier(model: str, label: str | None) -> tuple[Any, Any, int]:
    for module in ("torch", "transformers"):
        require(module, "models", "transformer_matcher")
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    with loading(f"the model {model}", _FIX):
        tokenizer = AutoTokenizer.from_pretrained(model)
        network, report = AutoModelForSequenceClassification.from_pretrained(
            model, output_loading_info=True
        )
    if report["missing_keys"]:
        raise UsageError(
            f"{model} is not a trained classifier, so its scores would be random. "
            "Give transformer_matcher a model for entailment or for answer equivalence."
        )
    network.eval().requires_grad_(False)
    return tokenizer, network, _agreeing_label(network.config.id2label, label, model)


def _agreeing_label(labels: dict[int, str], label: str | None, model: str) -> int:
    by_name = {name.casefold(): index for index, name in labels.items()}
    for name in [label.casefold()] if label else _AGREEING_LABELS:
        if name in by_name:
            return by_name[name]
    if label is None and (len(labels) == 1 or list(by_name) == ["label_0", "label_1"]):
        return len(labels) - 1
    raise UsageError(
        f"Which label of {model} means a right answer? It has {', '.join(labels.values())}. "
        f"Write transformer_matcher(model={model},label=NAME)."
    )


def _pedant() -> Any:
    if not installed("qa_metrics"):
        raise UsageError(
            "pedant needs qa-metrics, which no extra installs: its pinned versions break other "
            "packages, and it downloads and unpickles unchecked files. If you accept that, run "
            "`pip install qa-metrics nltk regex` in a separate environment. Otherwise use match."
        )
    with loading("PEDANT", "It needs the network each time that it loads."):
        from qa_metrics.pedant import PEDANT

        return PEDANT()

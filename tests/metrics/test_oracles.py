"""Every metric against the values that the original scorer gave. Each departure is spelled out."""

import json
import re
import string

import pytest

from pytest_rag import Context, score
from pytest_rag.base import calls
from pytest_rag.metrics import registry
from pytest_rag.metrics.definition import Setup
from pytest_rag.metrics.metric import bind_one
from pytest_rag.model.spec import Spec

pytestmark = pytest.mark.realdata


@pytest.fixture
def oracle(realdata):
    def rows(name):
        with (realdata / "oracles" / f"{name}.jsonl").open(encoding="utf-8") as lines:
            found = [json.loads(line) for line in lines]
        assert len(found) >= 50
        return [(row["input"], row["expected"]) for row in found]

    return rows


def check(spec, wanted, **arguments):
    assert score(str(spec), **arguments).value == pytest.approx(wanted, abs=1e-9), (spec, arguments)


def documents(ids):
    return [Context(doc_id=doc_id) for doc_id in ids]


@pytest.mark.parametrize(
    ("name", "style"), [("squad", "squad"), ("squad_v2", "squad2"), ("hotpotqa", "hotpotqa")]
)
def test_em_and_f1(oracle, name, style):
    for given, wanted in oracle(name):
        golds = given["golds"] if "golds" in given else [given["gold"]]
        for metric in ("em", "f1"):
            spec = f"{metric}(style={style})"
            check(spec, wanted[metric], answer=given["prediction"], expected=golds)


def test_the_default_style_is_squad_on_ascii_but_for_an_empty_answer(oracle):
    for given, wanted in oracle("squad"):
        if "".join([given["prediction"], *given["golds"]]).isascii():
            for metric in ("em", "f1"):
                value = wanted[metric] if given["prediction"].strip() else 0
                check(metric, value, answer=given["prediction"], expected=given["golds"])


def test_supporting_facts(oracle):
    for given, wanted in oracle("hotpotqa_joint"):
        for metric in (name for name in wanted if name.startswith(("sp_", "joint_"))):
            check(
                metric,
                wanted[metric],
                answer=given["prediction"],
                expected=[given["gold"]],
                citations=given["predicted_facts"],
                gold={"supporting_facts": given["gold_facts"]},
            )


def is_emptied(gold, options):
    for pattern in options.get("regexes_to_ignore") or ():
        gold = re.sub(pattern, "", gold)
    ignored = string.punctuation if options.get("ignore_punctuation") else ""
    ignored += string.digits if options.get("ignore_numbers") else ""
    return not gold.strip(ignored + " ")


def test_contains(oracle):
    for given, wanted in oracle("inclusive_exact_match"):
        spec = Spec("contains", options=given["options"])
        golds = [gold for gold in given["golds"] if not is_emptied(gold, given["options"])]
        value = wanted["match"] if given["golds"] else None
        if golds != given["golds"]:
            value = score(str(spec), answer=given["prediction"], expected=golds).value or 0
        check(spec, value, answer=given["prediction"], expected=given["golds"])


def test_raw_exact_match(oracle):
    for given, wanted in oracle("hf_exact_match"):
        value = 0 if is_emptied(given["gold"], given["options"]) else wanted["match"]
        if (given["prediction"], given["gold"]) == ("İstanbul", "İstanbul".lower()):
            value = 1  # NumPy cut the last letter off the original's lower-cased text.
        spec = Spec("em", options={"style": "raw", **given["options"]})
        check(spec, value, answer=given["prediction"], expected=[given["gold"]])


def test_bleu(oracle):
    specs = {"bleu1": "bleu1", "bleu4": "bleu4", "bleu4_smooth": "bleu4(smooth=true)"}
    for given, wanted in oracle("bleu"):
        for name, spec in specs.items():
            value = wanted[name] if wanted else 0  # The original divides by zero.
            check(spec, value, answer=given["prediction"], expected=given["golds"])


@pytest.mark.parametrize(
    ("name", "options"), [("bleu1", "max_order=1"), ("bleu4", ""), ("bleu4_smooth", "smooth=true")]
)
def test_corpus_bleu(oracle, name, options):
    metric = bind_one(f"corpus_bleu({options})", Setup(registry.known()))
    for given, wanted in oracle("bleu_corpus"):
        value = calls.run(metric.score_suite(given["predictions"], given["golds"])).value
        assert value == pytest.approx(wanted[name], abs=1e-9), given


def test_rouge(oracle):
    for given, wanted in oracle("rouge"):
        is_ascii = "".join([given["prediction"], *given["golds"]]).isascii()
        options = {"use_stemmer": given["use_stemmer"], "style": "unicode" if is_ascii else "ascii"}
        for name, measures in wanted.items():
            for measure, value in measures.items():
                spec = Spec(name, options={**options, "measure": measure})
                check(spec, value, answer=given["prediction"], expected=given["golds"])


def test_locomo_f1(oracle):
    for given, wanted in oracle("locomo_f1"):
        check(
            "f1(style=locomo)",
            wanted["f1"],
            answer=given["prediction"],
            expected=[given["gold"]],
            gold={"category": given["category"]},
        )


def test_locomo_recall(oracle):
    for given, wanted in oracle("locomo_recall"):
        value = wanted["recall"] if given["evidence"] else None
        contexts = documents(given["retrieved"])
        check("locomo_recall", value, contexts=contexts, relevant=given["evidence"])


def test_uda_tat(oracle):
    for given, wanted in oracle("uda_tat"):
        answer = given.pop("response")
        for metric in ("em", "f1"):
            gold = {"subset": "tat", **given}
            check(f"{metric}(style=uda)", wanted[metric], answer=answer, gold=gold)


def test_uda_text(oracle):
    for given, wanted in oracle("uda_text"):
        golds = given["answers"]
        if not isinstance(golds, list):
            golds = [golds] if isinstance(golds, str) else list(golds.values())
        gold = {"subset": given["subset"]}
        check("f1(style=uda)", wanted["f1"], answer=given["response"], expected=golds, gold=gold)


def test_multihop_rag(oracle):
    for given, wanted in oracle("multihop_rag_retrieval"):
        for name in ("Hits@4", "Hits@10", "MAP@10", "MRR@10"):
            value = min(wanted[name], 1) if any(given["gold_facts"]) else None
            spec = f"multihop_{name.lower()}"
            check(spec, value, contexts=given["retrieved"], evidence=given["gold_facts"])


def test_trec_eval(oracle):
    for given, wanted in oracle("ranking_trec"):
        contexts = documents(given["ranking"])
        for spec, value in wanted.items():
            check(spec, value, contexts=contexts, relevant=given["qrels"])

import random
import string
import subprocess
import sys
import unicodedata

import pytest

from pytest_rag import UsageError, score
from support.golden import loaded

WORD_METRICS = ["f1", "rouge1", "rouge2", "rougeL", "rougeLsum", "bleu1"]
SENTENCES = {
    "Chinese": ("图书馆九点开门", "图书馆十点关门"),
    "Japanese": ("駅は北口にあります。", "駅は南口です。"),
    "Korean": ("도서관은 아홉시에 문을 엽니다", "도서관은 열시에 닫습니다"),
    "Thai": ("ห้องสมุดเปิดเก้าโมง", "ห้องสมุดปิด"),
    "Russian": ("Музей закрыт в понедельник", "Музей закрыт навсегда"),
    "German": ("Die Straße ist schön", "Die Straße ist schän"),
    "Hindi": ("पुस्तकालय नौ बजे खुलता है", "पुस्तकालय नौ दिन बंद"),
    "Arabic": ("المتحف مغلق يوم الاثنين", "المتحف مغلق دائما"),
}


def value(spec, answer, *golds, **arguments):
    return score(spec, answer=answer, expected=list(golds), **arguments).value


def random_ascii(rng):
    pieces = ["the", "A", "an", "cat", "cats", "running", "3.5", " ", " ", "\n", "\x00", "\x1c"]
    return "".join(rng.choices(pieces * 4 + list(string.punctuation), k=rng.randint(0, 25)))


@pytest.mark.parametrize("language", SENTENCES)
def test_any_language_earns_full_and_partial_credit(language):
    gold, other = SENTENCES[language]
    for spec in WORD_METRICS:
        assert value(spec, gold, gold) == 1, spec
        assert 0 < value(spec, other, gold) < 1, spec
    assert value("bleu4", gold, gold) == value("em", gold, gold) == 1
    assert value("em", other, gold) == 0


def test_a_korean_particle_costs_one_syllable():
    assert value("f1", "서울에", "서울") == pytest.approx(0.8)


@pytest.mark.parametrize("spec", ["f1", "rouge1", "rougeL"])
def test_different_words_do_not_match(spec):
    assert value(spec, "Москва 2020", "Париж 2020") == 0.5
    assert value(spec, "schön", "schän") == 0
    assert value(spec, "दिन", "दान") == 0
    assert value(spec, "5 €", "5 £") == 0.5


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        ("“Paris”", "Paris"),
        ("O’Neill", "O'Neill"),
        ("1990–2005", "1990-2005"),
        ("Paris—the capital", "Paris, the capital"),
        (unicodedata.normalize("NFD", "Café"), "café"),
        ("STRASSE", "Straße"),
        ("İstanbul", "istanbul"),
        ("２０２１年。", "2021 年"),
        ("Bahn\u00adhof", "Bahnhof"),
    ],
)
def test_typography_is_not_a_difference(answer, gold):
    assert value("em", answer, gold) == value("rougeL", answer, gold) == 1
    assert value("em(style=squad)", answer, gold) == 0


def test_on_ascii_the_default_is_squad_but_for_an_empty_answer():
    rng = random.Random(1)
    for _ in range(200):
        texts = [random_ascii(rng) for _ in range(3)]
        for name in ("em", "f1"):
            wanted = value(f"{name}(style=squad)", *texts) if texts[0].strip() else 0
            assert value(name, *texts) == wanted


@pytest.mark.parametrize("stem", [False, True])
def test_on_ascii_rouge_is_rouge_score(stem):
    from rouge_score.rouge_scorer import RougeScorer
    from rouge_score.tokenizers import DefaultTokenizer

    names = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
    original = RougeScorer(names, tokenizer=DefaultTokenizer(stem))
    rng = random.Random(2)
    for _ in range(60):
        answer, *golds = (random_ascii(rng) for _ in range(3))
        for name, wanted in original.score_multi(golds, answer).items():
            assert value(f"{name}(use_stemmer={stem})", answer, *golds) == wanted.fmeasure


def test_the_ascii_style_of_rouge_is_rouge_score_on_any_script():
    from rouge_score.rouge_scorer import RougeScorer
    from rouge_score.tokenizers import DefaultTokenizer

    original = RougeScorer(
        ["rouge1", "rouge2", "rougeL", "rougeLsum"], tokenizer=DefaultTokenizer()
    )
    words = ["café", "caf", "Паром", "İz", "iz", "渡轮", "７", "7", "tide—pool", "Tide", "\n"]
    rng = random.Random(4)
    for _ in range(15):
        answer, *golds = (" ".join(rng.choices(words, k=8)) for _ in range(3))
        for name, wanted in original.score_multi(golds, answer).items():
            for part, number in zip(("precision", "recall", "f1"), wanted, strict=True):
                assert value(f"{name}(style=ascii,measure={part})", answer, *golds) == number


@pytest.mark.parametrize("name", ["rougeL", "rougeLsum"])
def test_rouge_l_breaks_ties_as_rouge_score_does(name):
    from rouge_score.rouge_scorer import RougeScorer
    from rouge_score.tokenizers import DefaultTokenizer

    original = RougeScorer([name], tokenizer=DefaultTokenizer())
    rng = random.Random(3)
    for _ in range(200):
        few_words = [*"abcdefgh"[: rng.randint(1, 8)] * rng.randint(1, 4), "\n"]
        answer, *golds = (" ".join(rng.choices(few_words, k=rng.randrange(70))) for _ in range(3))
        wanted = original.score_multi(golds, answer)[name]
        found = [
            value(f"{name}(measure={part})", answer, *golds)
            for part in ("precision", "recall", "f1")
        ]
        assert found == list(wanted)


def test_f1_gives_precision_and_recall_of_the_best_gold():
    found = score("f1", answer="the red fox", expected=["a red cat", "fox"])
    assert found.value == pytest.approx(2 / 3)
    assert found.reason == "precision 0.50, recall 1.00"


def test_hotpotqa_gives_no_partial_credit_for_yes_or_no():
    assert value("f1(style=squad)", "Yes, it is.", "yes") == 0.5
    assert value("f1(style=hotpotqa)", "Yes, it is.", "yes") == 0
    assert value("f1(style=hotpotqa)", "no", "No Doubt") == 0
    assert value("f1(style=hotpotqa)", "Yes.", "yes") == 1


@pytest.mark.parametrize(
    ("style", "answer", "abstained", "wanted"),
    [
        ("squad2", "", None, 1),
        ("squad2", "Paris", None, 0),
        ("squad2", "I can't tell.", True, 1),
        ("squad2", "", False, 0),
        ("locomo", "That is Not Mentioned.", None, 1),
        ("locomo", "", None, 0),
        ("locomo", "I can't tell.", True, 1),
        ("locomo", "Not mentioned, but Paris", False, 0),
        ("squad", "", True, None),
        ("unicode", "", True, None),
    ],
)
def test_an_unanswerable_case(style, answer, abstained, wanted):
    for name in ("em", "f1"):
        assert value(f"{name}(style={style})", answer, abstained=abstained) == wanted


@pytest.mark.parametrize("style", ["squad2", "locomo"])
def test_an_answerable_case_is_not_met_by_abstaining(style):
    assert value(f"f1(style={style})", "Paris?", "Paris", abstained=True) == 0
    assert value(f"f1(style={style})", "", answerable=True) is None


@pytest.mark.parametrize(
    ("category", "answer", "gold", "wanted"),
    [
        (1, "chess, surfing, knitting", "knits, chess, golf, tennis", 0.5),
        (2, "races and running", "run race", 1),
        (3, "likely", "Likely; she said so", 1),
        (4, "likely", "Likely; she said so", 0.4),
    ],
)
def test_locomo_categories(category, answer, gold, wanted):
    found = value("f1(style=locomo)", answer, gold, gold={"category": category})
    assert found == pytest.approx(wanted)


def test_uda_reads_after_the_last_marker():
    assert value("em(style=uda)", "The answer is: Rome? The answer is: Oslo", "Oslo") == 1
    assert value("f1(style=uda)", "No, never", "no", gold={"subset": "paper_tab"}) == 1
    assert value("f1(style=uda)", "d", "x", "y", "z", "d", gold={"subset": "paper_text"}) == 0


@pytest.mark.parametrize(
    ("answer", "wanted"), [("$4.1 million.", 1), ("4100000", 1), ("4.1", 0), ("", 0)]
)
def test_tat_wants_the_scale(answer, wanted):
    gold = {"subset": "tat", "answer": 4.1, "answer_type": "arithmetic", "scale": "million"}
    assert value("f1(style=uda)", f"The answer is: {answer}", "4.1", gold=gold) == wanted


@pytest.mark.parametrize("form", ["contains({})", "em(style=raw,{})"])
@pytest.mark.parametrize(
    ("option", "answer"),
    [
        ("ignore_case=true", "NEW york"),
        ("ignore_punctuation=true", "New-, York"),
        ("ignore_numbers=true", "New2 York"),
        (r"regexes_to_ignore='\[\d\]'", "New[1] York"),
        ("regexes_to_ignore=[x,z]", "Newx zYork"),
    ],
)
def test_literal_options(form, option, answer):
    assert value(form.format(""), answer, "New York") == 0
    assert value(form.format(option), answer, "New York") == 1


@pytest.mark.parametrize("form", ["contains({})", "em(style=raw,{})"])
def test_a_gold_that_is_emptied_never_matches(form):
    assert value(form.format("ignore_numbers=true"), "1912", "42") == 0
    assert value(form.format(""), "", "") == 0


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("em(ignore_case=true)", "add style=raw"),
        ("contains(regexes_to_ignore='(')", "is not a regular expression"),
        ("f1(style=raw)", "'squad', 'squad2', 'hotpotqa'"),
        ("rougeL(stemmer=true)", "Its options are measure, use_stemmer, style"),
        ("corpus_bleu(max_order=0)", "greater than or equal to 1"),
    ],
)
def test_bad_options(spec, message):
    with pytest.raises(UsageError, match=message):
        score(spec)


def test_bleu():
    assert value("bleu1", "the the the the", "the cat", "the dog the") == 0.5
    assert value("bleu4", "Paris", "Paris") == 0
    assert value("bleu4(smooth=true)", "Rome", "Paris") == pytest.approx(0.5**0.25)
    assert value("corpus_bleu", "It cost $3.50, then.", "It cost $ 3.50 , then .") == 1


def test_supporting_facts_and_joint_scores():
    reply = {
        "citations": [("Oslo", 0), ("Oslo", 0), ("norway", 2), "Fjord"],
        "gold": {"supporting_facts": [("Oslo", 0), ("Norway", 2), ("Norway", 3), ("Norway", 4)]},
    }
    wanted = {
        "sp_em": 0,
        "sp_precision": 1 / 2,
        "sp_recall": 1 / 4,
        "sp_recall(ignore_case=true)": 1 / 2,
        "joint_precision": 1 / 4,
        "joint_f1": 1 / 4,
    }
    assert {spec: value(spec, "Oslo city", "Oslo", **reply) for spec in wanted} == wanted
    assert value("sp_f1", "Oslo", "Oslo") is None


@pytest.mark.parametrize("spec", [*WORD_METRICS, "em", "contains", "bleu4(smooth=true)"])
def test_an_empty_answer_scores_zero_and_no_gold_scores_nothing(spec):
    assert [value(spec, " ", gold) for gold in ("Paris", "A", "?")] == [0, 0, 0]
    without_gold = score(spec, answer="Paris")
    assert (without_gold.value, without_gold.failed) == (None, False)


def test_a_megabyte_is_scored_or_rejected_with_the_limit():
    answer = "word " * 200_000
    assert value("f1", answer, "word") == pytest.approx(2 / 200_001)
    assert value("contains", answer, "word") == 1
    for spec in ("rouge1", "rougeL", "bleu4", "f1(style=locomo)"):
        refused = score(spec, answer=answer, expected=["word"])
        assert refused.failed
        assert "the limit is 100,000" in refused.reason


@pytest.mark.parametrize(
    ("spec", "answer", "golds", "limit"),
    [
        ("rougeL", "w " * 32_000, ["w " * 32_000], "1,000,000,000"),
        ("rougeLsum", "w " * 32_000, ["w " * 32_000], "1,000,000,000"),
        ("rougeL", "w " * 20_000, ["w"] * 501, "10,000,000"),
        ("rougeLsum", "w " * 3200, ["w\n" * 3200], "10,000,000"),
        ("rougeLsum", "w\n" * 1001, ["w\n" * 1001], "1,000,000"),
    ],
    ids=["words", "words by line", "answers", "gold lines", "lines"],
)
def test_quadratic_work_is_rejected_with_the_limit(spec, answer, golds, limit):
    refused = score(spec, answer=answer, expected=golds)
    assert refused.failed
    assert f"the limit is {limit}:" in refused.reason


def test_a_baseline_is_saved_from_answers_of_thousands_of_words(project):
    words = [f"w{number % 700}" for number in range(4000)]
    project.rows([{"id": "long", "question": "All of it?", "answer": " ".join(words)}])
    project.rows([{"id": "long", "answer": " ".join(words[::2])}], "replies.jsonl")
    run = project.run(
        "--rag-benchmark=golden.jsonl",
        "--rag-answers=replies.jsonl",
        "--rag-save-baseline=b.json",
        "--rag-metric=rougeL",
        "--rag-metric=completeness",
    ).agrees("passed")
    assert run.suite["metrics"]["rougeL"]["mean"] == pytest.approx(2 / 3)
    assert (project.path / "b.json").exists()


@pytest.mark.realdata
@pytest.mark.parametrize("spec", ["rougeL", "rougeLsum", "f1", "match", "abstention"])
def test_the_longest_real_gold_answer_is_a_right_answer(realdata, spec):
    cases = loaded(realdata / "data/golden_sets/docugami/qna_data.csv").cases
    gold = max((case.expected[0] for case in cases), key=len)
    assert len(gold.split()) == 3271
    assert value(spec, gold, gold) == 1


def test_libraries_load_when_needed_and_leave_logging_alone():
    script = """
import logging, sys
from pytest_rag import score
score("f1", answer="a b", expected=["b"])
assert not {"nltk", "rouge_score", "numpy", "openai"} & set(sys.modules)
assert score("rougeL(use_stemmer=true)", answer="running", expected=["runs"]).value == 1
assert not logging.root.handlers
"""
    subprocess.run([sys.executable, "-c", script], check=True)

import random
import re
import weakref
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_rag import Case, UsageError
from pytest_rag.benchmarks import registry
from pytest_rag.benchmarks.assembly import assign_ids, sample
from pytest_rag.benchmarks.definition import Row
from pytest_rag.model.base import digest
from support.layouts import array, beir, hotpot, lines, zipped

HOTPOT = array([hotpot(number) for number in range(30)])
GOLDEN = lines({"question": f"Why {number}?", "answer": "so"} for number in range(20))


def ids(dataset):
    return [case.id for case in dataset.cases]


def settled(*rows):
    notices = []
    cases = (Case(id=id, question=question) for id, question in rows)
    placed = [Row(f"row {number}", case) for number, case in enumerate(cases, 1)]
    return [row.case.id for row in assign_ids(placed, "set.csv", notices)], notices


def test_an_id_comes_from_the_question_and_not_its_position():
    (first, second), notices = settled(("", "Why?"), ("", "How  so?"))
    assert settled(("", "How so?"), ("x", "When?"), ("", "Why?"))[0] == [second, "x", first]
    assert first == digest("Why?")[:12]
    assert notices == []


def test_a_repeated_question_gets_a_suffix_and_one_notice():
    (first, *others), (notice,) = settled(*[("", "Why?")] * 3)
    assert others == [f"{first}-2", f"{first}-3"]
    assert "2 repeated questions" in notice
    assert "row 2 repeats row 1" in notice


def test_a_repeated_id_is_an_error_even_outside_the_sample(load):
    with pytest.raises(UsageError, match="row 3 repeats the id 'h0' of row 1"):
        load("hotpotqa", array([hotpot(0), hotpot(1), hotpot(0)]), limit=1)


@pytest.mark.parametrize("seed", range(20))
def test_a_sample_is_the_lowest_hashes_in_file_order(seed):
    chance = random.Random(seed)
    names = [str(name) for name in chance.sample(range(1000), chance.randint(1, 60))]
    limit = chance.randint(1, 70)
    lowest = sorted(names, key=lambda name: digest([seed, name]))[:limit]
    rows, count = sample((Row("", Case(id=name, question="?")) for name in names), limit, seed)
    assert ([row.case.id for row in rows], count) == ([n for n in names if n in lowest], len(names))


def test_sampling_lets_go_of_the_rest():
    held = []

    def rows():
        for number in range(500):
            assert sum(each() is not None for each in held) <= 4
            case = Case(id=str(number), question="?")
            held.append(weakref.ref(case))
            yield Row("", case)

    assert len(sample(rows(), 3, 0)[0]) == 3
    assert len(held) > 4


def test_a_limit_comes_before_pooling_and_is_reported(load):
    dataset = load("hotpotqa", HOTPOT, limit=4, seed=1)
    (corpus,) = dataset.corpora.values()
    assert {each.title.split()[1] for each in corpus} == {id[1:] for id in ids(dataset)}
    assert len(corpus) == 12
    assert "A sample of 4 of 30 questions (seed 1)." in dataset.info.departures
    assert ids(dataset) != ids(load("hotpotqa", HOTPOT, limit=4, seed=2))


def test_a_limit_samples_a_users_file_too(load, put):
    folder = put({"golden.jsonl": GOLDEN})
    whole, part = load("golden.jsonl", base=folder), load("golden.jsonl", base=folder, limit=5)
    assert ids(part) == [id for id in ids(whole) if id in ids(part)]
    assert len(part.cases) == 5
    assert part.info.official is None
    assert part.info.fingerprint not in ("", whole.info.fingerprint)


def test_the_fingerprint_follows_the_gold_but_not_order_or_labels(load):
    def fingerprint(*rows):
        return load("hotpotqa", array(rows)).info.fingerprint

    usual = fingerprint(hotpot(0), hotpot(1))
    assert fingerprint(hotpot(1), hotpot(0, level="easy")) == usual
    assert fingerprint(hotpot(0), hotpot(1, answer="other")) != usual


def test_only_the_whole_split_under_the_papers_protocol_is_official(load):
    hotpotqa = registry.known()["hotpotqa"]
    edition = replace(hotpotqa.editions[0], questions=30)
    small = replace(hotpotqa, editions=[edition])
    own = "hotpotqa(corpus=per-question)"
    assert load(own, HOTPOT, among=small).info.official is True
    assert load(own, HOTPOT, among=small, limit=30).info.official is True
    assert load(own, HOTPOT, among=small, limit=29).info.official is False
    assert "pooled" in load("hotpotqa", HOTPOT, among=small).info.departures[0]
    assert load(own, HOTPOT).info.departures == [
        "The data holds 30 questions, where the published split has 7,405."
    ]


@pytest.mark.parametrize(
    ("benchmark", "settings", "message"),
    [
        ("hotpotq", {}, "Did you mean 'hotpotqa'?"),
        ("scifact", {}, "Did you mean 'beir:scifact'?"),
        ("beir:scifcat", {}, "Did you mean 'scifact'?"),
        ("beir", {}, "needs a subset"),
        ("hotpotqa:easy", {}, "has no subset 'easy'"),
        ("hotpotqa@5", {}, "--rag-limit"),
        ("hotpotqa(corpos=pooled)", {}, "Did you mean 'corpus'?"),
        ("hotpotqa(corpus=each)", {}, "'pooled' or 'per-question'"),
        ("hotpotqa(corpus", {}, "Can't read"),
        ("demo(corpus=pooled)", {}, "It takes none."),
        ("hotpotqa", {"split": "trian"}, "Did you mean 'train'?"),
        ("hotpotqa", {"columns": {"question": "q"}}, "--rag-columns does not apply"),
        ("hotpotqa", {"data": Path("absent.json")}, "no file or folder absent.json"),
        ("nq", {"split": "train"}, "--rag-data"),
        ("demo", {"split": "train"}, "Leave --rag-split out"),
        ("demo", {"data": Path()}, "Leave --rag-data out"),
        ("demo", {"corpus": Path()}, "brings its own corpus"),
        ("golden.jsonl", {"split": "train"}, "Leave --rag-split out"),
        ("golden.jsonl", {"data": Path()}, "--rag-data names a copy"),
        ("goldn.jsonl", {}, "Did you mean 'golden.jsonl'?"),
        (".", {}, "not in BEIR's layout"),
        ("x" * 5000, {}, "xxx"),
        ("a\0b", {}, "x00b"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_request_is_rejected(load, put, benchmark, settings, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        load(benchmark, base=put({"golden.jsonl": GOLDEN}), **settings)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HOTPOT[:-200], "Can't read"),
        (b"[]", "gives no questions"),
        (array([hotpot(), {"question": "Why?"}]), "row 2: _id is missing"),
        (array([hotpot(question=" ")]), "row 1: question is wrong"),
        (array([hotpot(context=[["Mill"]])]), "row 1: context.0.1 is missing"),
        (array([hotpot(context={"title": ["a"], "sentences": []})]), "lists of one length"),
    ],
    ids=["truncated", "empty", "other layout", "blank", "short pair", "uneven"],
)
def test_a_bad_file_is_rejected_by_name_and_row(load, content, message):
    with pytest.raises(UsageError, match=message) as refusal:
        load("hotpotqa", content)
    assert "copy" in str(refusal.value)


def test_a_name_is_read_in_any_case_and_wins_over_a_folder(load, put):
    folder = put(beir("demo/"))
    assert load(" Demo", base=folder).info.name == "demo"
    assert ids(load("./demo", base=folder)) == ["1"]


@pytest.mark.parametrize("name", ["demo (1).jsonl", "squad@2024.jsonl"])
def test_a_file_may_begin_with_a_benchmarks_name(load, put, name):
    assert load(name, base=put({name: GOLDEN})).info.name == name


def test_a_copy_may_be_a_file_a_folder_or_a_zip(load, put):
    files = {"deep/er/hotpot_dev_distractor_v1.json": HOTPOT, "hotpot_train_v1.1.json": b"[]"}
    folder = put({**files, "copy.zip": zipped(files)})
    copies = [folder, folder / "copy.zip", folder / "deep/er/hotpot_dev_distractor_v1.json"]
    assert len({load("hotpotqa", copy, split="dev").info.fingerprint for copy in copies}) == 1


def test_a_files_name_tells_its_split(load, put):
    folder = put({"hotpot_train_v1.1.json": HOTPOT})
    file = folder / "hotpot_train_v1.1.json"
    assert load("hotpotqa", file).info.split == load("hotpotqa", folder).info.split == "train"
    with pytest.raises(UsageError, match="is the train split"):
        load("hotpotqa", file, split="validation")
    with pytest.raises(UsageError, match="holds no file of hotpotqa's validation split"):
        load("hotpotqa", folder, split="validation")


def test_a_folder_with_two_copies_is_rejected(load):
    with pytest.raises(UsageError, match="could be meant"):
        load("2wiki", {"old/dev.json": HOTPOT, "new/dev.json": HOTPOT})


def test_a_corpus_can_be_given_to_a_benchmark_without_one(load, put):
    folder = put({"docs/moon.txt": b"The moon is far."})
    questions = lines([{"question": "how far is the moon", "answer": ["far"]}])
    dataset = load("nq-open", questions, corpus=folder / "docs")
    assert [each.id for each in dataset.corpora[dataset.cases[0].corpus]] == ["moon.txt"]

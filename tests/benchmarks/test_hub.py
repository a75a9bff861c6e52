import gzip
import json

import pytest

from pytest_rag import UsageError
from support.hub import COMMIT
from support.layouts import lines, parquet


def rows(question):
    return [{"query": question, "expected_responses": ["so", "thus"], "content": "It is so."}]


def asked(dataset):
    return [case.question for case in dataset.cases]


@pytest.fixture
def with_configs(hub):
    names = ["en/a-0.parquet", "en/a-1.parquet", "en/b.parquet", "de/a.parquet"]
    english = [{"split": "validation", "path": "en/a-*"}, {"split": "extra", "path": ["en/b.*"]}]
    configs = [
        {"config_name": "en", "data_files": english},
        {"config_name": "de", "data_files": "de/*"},
    ]
    card = {"license": ["mit"], "configs": configs}
    hub.publish("org/set", {name: parquet(rows(name)) for name in names}, card)


def test_a_set_loads_at_one_commit_and_then_offline(hub, with_configs, load):
    dataset = load("hf:org/set(config=en)")
    assert asked(dataset) == ["en/a-0.parquet", "en/a-1.parquet"]
    assert dataset.cases[0].expected == ["so", "thus"]
    assert [each.text for each in dataset.corpora[dataset.cases[0].corpus]] == ["It is so."]
    info = dataset.info
    assert (info.name, info.version, info.split) == ("hf:org/set", COMMIT, "validation")
    assert (info.licence, len(hub.requests)) == ("mit", 3)
    hub.pages.clear()
    assert load("hf:org/set(config=en)").info == info


@pytest.mark.usefixtures("with_configs")
@pytest.mark.parametrize(
    ("options", "split", "file"),
    [
        ("name=en", "extra", "en/b.parquet"),
        ("config=de", None, "de/a.parquet"),
        ("data_dir=de", None, "de/a.parquet"),
        ("data_files=[en/b.parquet]", None, "en/b.parquet"),
    ],
)
def test_options_and_the_split_choose_the_files(load, options, split, file):
    assert asked(load(f"hf:org/set({options})", split=split)) == [file]


@pytest.mark.usefixtures("with_configs")
@pytest.mark.parametrize(
    ("name", "split", "message"),
    [
        ("hf:org/set", None, "needs a config.*en, de"),
        ("hf:org/set(config=eng)", None, "Did you mean 'en'"),
        ("hf:org/set(config=en)", "train", "Its splits are validation, extra"),
        ("hf:org/set(data_files=fr/*)", None, "no data file like"),
        ("hf:org/set(config=en, data_dir=de)", None, "Give it alone"),
        ("hf:org/set(streaming=true)", None, "no option 'streaming'"),
        ("hf:org/absent", None, "HTTP 404"),
        ("hf:../set", None, "hf:ORG/DATASET"),
    ],
)
def test_a_bad_request_is_rejected(load, name, split, message):
    with pytest.raises(UsageError, match=message):
        load(name, split=split)


def test_without_a_card_the_names_tell_the_splits(hub, load):
    files = {
        "README.md": b"",
        "dataset_infos.json": b"{}",
        "data/qa_train.jsonl.gz": gzip.compress(lines(rows("train"))),
        "data/dev.csv": b"Frage,answer\ndev,007\n",
        "data/test-00000-of-00001.parquet": parquet(rows("test")),
        "data/test.jsonl": lines(rows("the same again")),
    }
    hub.publish("org/set", files)
    for data in (None, files):
        assert load("hf:org/set", data, columns={"question": "Frage"}).cases[0].expected == ["007"]
        for split in ("train", "test"):
            assert asked(load("hf:org/set", data, split=split)) == [split]


def test_a_set_that_needs_a_script_is_read_from_the_hubs_parquet_copy(hub, load):
    hub.publish("org/set", {"set.py": b"raise SystemExit"})
    files = {"default/test/0000.parquet": parquet(rows("converted"))}
    hub.publish("org/set", files, revision="refs/convert/parquet", commit="b" * 40)
    assert asked(load("hf:org/set")) == ["converted"]
    assert not any(path.endswith(".py") for path in hub.requests)


def test_a_revision_can_be_named(hub, load):
    hub.publish("org/set", {"a.jsonl": lines(rows("old"))}, revision="v1", commit="a" * 40)
    assert load("hf:org/set(revision=v1)").info.version == "a" * 40


def test_an_unreadable_listing_is_not_kept(hub, load):
    hub.pages["/api/datasets/org/set"] = b"<html>Sign in to the guest network</html>"
    with pytest.raises(UsageError, match="can't be read"):
        load("hf:org/set")
    hub.publish("org/set", {"a.jsonl": lines(rows("new"))})
    assert asked(load("hf:org/set")) == ["new"]


def test_a_table_on_the_hub_is_read_as_a_golden_set_is(hub, load):
    hub.publish("org/set", {"test.csv": "Stand:;Mai\nFrage;Antwort\nWo?;Köln\n".encode("cp1252")})
    dataset = load("hf:org/set", columns={"question": "Frage", "answer": "Antwort"}, limit=1)
    assert dataset.cases[0].expected == ["Köln"]
    (notice,) = dataset.notices
    assert "is not UTF-8 and was read as" in notice


def publish(hub, names, card=None):
    """Each file's one question is its own name."""
    files = {name: lines(rows(name)) for name in names}
    hub.publish("org/set", files, card)
    return files


TREE = [
    "a.json",
    "latest.json",
    "test.json",
    "config.json",
    ".draft.json",
    "old/test.json",
    "old/older/test.json",
    "old/.ipynb_checkpoints/test.json",
    "__MACOSX/test.json",
]


@pytest.mark.parametrize(
    ("globs", "folder", "files"),
    [
        (["*.json"], "", ["a.json", "latest.json", "test.json"]),
        (["*/test.json"], "", ["old/test.json"]),
        (["old/*"], "", ["old/test.json"]),
        (["old/**"], "", ["old/older/test.json", "old/test.json"]),
        (["**/test.json"], "", ["old/older/test.json", "old/test.json", "test.json"]),
        (["old?test.json", "old[!a]test.json", "[ab].json"], "", ["a.json"]),
        (["test.json", "./?.json", "t*"], "", ["test.json", "a.json"]),
        (["config.json", ".d*"], "", ["config.json", ".draft.json"]),
        (["__MACOSX/*"], "", ["__MACOSX/test.json"]),
        (["*.json"], "./old/", ["old/test.json"]),
    ],
)
def test_globs_mean_what_they_do_in_datasets(hub, load, globs, folder, files):
    copy = publish(hub, TREE, {"configs": [{"data_files": globs, "data_dir": folder}]})
    assert asked(load("hf:org/set")) == files
    name = f"hf:org/set(data_files={json.dumps(globs)}, data_dir={json.dumps(folder)})"
    assert asked(load(name)) == asked(load(name, copy)) == files


@pytest.mark.parametrize(
    ("globs", "message"),
    [
        (["a.json", "b.json"], "no file 'b.json'"),
        (["**.json"], "must stand alone"),
        (["../*"], "no data file like"),
    ],
)
def test_a_glob_that_datasets_rejects_is_rejected(hub, load, globs, message):
    publish(hub, [*TREE, "../outside.json"])
    with pytest.raises(UsageError, match=message):
        load(f"hf:org/set(data_files={json.dumps(globs)})")


@pytest.mark.parametrize(
    ("options", "files", "others"),
    [
        ("", ["data/test-00000-of-00001.json"], ["data/test_old.json", "test/a.json"]),
        ("", ["test/a.json", "test/more/train.json"], ["test.json"]),
        ("", ["test/data-00000-of-00001.json"], ["train/data-00000-of-00001.json"]),
        ("", ["test.json"], ["__MACOSX/test.json", "latest.json"]),
        ("", ["test.json/part-0.json"], []),
        ("(data_dir=eval)", ["eval/more/test.json"], ["eval/train.json", "test.json"]),
    ],
)
def test_a_split_holds_the_files_that_it_does_in_datasets(hub, load, options, files, others):
    for data in (None, publish(hub, files + others)):
        assert asked(load(f"hf:org/set{options}", data, split="test")) == files

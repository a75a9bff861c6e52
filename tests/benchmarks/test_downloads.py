import hashlib
import json
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub import constants

from pytest_rag import UsageError
from pytest_rag.benchmarks.definition import DataRequest
from pytest_rag.benchmarks.download import Download, hub_client
from pytest_rag.benchmarks.download.cache import obtain
from pytest_rag.benchmarks.loading import fetch
from pytest_rag.benchmarks.registry import known
from pytest_rag.cli.main import main
from pytest_rag.reading import archives
from support import layouts
from support.hub import COMMIT, reply, serving, sha256
from support.layouts import hotpot_on_hub, lines, parquet, zipped

PARQUET = "distractor/validation-00000-of-00001.parquet"
PINNED = f"/datasets/hotpotqa/hotpot_qa/resolve/1908d6afbbead072334abe2965f91bd2709910ab/{PARQUET}"
ROWS = lines([{"question": "Why?", "answer": "so"}])


def cached(folder):
    return [each.name for each in folder.rglob("*") if each.is_file() and each.suffix != ".lock"]


@pytest.fixture
def hotpotqa(hub):
    return hub.mirror(known()["hotpotqa"], {PARQUET: parquet([hotpot_on_hub()])})


def test_a_download_happens_once_and_names_its_size_and_licence(
    hub, hotpotqa, load, capsys, monkeypatch, offline
):
    assert load("hotpotqa", among=hotpotqa).cases[0].id == "h0"
    out, err = capsys.readouterr()
    assert (out, hub.requests) == ("", [PINNED])
    assert "kB). Licence: CC BY-SA 4.0" in err
    monkeypatch.setenv("HF_ENDPOINT", offline)
    assert load("hotpotqa", among=hotpotqa).cases[0].id == "h0"
    assert capsys.readouterr().err == ""


def test_offline_mode_asks_for_nothing_and_still_reads_the_cache(hub, hotpotqa, load, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        with pytest.raises(UsageError, match=r"HF_HUB_OFFLINE forbids.*--rag-data"):
            load("hotpotqa", among=hotpotqa)
    assert hub.requests == []
    load("hotpotqa", among=hotpotqa)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert load("hotpotqa", among=hotpotqa).cases[0].id == "h0"


def test_the_cache_follows_the_hubs_home(hotpotqa, monkeypatch, tmp_path):
    def place():
        return fetch(DataRequest("hotpotqa"), {"hotpotqa": hotpotqa})[0].parent.parent

    assert place() == tmp_path / "user-cache/pytest-rag"
    monkeypatch.setenv("HF_HOME", str(tmp_path / "large-disk"))
    assert place() == tmp_path / "large-disk/pytest-rag"


def test_callers_at_once_share_one_download(hub, hotpotqa):
    start = threading.Barrier(4, timeout=60)

    def call(_):
        start.wait()
        return fetch(DataRequest("hotpotqa"), {"hotpotqa": hotpotqa})[0].read_bytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(call, range(4))) == {hub.pages[PINNED]}
    assert hub.requests == [PINNED]


def test_a_cached_file_that_was_cut_short_is_downloaded_again(hub, hotpotqa, load):
    (path,) = fetch(DataRequest("hotpotqa"), {"hotpotqa": hotpotqa})
    path.write_bytes(b"PAR1")
    assert len(load("hotpotqa", among=hotpotqa).cases) == 1


@pytest.mark.parametrize(
    ("page", "cause", "tries"),
    [
        (b"other bytes", "its checksum is", 3),
        (lambda handler: reply(handler, b"Sign in to the guest network"), "does not seem to be", 0),
        (lambda handler: reply(handler, status=401), "HF_TOKEN", 0),
    ],
    ids=["changed", "not the hub", "gated"],
)
def test_a_failed_download_leaves_nothing_behind(hub, load, tmp_path, page, cause, tries):
    hub.pages[PINNED] = page
    with pytest.raises(UsageError, match=f"{cause}.*--rag-data"):
        load("hotpotqa", downloads=tmp_path / "cache")
    assert (hub.requests, cached(tmp_path / "cache")) == ([PINNED] * tries, [])


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (b"other bytes", "its checksum is"),
        (lambda handler: reply(handler, b"half", Content_Length=8), "from 127.0.0.1"),
        (lambda handler: reply(handler, status=503), "HTTP 503"),
    ],
    ids=["changed", "cut off", "down"],
)
def test_a_failed_download_from_a_url_leaves_nothing_behind(hub, tmp_path, page, cause):
    hub.pages["/rows.jsonl"] = page
    download = Download(path="rows.jsonl", urls=[f"{hub.url}/rows.jsonl"], checksum=sha256(ROWS))
    with pytest.raises(UsageError, match=f"{cause}.*--rag-data"):
        obtain(download, tmp_path, "set", "")
    assert (len(hub.requests), cached(tmp_path)) == (3, [])


def test_what_the_first_release_cached_is_not_downloaded_again(hub, put, load):
    listing = {"sha": COMMIT, "siblings": [{"rfilename": "data/test.jsonl"}], "cardData": None}
    cache = put(
        {
            "00122f59e6646fc3/listing-1.json": json.dumps(listing).encode(),
            "c6619534eff3cd72/test.jsonl": ROWS,
            "d1cb8b7edb7bcbdf/train-00000-of-00002.parquet": parquet([hotpot_on_hub(0)]),
            "d06b9c29eb4cfd12/train-00001-of-00002.parquet": parquet([hotpot_on_hub(1)]),
            "5a8961ce53a66c34/rows.jsonl": ROWS,
        }
    )
    assert len(load("hf:org/set", downloads=cache).cases) == 1
    assert len(load("hotpotqa", split="train", downloads=cache).cases) == 2
    plain = Download(path="rows.jsonl", urls=[hub.url], checksum=hashlib.md5(ROWS).hexdigest())
    assert obtain(plain, cache, "set", "").read_bytes() == ROWS
    assert hub.requests == []


@pytest.mark.parametrize("name", ["hotpotqa", "hf:org/set"])
def test_offline_says_how_to_use_a_copy(load, name):
    with pytest.raises(UsageError, match=r"from 127\.0\.0\.1.*--rag-data=PATH"):
        load(name)


def test_a_mirror_is_tried_next_and_is_not_sent_the_token(hub, offline, tmp_path):
    hub.pages["/set.zip"] = b"data"
    urls = [f"{offline}/set.zip", f"{hub.url}/set.zip"]
    download = Download(path="set.zip", urls=urls, checksum=hashlib.md5(b"data").hexdigest())
    assert obtain(download, tmp_path, "set", "MIT").read_bytes() == b"data"
    assert hub.authorizations == {None}


def test_the_hubs_own_checksum_is_held_across_a_redirect(hub, tmp_path):
    download = Download(path="a.jsonl", repository="org/set", revision=COMMIT)
    with serving() as store:
        moved = {
            "Location": f"{store.url}/blob",
            "X_Repo_Commit": COMMIT,
            "X_Linked_Etag": f'"{sha256(ROWS)}"',
            "X_Linked_Size": len(ROWS),
        }
        hub.publish("org/set", {"a.jsonl": lambda handler: reply(handler, status=302, **moved)})
        store.pages["/blob"] = ROWS.upper()
        with pytest.raises(UsageError, match="checksum"):
            obtain(download, tmp_path, "set", "")
        store.pages["/blob"] = ROWS
        assert obtain(download, tmp_path, "set", "").read_bytes() == ROWS
    assert (hub.authorizations, store.authorizations) == ({"Bearer hf_only_for_tests"}, {None})


def test_benchmarks_of_several_files_and_archives_download(hub, load):
    table = b"doc_name|q_uid|question|answer_1|answer_2\nA|q|Sales?|1|1\n"
    pdfs = zipped({"fin_docs/A.pdf": layouts.pdf("One.")})
    sets = {
        "multihop-rag": layouts.multihop(),
        "beir:scifact": {"scifact.zip": zipped(layouts.beir("scifact/"))},
        "uda:fin": {"fin_qa.csv": table, "src_doc_files/fin_docs.zip": pdfs},
    }
    for name, files in sets.items():
        dataset = load(name, among=hub.mirror(known()[name.split(":")[0]], files))
        assert len(dataset.corpora[dataset.cases[0].corpus]) > 0
        assert dataset.notices == []


@pytest.mark.parametrize("name", ["demo", "golden.csv", "no-such-name"])
def test_fetch_does_nothing_for_what_needs_no_download(hub, name):
    assert fetch(DataRequest(name), known()) == hub.requests == []


def test_a_mistake_is_rejected_before_a_download(hub):
    with pytest.raises(UsageError, match="no option"):
        fetch(DataRequest("hotpotqa(pooled=true)"), known())
    assert hub.requests == []


def test_the_fetch_command_warms_the_cache_of_a_run(hub, load, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    hub.publish("org/set", {"test.jsonl": ROWS})
    assert main(["fetch", "hf:org/set", "demo", "--cache-dir=kept"]) == 0
    assert "demo: nothing to download" in capsys.readouterr().out
    hub.pages.clear()
    assert len(load("hf:org/set", downloads=tmp_path / "kept/downloads").cases) == 1
    assert main(["fetch", "hotpotq"]) == main(["fetch"]) == 4
    assert "Did you mean 'hotpotqa'?" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["../out.txt", "a/../../out.txt", "..\\out.txt", "{root}/out.txt"])
def test_an_archive_cannot_write_outside_its_folder(put, tmp_path, name):
    folder = put({"set.zip": zipped({"fine.txt": "x", name.format(root=tmp_path): "x"})})
    with pytest.raises(UsageError, match="outside its folder"):
        archives.unpack(folder / "set.zip", folder / "set")
    assert cached(tmp_path) == ["set.zip"]


def test_a_link_in_an_archive_becomes_a_plain_file(put):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    folder = put({"set.zip": zipped({link: ".."})})
    archives.unpack(folder / "set.zip", folder / "set")
    assert (folder / "set/link").read_bytes() == b".."


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_MEMBERS", "1 files"), ("MAX_UNZIPPED_BYTES", "GB"), ("_ANY_RATIO_BYTES", "200 times")],
)
def test_an_archive_past_a_limit_is_rejected(put, monkeypatch, limit, message):
    folder = put({"set.zip": zipped({"a": "0" * 10**6, "b": ""})})
    monkeypatch.setattr(archives, limit, 1)
    with pytest.raises(UsageError, match=message):
        archives.unpack(folder / "set.zip", folder / "set")
    assert cached(folder) == ["set.zip"]


def test_a_damaged_archive_leaves_no_folder(put):
    content = zipped({"a": "fine", "b": "long enough to damage " * 9})
    at = content.index(b"PK\x01\x02") - 8
    folder = put({"set.zip": content[:at] + b"\0\0\0" + content[at + 3 :]})
    with pytest.raises(UsageError, match="Can't unpack"):
        archives.unpack(folder / "set.zip", folder / "set")
    assert cached(folder) == ["set.zip"]


def test_the_clients_telemetry_is_off_for_our_requests_alone(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    assert hub_client.asking(lambda: constants.HF_HUB_DISABLE_TELEMETRY)
    assert not constants.HF_HUB_DISABLE_TELEMETRY

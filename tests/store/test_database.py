import random
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.store import schema
from pytest_rag.store.database import DAY
from pytest_rag.store.replies import CachedReply, ReplyCache
from pytest_rag.store.responses import SavedResponses, finish

WRITER = """
import sys
from pathlib import Path
from pytest_rag.store.database import Store
from pytest_rag.store.responses import SavedResponses
replies = SavedResponses(Store(Path(sys.argv[1])), "suite")
print("ready", flush=True)
input()
replies.begin("killed", {}, resume=False)
for number in range(10**6):
    replies.put(sys.argv[2], number, f"reply {number}")
    print(number, flush=True)
"""


def begun(store, run="run", resume=False):
    replies = SavedResponses(store, "suite")
    replies.begin(run, {}, resume)
    return replies


def filled(store, count=200, size=200):
    replies = begun(store)
    for number in range(count):
        replies.put("case", number, "x" * size)
    return replies


def test_it_opens_at_first_use_in_a_folder_that_git_ignores(store):
    store.close()
    assert not store.folder.exists()
    replies = filled(store, 1)
    assert (store.folder / ".gitignore").read_text() == "*\n"
    store.close()
    assert replies.get("case", 0)


def test_threads_and_connections_lose_nothing(open_store):
    stores = [open_store() for _ in range(4)]

    def write(worker):
        replies = begun(stores[worker % 4])
        for number in range(50):
            replies.put(str(worker), number, "reply")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert stores[0].rows("SELECT count(*) FROM replies") == [(400,)]


def test_what_was_put_outlives_kill_9_and_a_move(store, open_store, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", WRITER, store.folder]
    writers = {name: subprocess.Popen([*command, name], **pipes) for name in "ab"}
    for writer in writers.values():
        assert writer.stdout.readline() == "ready\n"
    for writer in writers.values():
        print(file=writer.stdin, flush=True)
    confirmed = {}
    for name, writer in writers.items():
        with writer:
            lines = [writer.stdout.readline() for _ in range(100)]
            writer.kill()
            confirmed[name] = "".join([*lines, writer.stdout.read()]).count("\n")
    moved = open_store(shutil.copytree(store.folder, tmp_path / "moved"))
    replies = begun(moved, "next", resume=True)
    for name, count in confirmed.items():
        assert count >= 100
        assert all(replies.get(name, number) == f"reply {number}" for number in range(count))
    assert moved.notices == []


def test_a_failed_transaction_leaves_nothing_behind(store):
    replies = filled(store, 1)

    def interrupted(database):
        database.execute("DELETE FROM replies")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.transact(interrupted)
    assert replies.get("case", 0)


def test_an_older_format_is_migrated_and_a_newer_one_is_refused(store):
    replies = filled(store, 1)
    store.close()
    schema.MIGRATIONS.append(["CREATE TABLE later (value)"])
    try:
        assert replies.get("case", 0)
        assert store.rows("SELECT * FROM later") == []
        store.close()
    finally:
        schema.MIGRATIONS.pop()
    before = store.path.read_bytes()
    with pytest.raises(UsageError, match=r"has format 2.*Upgrade"):
        replies.get("case", 0)
    assert (store.path.read_bytes(), store.notices) == (before, [])


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 50,
        lambda data: data[: len(data) // 2],
        lambda data: data[:100] + b"\xff" * (len(data) - 100),
        lambda data: data[:4096] + b"\0" * (len(data) - 4096),
    ],
    ids=["garbage", "truncated", "bad-schema", "bad-pages"],
)
def test_a_damaged_file_is_set_aside_with_a_warning(store, damage):
    filled(store)
    store.close()
    store.path.write_bytes(damage(store.path.read_bytes()))
    replies = begun(store, "next", resume=True)
    replies.put("new", 0, "reply")
    assert (replies.get("case", 0), replies.get("new", 0)) == (None, "reply")
    (notice,) = store.notices
    assert "set aside as store.damaged" in notice
    assert (store.folder / "store.damaged").exists()


def test_damage_that_shows_mid_run_moves_every_worker_to_the_new_file(store, open_store):
    filled(store)
    ((page,),) = store.rows("SELECT rootpage FROM sqlite_master WHERE name = 'replies'")
    store.close()
    with store.path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    other = open_store()
    first, second = begun(store), begun(other)
    assert store.notices == []
    assert first.get("case", 0) is None
    first.put("first", 0, "one")
    second.put("second", 0, "two")
    other.close()
    assert (first.get("second", 0), second.get("first", 0)) == ("two", "one")
    assert (len(store.notices), other.notices) == (1, [])


def test_no_damage_gives_a_traceback(store):
    filled(store, 50)
    ReplyCache(store).put("key", CachedReply("{}", ["notice"]))
    store.close()
    sound = store.path.read_bytes()
    rng = random.Random(3)
    for _ in range(60):
        damaged = bytearray(sound)
        for _ in range(4):
            start = rng.randrange(100, len(sound) - 300)
            damaged[start : start + 300] = rng.randbytes(300)
        store.path.write_bytes(damaged)
        ReplyCache(store).get("key")
        replies = begun(store, "next", resume=True)
        for number in range(50):
            replies.get("case", number)
        finish(store, "next", {"suite": False})
        store.close()
    assert store.notices


def test_a_folder_that_is_deleted_mid_run_is_made_again(store):
    replies = filled(store, 1)
    shutil.rmtree(store.folder)
    replies.put("case", 1, "reply")
    with closing(sqlite3.connect(store.path)) as database:
        assert database.execute("SELECT reply FROM replies").fetchall() == [("reply",)]


@pytest.mark.parametrize(
    ("pragma", "cause"), [("max_page_count = 1", "disk is full"), ("query_only = 1", "readonly")]
)
def test_a_full_or_read_only_disk_is_a_usage_error_and_loses_nothing(store, pragma, cause):
    replies = filled(store, 1)
    store.rows(f"PRAGMA {pragma}")
    with pytest.raises(UsageError, match=f"{cause}.*--rag-cache-dir"):
        replies.put("case", 1, "x" * 100_000)
    store.close()
    assert (bool(replies.get("case", 0)), store.notices) == (True, [])


def test_a_folder_that_cannot_be_made_is_a_usage_error(open_store, tmp_path):
    (tmp_path / "file").touch()
    for folder in (tmp_path / "file", tmp_path / "file/cache"):
        with pytest.raises(UsageError, match=r"a file is in.*--rag-cache-dir"):
            begun(open_store(folder))


def test_the_file_shrinks_when_a_run_s_replies_go(store):
    filled(store, 60, 100_000)
    finish(store, "run", {"suite": False})
    store.close()
    assert sum(path.stat().st_size for path in store.folder.iterdir()) < 100_000


def test_the_judge_replies_that_were_used_longest_ago_go_first(store, monkeypatch):
    cache = ReplyCache(store)
    for number in range(10):
        cache.put(str(number), CachedReply("x" * 840, []))
    store.change("UPDATE judge_replies SET used = ? + id", [time.time() - 2 * DAY])
    cache.get("0")
    monkeypatch.setattr("pytest_rag.store.replies.MOST_BYTES", 3000)
    cache.clean_up()
    assert [number for number in range(10) if cache.get(str(number))] == [0, 8, 9]

"""Downloads over a poor network, with whichever release of huggingface-hub is installed."""

import errno
import socket
import threading
import time

import pytest

from pytest_rag import UsageError
from pytest_rag.benchmarks.download import Download, transfers
from pytest_rag.benchmarks.download.cache import obtain
from support.hub import COMMIT, reply, serve, sha256, silent_port
from support.layouts import lines

ROWS = lines([{"question": "Why?", "answer": "so", "content": "It is so."}])
LISTING = "/api/datasets/org/set"
FILE = f"/datasets/org/set/resolve/{COMMIT}/test.jsonl"
RUN = ("--rag-benchmark=hf:org/set", "--rag-system=bm25")


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that anything asked to sleep, which pass at once."""
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


@pytest.fixture
def get(monkeypatch, tmp_path, load):
    """Asks the host for a listing and its file, for a pinned file, or for a plain URL."""

    def get(kind, host):
        monkeypatch.setenv("HF_ENDPOINT", host)
        if kind == "listed":
            return load("hf:org/set").cases[0].question.encode()
        on_hub = {"repository": "org/set", "revision": COMMIT}
        where = on_hub if kind == "pinned" else {"urls": [host + FILE]}
        download = Download(path="test.jsonl", checksum=sha256(ROWS), **where)
        return obtain(download, tmp_path, "set", "").read_bytes()

    return get


each_kind = pytest.mark.parametrize("kind", ["listed", "pinned", "url"])
each_request = pytest.mark.parametrize(
    ("kind", "method", "path"),
    [
        ("listed", "GET", LISTING),
        ("listed", "HEAD", FILE),
        ("pinned", "HEAD", FILE),
        ("pinned", "GET", FILE),
        ("url", "GET", FILE),
    ],
    ids=["listing", "checksum", "metadata", "file", "url"],
)


def limited(**headers):
    return lambda handler, content: reply(handler, status=429, **headers)


def hang_up(handler, content):
    handler.connection.shutdown(socket.SHUT_RDWR)


def cut_off(handler, content):
    reply(handler, content[:9], Content_Length=len(content))


@each_request
def test_a_rate_limit_is_waited_out(hub, get, pauses, kind, method, path):
    hub.publish("org/set", {"test.jsonl": ROWS})
    content = hub.pages[path]

    def page(handler):
        if handler.command == method and sum(pauses) < 300:
            reply(handler, status=429, RateLimit='"resolvers";r=0;t=300')
        else:
            serve(handler, content)

    hub.pages[path] = page
    assert b"Why?" in get(kind, hub.url)
    assert sum(pauses) >= 300


@each_request
def test_a_dropped_connection_is_tried_again(hub, get, pauses, kind, method, path):
    hub.publish("org/set", {"test.jsonl": ROWS})
    to_come = hub.stumble(path, method, hang_up)
    assert b"Why?" in get(kind, hub.url)
    assert not to_come


@each_kind
def test_a_file_that_is_cut_off_is_completed(hub, get, pauses, kind):
    hub.publish("org/set", {"test.jsonl": ROWS})
    hub.stumble(FILE, "GET", cut_off)
    assert b"Why?" in get(kind, hub.url)
    assert hub.requests.count(FILE) == 2


def test_a_host_that_hangs_up_at_first_is_not_taken_for_absent(hub, get):
    hub.publish("org/set", {"test.jsonl": ROWS})
    to_come = hub.stumble("/", "HEAD", hang_up)
    assert (get("pinned", hub.url), to_come) == (ROWS, [])


def test_a_large_file_resumes_where_it_broke_off(hub, pauses, tmp_path):
    content, ranges = bytes(11 << 20), []

    def page(handler):
        if handler.command == "GET":
            ranges.append(handler.headers.get("Range"))
        if handler.command == "GET" and len(ranges) == 1:
            reply(handler, content[:-9], Content_Length=len(content))
        else:
            serve(handler, content)

    hub.pages[FILE] = page
    download = Download(path="test.jsonl", repository="org/set", revision=COMMIT)
    assert obtain(download, tmp_path, "set", "").read_bytes() == content
    assert [bool(each) for each in ranges] == [False, True]


def test_retry_after_is_obeyed_unless_it_is_very_long(hub, get, pauses):
    hub.publish("org/set", {"test.jsonl": ROWS})
    hub.stumble(FILE, "GET", limited(Retry_After=3600))
    with pytest.raises(UsageError, match=r"HTTP 429.*--rag-data"):
        get("url", hub.url)
    hub.pages[FILE] = ROWS
    hub.stumble(FILE, "GET", limited(Retry_After=7))
    assert (get("url", hub.url), pauses) == (ROWS, [7])


@each_kind
@pytest.mark.parametrize("status", [429, 503])
def test_a_host_that_stays_busy_is_given_up(hub, get, pauses, kind, status):
    hub.pages[LISTING] = hub.pages[FILE] = lambda handler: reply(handler, status=status)
    with pytest.raises(UsageError, match=f"HTTP {status}.*--rag-data"):
        get(kind, hub.url)


@each_kind
def test_a_closed_port_is_not_waited_for(offline, get, pauses, kind):
    with pytest.raises(UsageError, match=r"from 127\.0\.0\.1:\d+: .{,40}refused.*--rag-data=PATH"):
        get(kind, offline)
    assert sum(pauses) == 0


@each_kind
def test_a_silent_host_is_asked_once(get, pauses, monkeypatch, kind):
    monkeypatch.setattr(transfers, "ANSWER_SECONDS", 0.05)
    with (
        silent_port() as host,
        pytest.raises(UsageError, match=r"(no answer|timed out).*--rag-data"),
    ):
        get(kind, host)
    assert pauses == []


@each_kind
def test_a_name_lookup_that_hangs_is_given_up(offline, get, monkeypatch, kind):
    over = threading.Event()

    def look_up(*arguments, **options):
        over.wait(60)
        raise socket.gaierror("no such name")

    monkeypatch.setattr(transfers, "ANSWER_SECONDS", 0.05)
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with pytest.raises(UsageError, match=r"no answer in 0\.05 s.*--rag-data"):
        get(kind, offline)
    over.set()


def test_a_full_disk_is_not_blamed_on_the_host(hub, get, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    hub.publish("org/set", {"test.jsonl": ROWS})
    monkeypatch.setattr("pytest_rag.benchmarks.download.cache.file_hash", full)
    with pytest.raises(UsageError, match=r"Can't write.*Free some space"):
        get("url", hub.url)


def test_a_mirrors_password_is_not_shown(hub, get, pauses, caplog):
    hub.pages[FILE] = lambda handler: reply(handler, status=503)
    with pytest.raises(UsageError) as refusal:
        get("pinned", hub.url.replace("//", "//ann:opensesame@"))
    assert "HTTP 503" in str(refusal.value)
    assert "opensesame" not in f"{refusal.value}{caplog.text}"


def test_a_proxy_is_used(project, hub, offline, monkeypatch):
    hub.publish("org/set", {"test.jsonl": ROWS})
    monkeypatch.setenv("HF_ENDPOINT", offline)
    monkeypatch.setenv("HTTP_PROXY", hub.url)
    monkeypatch.delenv("no_proxy")
    # The hub's client reads the proxy variables once in a process.
    project.run(*RUN, subprocess=True).agrees("passed")
    assert hub.requests == [LISTING, FILE]


def test_a_socks_proxy_that_cannot_be_used_is_named(project, get, offline, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", offline.replace("http", "socks5"))
    monkeypatch.delenv("no_proxy")
    project.run(*RUN, subprocess=True).rejects("check ALL_PROXY", "--rag-data")
    with pytest.raises(UsageError, match=r"check ALL_PROXY.*--rag-data"):
        get("url", offline)

"""Which requests are replayed, through real clients, threads and streams."""

import asyncio
import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import httpx
import openai
import pytest
import requests

import pytest_rag
from support import quiz
from support.judge_server import Raw, error
from support.noisy_model import embedding

CASES = 4


def chat(prompt, **fields):
    return {"model": "model", "messages": [{"role": "user", "content": prompt}], **fields}


def text_of(lines):
    events = (json.loads(line[5:]) for line in lines if line.startswith("data: {"))
    return "".join(c["delta"].get("content", "") for each in events for c in each["choices"])


@pytest.fixture
def run(project, model):
    project.rows(quiz.rows(CASES))

    def run(system, **settings):
        model.calls()
        settings = {"replay": model.host, "metric": "match", **settings}
        (suite,) = pytest_rag.evaluate(system, "golden.jsonl", **settings).suites
        return suite

    return run


class Clients:
    """Each public method is a system."""

    def __init__(self, url):
        self._url = f"{url}/chat/completions"
        self._http, self._async_http = httpx.Client(verify=False), httpx.AsyncClient(verify=False)
        self._sdk = openai.OpenAI(base_url=url, api_key="none", http_client=self._client(""))
        self._async_sdk = openai.AsyncOpenAI(
            base_url=url, api_key="none", http_client=self._client("Async")
        )
        self._pool = ThreadPoolExecutor(2)

    def _client(self, kind):
        return getattr(openai, f"Default{kind}HttpxClient")(verify=False)

    def httpx(self, question):
        return self._http.post(self._url, json=chat(question)).json()["choices"][0]["message"][
            "content"
        ]

    async def httpx_async_stream(self, question):
        body = chat(question, stream=True)
        async with self._async_http.stream("POST", self._url, json=body) as reply:
            return text_of([line async for line in reply.aiter_lines()])

    def requests(self, question):
        return requests.post(self._url, json=chat(question)).json()["choices"][0]["message"][
            "content"
        ]

    def requests_stream(self, question):
        with requests.post(self._url, json=chat(question, stream=True), stream=True) as reply:
            return text_of(line.decode() for line in reply.iter_lines())

    def openai_stream(self, question):
        return self._sdk.chat.completions.create(**chat(question, stream=True))

    async def openai_async_stream(self, question):
        return await self._async_sdk.chat.completions.create(**chat(question, stream=True))

    async def openai_responses_stream(self, question):
        return await self._async_sdk.responses.create(model="model", input=question, stream=True)

    def in_a_shared_pool(self, question):
        return self._pool.submit(self.httpx, question).result()

    def in_a_thread(self, question):
        answers = SimpleQueue()
        threading.Thread(target=lambda: answers.put(self.httpx(question))).start()
        return answers.get()

    async def in_an_executor(self, question):
        return await asyncio.get_running_loop().run_in_executor(self._pool, self.httpx, question)


@pytest.fixture
def clients(model):
    return Clients(model.url)


def answers(suite):
    return [[case.answer, *(other.answer for other in case.other_answers)] for case in suite.cases]


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize("name", [name for name in vars(Clients) if name[0] != "_"])
def test_each_repeat_gets_its_own_reply_again(run, model, clients, name, concurrency):
    system = getattr(clients, name)
    live = run(system, repeats=2, concurrency=concurrency)
    assert (model.calls(), live.replay.sent) == ({"model": 2 * CASES}, 2 * CASES)
    assert len({answer for each in answers(live) for answer in each}) == 2 * CASES
    again = run(system, repeats=2, concurrency=5 - concurrency)
    assert (model.calls(), again.replay.replayed) == ({}, 2 * CASES)
    assert answers(again) == answers(live)
    assert {case.tokens for case in live.cases + again.cases} == {10}
    assert (live.notices, again.notices, again.verdict) == ([], [], "passed")


def test_the_same_prompt_twice_in_a_call_or_in_two_cases_is_two_draws(run, model, clients):
    def vote(question):
        return " ".join(clients.httpx("q 0") for _ in range(2))

    live = answers(run(vote))
    assert model.calls() == {"model": 2 * CASES}
    assert (answers(run(vote)), model.calls()) == (live, {})


def test_nothing_outside_a_call_is_touched(run, model, clients):
    patched = (httpx.Client, requests.adapters.HTTPAdapter, threading.Thread, ThreadPoolExecutor)
    before = [dict(vars(each)) for each in patched]
    questions, replies = SimpleQueue(), SimpleQueue()

    def serve():
        while question := questions.get():
            replies.put(clients.httpx(question))

    def through_an_older_thread(question):
        questions.put(question)
        return replies.get()

    @pytest_rag.metric
    def asks_too(answer):
        return len(clients.httpx("q 0")) > 0

    threading.Thread(target=serve, daemon=True).start()
    for _ in range(2):
        suite = run(through_an_older_thread, metric="asks_too")
        assert model.calls() == {"model": 2 * CASES}
    questions.put(None)
    assert "a thread that no call to the system started" in " ".join(suite.notices)
    assert [dict(vars(each)) for each in patched] == before


def cut_short(reply):
    return Raw(reply.body[: reply.body.index('"finish_reason"')], headers=reply.headers)


FAULTS = {
    "status": lambda reply: error(500),
    "error under 200": lambda reply: Raw({"error": {"message": "overloaded"}}),
    "stream that ends early": lambda reply: Raw(
        "".join(reply.body.splitlines(True)[:8]), headers=reply.headers
    ),
    "half an event": cut_short,
    "error in the stream": lambda reply: Raw(
        reply.body.replace("data: [DONE]", 'data: {"error": "x"}\n\ndata: [DONE]'),
        headers=reply.headers,
    ),
    "lost connection": lambda reply: Raw(
        reply.body, headers={**reply.headers, "Content-Length": 99_999, "Connection": "close"}
    ),
}


@pytest.mark.parametrize("name", ["requests_stream", "httpx_async_stream"])
@pytest.mark.parametrize("fault", FAULTS)
def test_errors_and_broken_streams_are_not_kept(run, model, clients, name, fault):
    async def tolerant(question):
        try:
            answer = getattr(clients, name)(question)
            return answer if isinstance(answer, str) else await answer
        except (OSError, ValueError, KeyError, httpx.HTTPError):
            return "Sorry."

    model.spoil = lambda request, reply: FAULTS[fault](reply)
    run(tolerant, limit=1)
    model.spoil = lambda request, reply: reply
    assert run(tolerant, limit=1).metrics["match"].mean == 1
    assert model.calls() == {"model": 1}


def test_the_sdks_own_retry_is_replayed_at_the_first_request(run, model, clients):
    throttled = error(429, headers={"retry-after-ms": "1"})
    model.spoil = lambda request, reply: reply if request.number % 2 else throttled
    live = run(clients.openai_stream)
    assert (live.replay.sent, live.verdict) == (2 * CASES, "passed")
    assert (answers(run(clients.openai_stream)), model.calls()) == (answers(live), {})


def test_a_reply_that_the_system_chokes_on_is_drawn_again(run, model, clients):
    def choosy(question):
        return clients.httpx(question).replace("#0.", "{}").format()

    assert run(choosy, limit=1).counts.errored == 1
    live = run(choosy, limit=1)
    assert (live.counts.errored, model.calls()) == (0, {"model": 1})

    def choosier(question):
        return clients.httpx(question).replace("#1.", "{}").format()

    retried = run(choosier, limit=1, retries=1)
    assert (retried.counts.errored, retried.replay.replayed, retried.replay.sent) == (0, 1, 1)
    assert (answers(run(choosier, limit=1)), model.calls()) == (answers(retried), {})


@pytest.mark.parametrize("name", ["httpx", "requests"])
def test_a_compressed_reply_is_replayed(run, model, clients, name):
    zipped = {"Content-Encoding": "gzip"}
    model.spoil = lambda request, reply: Raw(gzip.compress(reply.body.encode()), headers=zipped)
    live = run(getattr(clients, name))
    assert live.metrics["match"].mean == 1
    assert (answers(run(getattr(clients, name))), model.calls()) == (answers(live), {})


def test_a_search_on_the_server_is_always_sent(run, model, clients):
    def system(question):
        rewritten = clients.httpx(question)
        tools = [{"type": "file_search", "vector_store_ids": ["handbook"]}]
        clients._sdk.responses.create(model="searcher", input=rewritten, tools=tools)
        return rewritten

    run(system)
    suite = run(system)
    assert model.calls() == {"searcher": CASES}
    assert "always sent" in suite.notices[0]
    assert not any(case.calls["0"].is_replayed for case in suite.cases)


def test_a_reply_that_a_stored_conversation_builds_on_is_sent_too(run, model, clients):
    model.spoil = lambda request, reply: Raw(reply.body.replace('"r"', f'"resp_{request.number}"'))

    def system(question):
        first = clients._sdk.responses.create(model="model", input=question)
        return clients._sdk.responses.create(model="model", previous_response_id=first.id)

    run(system, save_baseline="baseline.json")
    run(system, baseline="baseline.json")
    assert model.calls() == {"model": 2 * CASES}


@pytest.mark.parametrize("in_pieces", [False, True])
def test_a_reply_that_echoes_the_key_is_not_kept(run, model, in_pieces):
    def echo(request, reply):
        pieces = ("hunter2-", "and-more") if in_pieces else ("", "hunter2-and-more")
        body = reply.body.replace("It ", pieces[0]).replace("is ", pieces[1])
        return Raw(body, headers=reply.headers)

    model.spoil = echo
    client = openai.OpenAI(base_url=model.url, api_key="hunter2-and-more")
    suite = run(
        lambda question: (
            bool(list(client.chat.completions.create(**chat(question, stream=True)))) * "a0"
        ),
        save_baseline="baseline.json",
    )
    assert "hold a secret" in suite.notices[0]
    assert [
        path for path in Path().rglob("*.*") if path.is_file() and b"and-more" in path.read_bytes()
    ] == []


class Indexer:
    def __init__(self, url, post):
        self._url, self._post = url, post

    def index(self, corpus):
        texts = [document.text for document in corpus]
        for start in range(0, len(texts), 4):
            batch = texts[start : start + 4]
            assert self._embed(batch) == list(map(embedding, batch))

    def _embed(self, texts):
        reply = self._post(f"{self._url}/embeddings", json={"model": "embedder", "input": texts})
        return [each["embedding"] for each in reply.json()["data"]]

    def answer(self, question):
        return str(self._embed(question) == [embedding(question)])


@pytest.mark.parametrize("post", [httpx.Client(verify=False).post, requests.post])
def test_only_new_chunks_are_embedded_although_every_batch_has_shifted(project, run, model, post):
    def embedded(numbers):
        project.rows([{"id": f"d{n}", "text": f"Chunk {n}"} for n in numbers], "corpus.jsonl")
        suite = run(Indexer(model.url, post), corpus="corpus.jsonl", save_baseline="baseline.json")
        assert {(case.answer, case.tokens) for case in suite.cases} == {("True", 2)}
        return model.calls()["embedder"], suite.replay.replayed, suite.replay.sent

    assert embedded(range(1, 13)) == (12 + CASES, 0, 3 + CASES)
    assert embedded([*range(9), 20, *range(9, 13)]) == (2, 2 + CASES, 2)
    assert not Path("baseline.replay.jsonl").exists()


SUMMARISER = """\
import requests

class Bot:
    def ask(self, prompt):
        body = {{"model": "model", "messages": [{{"role": "user", "content": prompt}}]}}
        reply = requests.post("{url}/chat/completions", json=body).json()
        return reply["choices"][0]["message"]["content"]

    def index(self, corpus):
        self.summaries = [self.ask(document.text) for document in corpus]

    def answer(self, question):
        return self.ask(f"{{question}} {{self.summaries}}")
"""


def test_workers_share_the_texts_of_an_index_and_the_baseline_carries_them(project, model):
    project.rows(quiz.rows(8))
    project.rows([{"id": f"d{n}", "text": f"Chunk {n}"} for n in range(6)], "corpus.jsonl")
    project.write("bot.py", SUMMARISER.format(url=model.url) + "bot = Bot()")
    flags = [quiz.BENCHMARK, "--rag-corpus=corpus.jsonl", "--rag-system=bot:bot", model.replay]
    project.run(*flags, "-n2", "--rag-save-baseline=baseline.json").agrees("passed")
    assert model.calls() == {"model": 6 + 8}
    project.run(*flags, "--rag-baseline=baseline.json", "--rag-cache-dir=cold").agrees("passed")
    assert model.calls() == {}

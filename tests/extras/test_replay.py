"""The real SDKs and frameworks are replayed, with another key and a cold cache."""

import inspect
import shutil

import pytest

import pytest_rag
from support import quiz
from support.noisy_model import NoisyModel, embedding

CASES = 6


def asked(question):
    return {"messages": [{"role": "user", "content": question}], "max_tokens": 9}


def openai(url, key, is_async, stream):
    from openai import AsyncOpenAI, OpenAI

    client = (AsyncOpenAI if is_async else OpenAI)(base_url=url, api_key=key)
    return lambda q: client.chat.completions.create(model="model", stream=stream, **asked(q))


def anthropic(url, key, is_async, stream):
    from anthropic import Anthropic, AsyncAnthropic

    client = (AsyncAnthropic if is_async else Anthropic)(base_url=url[:-3], api_key=key)
    ask = client.messages.stream if stream else client.messages.create
    return lambda question: ask(model="model", **asked(question))


def langchain(url, key, is_async, stream):
    from langchain_core.runnables import RunnableLambda, RunnableParallel
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="model", base_url=url, api_key=key)
    # A parallel step runs in a pool of LangChain's own.
    chain = RunnableParallel(answer=model | RunnableLambda(lambda message: message.content))
    method = getattr(chain, "a" * is_async + ("stream" if stream else "invoke"))
    return lambda question: method(question)


def llamaindex(url, key, is_async, stream):
    from llama_index.core.chat_engine import SimpleChatEngine
    from llama_index.llms.openai import OpenAI

    model = OpenAI(model="gpt-4o-mini", api_base=url, api_key=key)
    name = "a" * is_async + "stream_" * stream + "chat"
    return lambda question: getattr(SimpleChatEngine.from_defaults(llm=model), name)(question)


def litellm(url, key, is_async, stream, model="openai/model"):
    from litellm import acompletion, completion

    settings = {"model": model, "api_base": url, "api_key": key, "stream": stream}

    def ask(question):
        reply = completion(**settings, **asked(question))
        if stream:
            return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
        return reply.choices[0].message.content

    async def ask_async(question):
        reply = await acompletion(**settings, **asked(question))
        if stream:
            return "".join([chunk.choices[0].delta.content or "" async for chunk in reply])
        return reply.choices[0].message.content

    return ask_async if is_async else ask


def litellm_anthropic(url, *others):
    return litellm(url[:-3], *others, model="anthropic/model")


@pytest.fixture
def model(project):
    project.rows(quiz.rows(CASES))
    with NoisyModel() as server:
        yield server


def run(system, model, **settings):
    model.calls()
    shared = {"replay": model.host, "metric": "match", "concurrency": 3, "timeout": 60}
    report = pytest_rag.evaluate(system, "golden.jsonl", **shared, **settings)
    assert report.verdict == "passed", report.suites[0].cases[0].error
    return report.suites[0]


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize(
    "make", [openai, anthropic, langchain, llamaindex, litellm, litellm_anthropic]
)
def test_an_unchanged_system_costs_nothing(model, make, is_async, stream):
    system = make(model.url, "the-teams-own-key", is_async, stream)
    live = run(system, model, save_baseline="baseline.json")
    assert model.calls().total() == live.replay.sent == CASES
    assert all(" #" in case.answer for case in live.cases)
    shutil.rmtree(".rag-cache")
    system = make(model.url, "a-fork-has-none", is_async, stream)
    again = run(system, model, baseline="baseline.json")
    assert (model.calls(), again.replay.replayed, again.notices) == ({}, CASES, [])
    assert [case.answer for case in again.cases] == [case.answer for case in live.cases]
    assert {case.tokens for case in live.cases + again.cases} == {10}


def langchain_embedder(url):
    from langchain_openai import OpenAIEmbeddings

    settings = {"chunk_size": 4, "check_embedding_ctx_length": False}
    return OpenAIEmbeddings(model="embedder", base_url=url, api_key="k", **settings).embed_documents


def llamaindex_embedder(url):
    from llama_index.embeddings.openai import OpenAIEmbedding

    embedder = OpenAIEmbedding(model_name="embedder", api_base=url, api_key="k", embed_batch_size=4)
    return embedder.aget_text_embedding_batch


def litellm_embedder(url):
    from litellm import aembedding

    async def embed(texts):
        reply = await aembedding("openai/embedder", texts, api_base=url, api_key="k")
        return [each["embedding"] for each in reply.data]

    return embed


@pytest.mark.parametrize("make", [langchain_embedder, llamaindex_embedder, litellm_embedder])
def test_only_a_new_chunk_is_embedded(project, model, make):
    embed = make(model.url)

    class System:
        async def index(self, corpus):
            texts = [document.text for document in corpus]
            vectors = embed(texts)
            vectors = await vectors if inspect.isawaitable(vectors) else vectors
            assert vectors == list(map(embedding, texts))

        def answer(self, question):
            return "a0"

    for numbers, paid in [(range(1, 10), 9), (range(10), 1)]:
        project.rows([{"id": f"d{n}", "text": f"Chunk {n}"} for n in numbers], "corpus.jsonl")
        run(System(), model, corpus="corpus.jsonl")
        assert model.calls() == {"embedder": paid}

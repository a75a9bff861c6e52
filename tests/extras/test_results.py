"""What the real SDKs and agent libraries return is understood as it is, with its tokens."""

from typing import TypedDict

import pytest
from pydantic import BaseModel

from pytest_rag import Context, Response
from pytest_rag.model.case import Case
from pytest_rag.systems.adapter import Needs, System
from pytest_rag.systems.responses import UnknownShape, as_retrieved
from support.asking import as_response, attempt
from support.model_server import ANSWER, serving

TEXT = "Paris is in France."
FOUND = [Context(TEXT, "d7")]
ASKED = {"model": "m", "messages": [{"role": "user", "content": "Which city?"}]}
EARLIER = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}]


@pytest.fixture(scope="module")
def url():
    with serving() as address:
        yield f"{address}/v1"


def understood(ask):
    return attempt(ask, timeout=60).response


def without_scores(response):
    contexts = [Context(each.text, each.doc_id) for each in response.contexts]
    return response.model_copy(update={"contexts": contexts})


@pytest.mark.parametrize("kind", ["OpenAI", "AsyncOpenAI"])
class TestOpenAI:
    @pytest.fixture
    def client(self, kind, url):
        import openai

        return getattr(openai, kind)(base_url=url, api_key="none", max_retries=0)

    @pytest.mark.parametrize("stream", [False, True])
    def test_chat(self, client, stream):
        response = understood(lambda _: client.chat.completions.create(**ASKED, stream=stream))
        assert response == Response(ANSWER, tokens=10)

    @pytest.mark.parametrize("stream", [False, True])
    def test_responses(self, client, stream):
        response = understood(lambda q: client.responses.create(model="m", input=q, stream=stream))
        assert response == Response(ANSWER, FOUND, citations=["d7"], tokens=10)

    def test_the_stream_helpers(self, client):
        chat = understood(lambda _: client.chat.completions.stream(**ASKED))
        other = understood(lambda question: client.responses.stream(model="m", input=question))
        assert (chat.answer, chat.tokens) == (other.answer, other.tokens) == (ANSWER, 10)

    def test_a_failed_response_is_an_error_and_not_half_an_answer(self, client):
        with pytest.raises(RuntimeError, match="cut off"):
            understood(lambda q: client.responses.create(model="failing", input=q, stream=True))


@pytest.mark.parametrize("kind", ["Anthropic", "AsyncAnthropic"])
@pytest.mark.parametrize(
    ("method", "options"), [("create", {}), ("create", {"stream": True}), ("stream", {})]
)
def test_anthropic(url, kind, method, options):
    import anthropic

    client = getattr(anthropic, kind)(base_url=url.removesuffix("/v1"), api_key="none")
    ask = getattr(client.messages, method)
    response = understood(lambda _: ask(**ASKED, max_tokens=50, **options))
    assert response == Response(ANSWER, citations=["d7"], tokens=10)


class TestLangGraph:
    @pytest.fixture
    def agent(self, url):
        from langchain.agents import create_agent
        from langchain_core.documents import Document
        from langchain_core.tools import tool
        from langchain_openai import ChatOpenAI

        @tool(response_format="content_and_artifact")
        def search(input: str):
            """Search."""
            return TEXT, [Document(TEXT, metadata={"source": "d7"})]

        model = ChatOpenAI(base_url=url, api_key="none", model="m", stream_usage=True)
        return create_agent(model, [search])

    @pytest.mark.parametrize(
        ("method", "options"),
        [
            ("invoke", {}),
            ("ainvoke", {}),
            ("invoke", {"version": "v2"}),
            ("stream", {}),
            ("stream", {"subgraphs": True}),
            ("stream", {"stream_mode": "values"}),
            ("stream", {"stream_mode": "messages"}),
            ("astream", {"stream_mode": "messages"}),
            ("stream", {"stream_mode": ["messages", "updates"]}),
            ("stream", {"stream_mode": "messages", "version": "v2"}),
        ],
        ids=str,
    )
    def test_an_agent(self, agent, method, options):
        state = {"messages": [*EARLIER, *ASKED["messages"]]}
        response = understood(lambda _: getattr(agent, method)(state, **options))
        assert response == Response(ANSWER, FOUND, tokens=20)

    def test_an_agents_events(self, agent):
        response = understood(lambda _: agent.astream_events({"messages": ASKED["messages"]}))
        assert (response.answer, response.tokens) == (ANSWER, 20)

    def test_a_runnables_own_keywords_do_not_pass_for_a_history(self, agent):
        case = Case(id="c", question="?", history=EARLIER)
        assert System(agent.invoke, Needs()).withheld(case) == ["history"]

    def test_an_earlier_turn_is_never_the_answer(self):
        from langchain_core.messages import convert_to_messages

        state = {"messages": convert_to_messages([*EARLIER, *ASKED["messages"]])}
        assert as_response(state) == Response("")

    @pytest.mark.parametrize("mode", [None, "values", "updates"])
    @pytest.mark.parametrize("name", ["answer", "generation"])
    def test_a_graph_with_a_state_of_its_own(self, mode, name):
        from langchain_core.documents import Document
        from langgraph.graph import START, StateGraph

        fields = {"question": str, "rewritten": str, "hits": list, name: str, "tries": int}
        graph = StateGraph(TypedDict("State", fields))
        graph.add_sequence(
            [
                ("rewrite", lambda state: {"rewritten": "city"}),
                ("retrieve", lambda state: {"hits": [Document(TEXT, id="d7")]}),
                ("generate", lambda state: {name: ANSWER, "tries": 1}),
                ("check", lambda state: {"tries": 2}),
            ]
        )
        app = graph.add_edge(START, "rewrite").compile()

        def ask(question):
            state = {"question": question}
            return app.stream(state, stream_mode=mode) if mode else app.invoke(state)

        assert understood(ask) == Response(ANSWER, FOUND)


@pytest.mark.parametrize("how", ["awaited", "handler", "events"])
def test_a_llama_index_agent(url, how):
    from llama_index import core as llama
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.core.llms import MockLLM
    from llama_index.core.tools import QueryEngineTool
    from llama_index.llms.openai import OpenAI

    index = llama.VectorStoreIndex.from_documents(
        [llama.Document(id_="d7", text=TEXT)], embed_model=llama.MockEmbedding(embed_dim=8)
    )
    tool = QueryEngineTool.from_defaults(index.as_query_engine(llm=MockLLM()), name="search")
    agent = FunctionAgent(tools=[tool], llm=OpenAI("gpt-4o", api_base=url, api_key="none"))

    async def ask(question):
        handler = agent.run(question)
        if how == "events":
            return handler.stream_events()
        return await handler if how == "awaited" else handler

    response = without_scores(understood(ask))
    assert (response.answer, response.contexts) == (ANSWER, FOUND)
    assert response.tokens == (20 if how == "events" else 10)


def test_a_llama_index_agent_that_fails_gives_no_half_answer():
    from llama_index.core.agent.workflow import ReActAgent
    from llama_index.core.llms import CompletionResponse, MockLLM

    class Breaks(MockLLM):
        def stream_complete(self, prompt, formatted=False, **_):
            yield CompletionResponse(text="It", delta="It")
            raise ConnectionError("cut off")

    async def ask(question):
        return ReActAgent(llm=Breaks()).run(question).stream_events()

    with pytest.raises(ConnectionError, match="cut off"):
        understood(ask)


class TestHaystack:
    @pytest.fixture
    def generator(self, url):
        from haystack.components.generators.chat import OpenAIChatGenerator
        from haystack.utils import Secret

        return OpenAIChatGenerator(Secret.from_token("none"), "m", api_base_url=url)

    @pytest.fixture
    def retriever(self):
        from haystack import Document
        from haystack.components.retrievers import InMemoryBM25Retriever
        from haystack.document_stores.in_memory import InMemoryDocumentStore

        store = InMemoryDocumentStore()
        store.write_documents([Document(content=TEXT, meta={"file_path": "d7"})])
        return InMemoryBM25Retriever(store)

    @pytest.mark.parametrize("builds_answers", [False, True])
    def test_a_pipeline(self, generator, retriever, builds_answers):
        from haystack import Pipeline
        from haystack.components.builders import AnswerBuilder, ChatPromptBuilder
        from haystack.dataclasses import ChatMessage

        template = [ChatMessage.from_user("{{ documents }}")]
        pipeline, data = Pipeline(), {"retriever": {"query": "Paris"}}
        pipeline.add_component("retriever", retriever)
        pipeline.add_component("prompt", ChatPromptBuilder(template, required_variables="*"))
        pipeline.add_component("llm", generator)
        pipeline.connect("retriever", "prompt.documents")
        pipeline.connect("prompt", "llm")
        if builds_answers:
            pipeline.add_component("builder", AnswerBuilder())
            pipeline.connect("llm.replies", "builder.replies")
            pipeline.connect("retriever", "builder.documents")
            data["builder"] = {"query": "Paris"}
        shown = None if builds_answers else {"retriever"}
        response = understood(lambda _: pipeline.run(data, include_outputs_from=shown))
        assert without_scores(response) == Response(ANSWER, FOUND, tokens=10)

    def test_an_agent(self, generator):
        from haystack.components.agents import Agent
        from haystack.dataclasses import ChatMessage
        from haystack.tools import tool

        @tool
        def search(input: str):
            """Search."""
            return TEXT

        agent = Agent(chat_generator=generator, tools=[search])
        response = understood(lambda question: agent.run([ChatMessage.from_user(question)]))
        assert response == Response(ANSWER, [TEXT], tokens=20)

    def test_the_chunks_of_a_callback(self, generator):
        from haystack.dataclasses import ChatMessage

        chunks = []
        generator.run([ChatMessage.from_user("?")], streaming_callback=chunks.append)
        assert as_response(iter(chunks)) == Response(ANSWER, tokens=10)

    def test_a_retriever(self, retriever):
        assert without_scores(as_retrieved(retriever.run("Paris"))).contexts == FOUND


class TestDSPy:
    @pytest.fixture
    def dspy(self, url, tmp_path, monkeypatch):
        monkeypatch.setenv("DSPY_CACHEDIR", str(tmp_path))
        import dspy

        model = dspy.LM("openai/m", api_base=url, api_key="none", cache=False, model_type="chat")
        with dspy.context(lm=model, adapter=dspy.ChatAdapter(), track_usage=True):
            yield dspy

    def test_a_prediction(self, dspy):
        program = dspy.Predict("question -> answer")
        assert understood(lambda q: program(question=q)) == Response(ANSWER, tokens=10)

    def test_a_stream(self, dspy):
        listener = dspy.streaming.StreamListener("answer")
        program = dspy.streamify(dspy.Predict("question -> answer"), stream_listeners=[listener])
        assert understood(lambda question: program(question=question)).answer == ANSWER

    def test_other_fields(self, dspy):
        prediction = dspy.Prediction(reasoning="Lyon?", city=ANSWER, context=[TEXT])
        assert as_response(prediction) == Response(ANSWER, [TEXT])
        with pytest.raises(UnknownShape, match="Name one of them answer"):
            as_response(dspy.Prediction(city="Paris", country="France"))


class TestPydanticAI:
    @pytest.fixture
    def agent(self, url):
        from pydantic_ai import Agent
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        def search(input: str):
            return [{"text": TEXT, "doc_id": "d7"}]

        provider = OpenAIProvider(base_url=url, api_key="none")
        return Agent(OpenAIChatModel("m", provider=provider), tools=[search])

    @pytest.mark.parametrize(
        "method", ["run", "run_sync", "run_stream", "run_stream_sync", "run_stream_events"]
    )
    def test_a_run(self, agent, method):
        assert understood(getattr(agent, method)) == Response(ANSWER, FOUND, tokens=20)

    @pytest.mark.parametrize("delta", [False, True])
    def test_streamed_text(self, agent, delta):
        async def ask(question):
            async with agent.run_stream(question) as run:
                async for text in run.stream_text(delta=delta, debounce_by=None):
                    yield text
            yield run

        assert understood(ask) == Response(ANSWER, FOUND, tokens=20)

    def test_streamed_events(self, agent):
        async def ask(question):
            async with agent.run_stream_events(question) as events:
                async for event in events:
                    yield event

        assert understood(ask) == Response(ANSWER, FOUND, tokens=20)

    def test_a_structured_output_gives_its_answer_or_else_its_json(self):
        from pydantic_ai import Agent
        from pydantic_ai.models.test import TestModel

        class Cited(BaseModel):
            answer: str
            citations: list[str]

        class City(BaseModel):
            name: str

        def output(kind, **fields):
            agent = Agent(TestModel(custom_output_args=fields), output_type=kind)
            response = understood(agent.run_sync)
            return response.answer, response.citations, response.contexts

        assert output(Cited, answer=ANSWER, citations=["d7"]) == (ANSWER, ["d7"], [])
        assert output(City, name="Paris") == ('{"name": "Paris"}', [], [])

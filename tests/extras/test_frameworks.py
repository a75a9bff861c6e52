"""What the real LangChain and LlamaIndex return is understood, with the right ids."""

import numpy as np
import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import RunnableLambda, RunnableParallel, RunnablePassthrough
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index import core as llama
from llama_index.core.base.response.schema import PydanticResponse
from llama_index.core.llms import ChatMessage, CompletionResponse, CustomLLM, LLMMetadata
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.core.schema import NodeWithScore, TextNode
from pydantic import BaseModel

from pytest_rag import Context, Response
from pytest_rag.systems.responses import as_retrieved
from support.asking import as_response, attempt

QUESTION = "Which city?"
TEXT = "Paris is in France."
ANSWER = "It is Paris."


def understood(ask):
    """The answer, and each context's text and id. `ask` is called as a system would be."""
    response = attempt(lambda question: ask()).response
    return response.answer, [(context.text, context.doc_id) for context in response.contexts]


def ids(contexts):
    return [context.doc_id for context in as_retrieved(contexts).contexts]


def vector_store(document):
    return InMemoryVectorStore.from_documents([document], DeterministicFakeEmbedding(size=8))


class TestLangChain:
    @pytest.mark.parametrize(
        "fields",
        [
            {"id": "7"},
            {"metadata": {"source": "7", "page": 2}},
            {"metadata": {"id": 7}},
            {"id": "chunk-3", "metadata": {"source": "7"}},
            {"id": "chunk-3", "metadata": {"doc_id": "7", "source": "Wikipedia"}},
        ],
        ids=str,
    )
    def test_a_document_names_its_source(self, fields):
        (found,) = vector_store(Document(TEXT, **fields)).as_retriever().invoke(QUESTION)
        assert as_retrieved([found, found.model_dump()]).contexts == [Context(TEXT, "7")] * 2

    def test_a_pair_keeps_its_score(self):
        (pair,) = vector_store(Document(TEXT, id="d7")).similarity_search_with_score(TEXT)
        first, second = as_retrieved([pair, (pair[0], np.float32(0.5))]).contexts
        assert (first.text, first.doc_id, first.score) == (TEXT, "d7", pytest.approx(1))
        assert second == Context(TEXT, "d7", 0.5)

    def test_a_message_gives_its_text_and_tokens_but_not_its_reasoning(self):
        usage = {"input_tokens": 7, "output_tokens": 2, "total_tokens": 9}
        blocks = [{"type": "reasoning", "text": "Lyon?"}, {"type": "text", "text": ANSWER}]
        for message in (
            AIMessage(ANSWER, usage_metadata=usage),
            AIMessage(blocks, usage_metadata=usage),
            AIMessageChunk("It is ") + AIMessageChunk("Paris.", usage_metadata=usage),
        ):
            assert as_response(message) == Response(ANSWER, tokens=9)

    @pytest.mark.parametrize("method", ["invoke", "ainvoke", "stream", "astream"])
    @pytest.mark.parametrize("parser", [StrOutputParser(), RunnablePassthrough()], ids=type)
    @pytest.mark.parametrize(
        "keys",
        [("input", "context", "answer"), ("query", "source_documents", "result")],
        ids="-".join,
    )
    def test_a_chains_output(self, keys, parser, method):
        asked, found, answer = keys
        retriever = vector_store(Document(TEXT, id="d7")).as_retriever()
        generate = RunnableLambda(str) | FakeListChatModel(responses=[ANSWER]) | parser
        chain = RunnableParallel({asked: RunnablePassthrough(), found: retriever})
        ask = getattr(chain.assign(**{answer: generate}), method)
        assert understood(lambda: ask(QUESTION)) == (ANSWER, [(TEXT, "d7")])

    def test_a_message_in_a_chains_output_keeps_its_tokens(self):
        usage = {"input_tokens": 7, "output_tokens": 2, "total_tokens": 9}
        output = {"answer": AIMessage(ANSWER, usage_metadata=usage)}
        assert as_response(output) == Response(ANSWER, tokens=9)
        assert as_response({**output, "tokens": 20}).tokens == 20

    @pytest.mark.parametrize("method", ["stream", "astream"])
    def test_a_models_stream(self, method):
        stream = getattr(FakeListChatModel(responses=[ANSWER]), method)(QUESTION)
        assert as_response(stream) == Response(ANSWER)


class Scripted(CustomLLM):
    words: tuple[str, ...] = ANSWER.partition(" ")
    breaks: bool = False

    @property
    def metadata(self):
        return LLMMetadata()

    def complete(self, prompt, formatted=False, **_):
        return CompletionResponse(text="".join(self.words))

    def stream_complete(self, prompt, formatted=False, **_):
        for count, word in enumerate(self.words, 1):
            yield CompletionResponse(text="".join(self.words[:count]), delta=word)
        if self.breaks:
            raise ConnectionError("cut off")


def indexed(*documents, **options):
    embedding = llama.MockEmbedding(embed_dim=8)
    return llama.VectorStoreIndex.from_documents(documents, embed_model=embedding, **options)


def engine(kind, llm):
    index = indexed(llama.Document(id_="d7", text=TEXT))
    if kind in ("whole", "streaming"):
        return index.as_query_engine(llm=llm, streaming=kind == "streaming")
    return index.as_chat_engine(chat_mode=kind, llm=llm, streaming=kind == "condense_question")


STREAMS = [
    ("streaming", "query"),
    ("streaming", "aquery"),
    ("context", "stream_chat"),
    ("context", "astream_chat"),
    ("condense_plus_context", "stream_chat"),
    ("condense_plus_context", "astream_chat"),
]
WHOLE = [("whole", "query"), ("whole", "aquery"), ("context", "chat"), ("context", "achat")]


class TestLlamaIndex:
    @pytest.mark.parametrize(
        ("kind", "method"),
        [
            *WHOLE,
            *STREAMS,
            ("condense_question", "stream_chat"),
            ("condense_question", "astream_chat"),
        ],
    )
    def test_an_engines_response(self, kind, method):
        ask = getattr(engine(kind, Scripted()), method)
        assert understood(lambda: ask(QUESTION)) == (ANSWER, [(TEXT, "d7")])

    @pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
    @pytest.mark.parametrize(("kind", "method"), STREAMS)
    def test_a_stream_that_breaks_is_an_error_and_not_half_an_answer(self, kind, method):
        ask = getattr(engine(kind, Scripted(breaks=True)), method)
        with pytest.raises(ConnectionError, match="cut off"):
            understood(lambda: ask(QUESTION))

    def test_a_chat_stream_that_the_system_has_read_keeps_its_answer(self):
        reply = engine("context", Scripted()).stream_chat(QUESTION)
        assert "".join(reply.response_gen) == as_response(reply).answer == ANSWER

    def test_a_models_own_responses(self):
        llm = Scripted()
        assert as_response(llm.complete(QUESTION)) == Response(ANSWER)
        assert as_response(llm.chat([ChatMessage(QUESTION)])) == Response(ANSWER)

    def test_a_structured_response_is_its_json(self):
        class City(BaseModel):
            name: str

        assert as_response(PydanticResponse(City(name="Paris"))).answer == '{"name":"Paris"}'

    @pytest.mark.parametrize("empty", [llama.Response(None), PydanticResponse(None)], ids=type)
    def test_no_answer_is_empty_and_not_the_word_none(self, empty):
        assert as_response(empty) == Response("")

    def test_a_node_gives_its_text_without_metadata_and_its_score(self):
        node = TextNode(id_="d7", text=TEXT, metadata={"author": "Anon"})
        assert as_retrieved([NodeWithScore(node=node, score=0.5), node]).contexts == [
            Context(TEXT, "d7", 0.5),
            Context(TEXT, "d7"),
        ]

    @pytest.mark.parametrize(
        "fields",
        [
            {"id_": "d7"},
            {"id_": "d7", "metadata": {"source": "Wikipedia", "id": 12}},
            {"metadata": {"source": "d7"}},
            {"id_": "page-3", "metadata": {"doc_id": "d7"}},
        ],
        ids=str,
    )
    def test_every_chunk_names_its_document(self, fields):
        document = llama.Document(text=" ".join(f"Fact {n} is true." for n in range(40)), **fields)
        index = indexed(
            document, transformations=[TokenTextSplitter(chunk_size=80, chunk_overlap=0)]
        )
        assert ids([*index.as_retriever().retrieve(QUESTION), document]) == ["d7"] * 3

    @pytest.mark.parametrize("filename_as_id", [False, True])
    def test_a_file_is_named_by_its_path(self, tmp_path, filename_as_id):
        path = tmp_path / "paris.txt"
        path.write_text(TEXT, encoding="utf-8")
        documents = llama.SimpleDirectoryReader(tmp_path, filename_as_id=filename_as_id).load_data()
        assert ids(indexed(*documents).as_retriever().retrieve(QUESTION)) == [str(path)]

    def test_a_page_is_named_by_its_file(self):
        page = llama.Document(id_="a.pdf_part_3", text=TEXT, metadata={"file_path": "a.pdf"})
        assert ids(indexed(page).as_retriever().retrieve(QUESTION)) == ["a.pdf"]

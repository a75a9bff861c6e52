"""What a system returns."""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, field_validator

from pytest_rag.base.text import well_formed
from pytest_rag.model.base import Frozen, Text
from pytest_rag.model.corpus import Document
from pytest_rag.model.lists import listed

_CONTEXT_SHAPES = (
    "a context is a str, a Context(text, doc_id, score), a dict with those keys, "
    "or a document of the corpus, LangChain, LlamaIndex or Haystack"
)
_ID_KEYS = ("doc_id", "id", "source", "file_path", "file_name")
_OTHER_ID_KEYS = (
    *("doc_id", "id", "document_id", "source", "source_id"),
    *("file_path", "file_name", "file", "path", "url", "uri", "_id"),
)
_OTHER_TEXT_KEYS = ("text", "page_content", "content", "body", "chunk", "passage", "snippet")
# The ids that LlamaIndex makes up: a UUID, or a file's path and the number of a page.
_GENERATED_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|.*_part_\d+")


def _id_as_text(value: object) -> object:
    """Bytes are left for pydantic to decode, and a list for it to reject."""
    if value is None or isinstance(value, Collection):
        return value
    # An empty cell of a pandas table.
    return None if str(value) in ("nan", "<NA>") else str(value)


def _finite_or_none(score: Any) -> object:
    """No metric reads a retriever's score, so a NaN in it should not cost the case."""
    return None if hasattr(score, "__float__") and not math.isfinite(score) else score


class Context(Frozen):
    """One retrieved chunk, and the document that it comes from."""

    text: Text = ""
    doc_id: Annotated[Text | None, BeforeValidator(_id_as_text)] = None
    score: Annotated[float | None, BeforeValidator(_finite_or_none)] = None

    def __init__(
        self, /, text: str = "", doc_id: object = None, score: float | None = None, **others: Any
    ) -> None:
        """`others` are a record's other fields, which may hold its text or its id."""
        fields: dict[str, Any] = {"text": text, "doc_id": doc_id, "score": score}
        if others and text == "":
            fields["text"] = _found(_OTHER_TEXT_KEYS, others, str) or ""
        if others and doc_id is None:
            fields["doc_id"] = _found(_OTHER_ID_KEYS, others, object)
        super().__init__(**fields)


class Response(Frozen):
    model_config = ConfigDict(extra="forbid")

    answer: Text = ""
    contexts: list[Context] = Field(default_factory=list)
    """Best first."""
    citations: list[Text | tuple[Text, int]] = Field(default_factory=list)
    """Document ids, or pairs of a document id and a sentence index."""
    abstained: bool | None = None
    tokens: int | None = Field(default=None, ge=0)
    cost: float | None = Field(default=None, ge=0)
    metadata: dict[str, Any] = Field(default_factory=dict)

    def __init__(self, answer: str = "", contexts: Sequence[object] = (), **fields: Any) -> None:
        fields.update(answer=answer, contexts=contexts)
        super().__init__(**fields)

    @field_validator("contexts", mode="before")
    @classmethod
    def _read_contexts(cls, contexts: Any) -> list[Context]:
        return [] if contexts is None else list(map(_as_context, listed(contexts, ranked=True)))

    @field_validator("citations", mode="before")
    @classmethod
    def _read_citations(cls, citations: Any) -> list[Any]:
        return list(map(_as_citation, listed(citations)))


def json_metadata(response: Response) -> dict[str, Any]:
    """The metadata as a report can store it."""
    if not response.metadata:
        return {}
    try:
        text = json.dumps(response.metadata, default=repr, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        return {"unreadable": f"the metadata is not JSON data: {error}"}
    data: dict[str, Any] = json.loads(well_formed(text), parse_constant=lambda _: None)
    return data


def _as_citation(value: Any) -> object:
    if type(value) is int:
        return str(value)
    if isinstance(value, str | bytes | tuple | list):
        return value
    if isinstance(value, dict):
        return _id_as_text(_found(_OTHER_ID_KEYS, value, object)) or value
    return _as_context(value).doc_id or value


def _as_context(value: Any) -> Context:
    if isinstance(value, Context):
        return value
    if isinstance(value, str):
        return Context(value)
    if isinstance(value, Document):
        return Context(value.text, value.id)
    if isinstance(value, dict):
        fields = {str(key): field for key, field in value.items()}
        if "page_content" in fields:
            doc_id = _id_in(fields.get("metadata")) or fields.get("doc_id")
            fields.update(text=fields["page_content"], doc_id=doc_id)
        if "text" in fields or "doc_id" in fields:
            return Context(**fields)
    if isinstance(value, tuple) and len(value) == 2 and hasattr(value[0], "page_content"):
        document = _as_context(value[0])
        return Context(document.text, document.doc_id, value[1])
    if hasattr(value, "page_content"):
        doc_id = _id_in(value.metadata) or getattr(value, "id", None)
        return Context(value.page_content, doc_id, metadata=value.metadata)
    if hasattr(value, "get_content"):
        node = getattr(value, "node", value)
        return Context(node.get_content(), _document_of(node), getattr(value, "score", None))
    if hasattr(value, "meta") and hasattr(value, "embedding"):
        doc_id = _id_in(value.meta) or value.meta.get("source_id") or value.id
        return Context(value.content or "", doc_id, value.score)
    found = f"dict with the keys {list(value)}" if isinstance(value, dict) else type(value).__name__
    raise ValueError(f"{_CONTEXT_SHAPES}, not a {found}")


def _found(keys: Sequence[str], fields: Mapping[str, Any], kind: type) -> Any:
    """The value under the first of the keys, however it is spelled, or else in the metadata."""
    for holder in (fields, fields.get("metadata"), fields.get("meta")):
        if isinstance(holder, Mapping):
            by_key = {
                _bare(key): value
                for key, value in holder.items()
                if isinstance(value, kind) and not isinstance(value, list | tuple | dict | None)
            }
            for key in map(_bare, keys):
                if key in by_key:
                    return by_key[key]
    return None


def _bare(key: object) -> str:
    return re.sub(r"\B_\B", "", str(key)).lower()


def _document_of(node: Any) -> str | None:
    """An id that the user gave the document outranks a `source`, which may name a publisher."""
    metadata = getattr(node, "metadata", None) or {}
    given = getattr(node, "ref_doc_id", None) or getattr(node, "doc_id", None)
    if given and not _GENERATED_ID.fullmatch(str(given)):
        metadata = {"doc_id": given, **metadata}
    return _id_in(metadata) or given or getattr(node, "node_id", None)


def _id_in(metadata: dict[str, Any] | None) -> str | None:
    found = (metadata[key] for key in _ID_KEYS if metadata and metadata.get(key) is not None)
    return next(map(str, found), None)

"""A team's documents: a folder of files, or a table."""

import html
import os
import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line, plural, well_formed
from pytest_rag.benchmarks.golden.names import first_named, keys, role_in
from pytest_rag.model.base import digest
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.reading.cells import as_text, is_blank
from pytest_rag.reading.documents import html_text, pdf_text
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.opening import read_text
from pytest_rag.reading.tables import read_table

_HTML = (".html", ".htm", ".xhtml")
_MARKDOWN = (".md", ".markdown", ".mdx")
_DOCUMENTS = (".txt", ".text", ".rst", ".pdf", *_MARKDOWN, *_HTML)
_CLUTTER = re.compile(r"\..*|~\$.*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini")
_HTML_TITLE = re.compile(r"<title[^>]{0,200}>([^<]{1,500})</title>", re.IGNORECASE)
_HEADING = re.compile(r"\s*(?:---\n.*?\n---\n\s*)?# +([^\n]+)", re.DOTALL)
_COLUMNS = {
    "id": keys("id doc_id document_id docid chunk_id source url file_name file path"),
    "text": keys("text content contents page_content body passage context chunk document"),
    "title": keys("title name heading"),
}


def read_corpus(path: Path, notices: list[str] | None = None) -> Corpus:
    findings = Findings(path.name, [] if notices is None else notices)
    if path.is_dir():
        return Corpus(_folder(path, findings))
    if path.suffix.lower() in _DOCUMENTS and path.is_file():
        return Corpus([_document(path, path.name, findings)])
    if path.suffix.lower() == ".zip":
        raise findings.error("a corpus can't be a zip file. Unpack it, and name the folder.")
    documents = _table(path, findings)
    findings.raise_problems()
    if not documents:
        raise findings.error("the corpus has no documents. Give it a column named text.")
    return Corpus(documents)


def _folder(folder: Path, findings: Findings) -> list[Document]:
    files = {_id_of(path, folder): path for path in _files(folder)}
    known = sorted(name for name in files if files[name].suffix.lower() in _DOCUMENTS)
    kinds = "text, Markdown, HTML or PDF"
    if not known:
        raise UsageError(f"The corpus {folder} holds no {kinds} file. Name another --rag-corpus.")
    if others := sorted(files.keys() - known):
        findings.notice(
            f"the corpus takes {kinds}, and leaves out {plural(len(others), 'file')} "
            f"({some(others)})."
        )
    return [_document(files[name], name, findings) for name in known]


def _files(folder: Path) -> Iterator[Path]:
    def reject(error: OSError) -> None:
        raise UsageError(f"Can't read {error.filename} in the corpus: {error.strerror}.")

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=reject, followlinks=True):
        seen.add(Path(parent).resolve())
        folders[:] = sorted(
            name
            for name in folders
            if not _CLUTTER.fullmatch(name) and Path(parent, name).resolve() not in seen
        )
        paths = (Path(parent, name) for name in names if not _CLUTTER.fullmatch(name))
        yield from filter(Path.is_file, paths)


def _id_of(path: Path, folder: Path) -> str:
    return unicodedata.normalize("NFC", well_formed(path.relative_to(folder).as_posix()))


def _document(path: Path, doc_id: str, findings: Findings) -> Document:
    suffix = path.suffix.lower()
    title = Path(doc_id).stem
    if suffix == ".pdf":
        return Document(doc_id, title, partial(pdf_text, path), path)
    text = read_text(path, Findings(doc_id, findings.notices))
    if suffix in _HTML:
        if found := _HTML_TITLE.search(text):
            title = " ".join(html.unescape(found[1]).split())
        return Document(doc_id, title, partial(html_text, text), path)
    if suffix in _MARKDOWN and (found := _HEADING.match(text[:4000])):
        title = found[1].strip()
    return Document(doc_id, title, text, path)


def _table(path: Path, findings: Findings) -> list[Document]:
    documents: dict[str, Document] = {}
    empty = []
    for place, fields in read_table(path, partial(role_in, _COLUMNS), findings):
        names = first_named(_COLUMNS, fields)
        if "text" not in names and not documents:
            raise findings.error(
                f"no column holds the documents' text. The columns are {some(list(fields), 12)}. "
                "Name one of them text."
            )
        try:
            document = _row_document(fields, names)
        except ValueError as error:
            findings.problems.append(f"{place} has a cell that {error}")
            continue
        if not (document.text or document.title):
            empty.append(place)
        elif documents.setdefault(document.id, document).text != document.text:
            findings.problems.append(
                f"{place} repeats the id {one_line(document.id, 80)!r} with another text; "
                "give each document an id of its own"
            )
    if empty:
        findings.notice(f"the corpus leaves out rows with no text ({some(empty)}).")
    return list(documents.values())


def _row_document(fields: dict[str, Any], names: dict[str, str]) -> Document:
    doc_id, text, title = (as_text(fields.get(names.get(role, ""))) for role in _COLUMNS)
    metadata = {
        name: value
        for name, value in fields.items()
        if name not in names.values() and not is_blank(value)
    }
    if isinstance(metadata.get("metadata"), dict):
        metadata |= metadata.pop("metadata")
    return Document(doc_id or title or digest(text)[:12], title, text, metadata=metadata)

"""The text of a PDF or of a web page."""

import io
import re
from html.parser import HTMLParser
from pathlib import Path

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line, well_formed
from pytest_rag.reading.opening import whole_bytes

_UNSEEN = frozenset({"script", "style", "template", "noscript", "svg", "title"})
_BLOCK = re.compile(
    "address|article|aside|blockquote|br|caption|d[dlt]|details|div|figcaption|figure|footer|form"
    "|h[1-6r]|header|li|main|nav|[ou]l|p|pre|section|summary|table|tr"
)


def pdf_text(path: Path) -> str:
    """The pages' text, with a blank line between pages. A scan has none."""
    from pypdf import PdfReader

    content = io.BytesIO(whole_bytes(path))
    try:
        pages = [page.extract_text().strip() for page in PdfReader(content).pages]
    except Exception as error:  # A damaged PDF can raise anything.
        raise UsageError(
            f"Can't read the PDF {path}: {one_line(str(error), 120)}. "
            "Replace it with an undamaged copy that needs no password."
        ) from error
    return well_formed("\n\n".join(filter(None, pages)))


def html_text(markup: str) -> str:
    """What a reader would see, with a line for each paragraph, list item or table row."""
    page = _Page()
    page.feed(markup)
    page.close()
    lines = (" ".join(line.split()) for line in "".join(page.pieces).split("\n"))
    return "\n".join(filter(None, lines))


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._unseen: str | None = None
        self._preformatted = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _UNSEEN:
            self._unseen = self._unseen or tag
        self._preformatted |= tag == "pre"
        self._part(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen:
            self._unseen = None
        self._preformatted &= tag != "pre"
        self._part(tag)

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.pieces.append(data if self._preformatted else data.replace("\n", " "))

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        # The inherited method fails an assertion on text such as "<![x]>".
        return self.parse_bogus_comment(i)

    def _part(self, tag: str) -> None:
        if tag in ("td", "th"):
            self.pieces.append(" ")
        elif _BLOCK.fullmatch(tag):
            self.pieces.append("\n")

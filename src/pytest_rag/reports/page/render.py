"""Fills the template."""

import base64
import hashlib
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from pytest_rag.base.text import plural, well_formed
from pytest_rag.model.report import Report
from pytest_rag.reports import phrases, priority
from pytest_rag.reports.page import case_data, charts, headline, tables
from pytest_rag.reports.page.filters import short_label

if TYPE_CHECKING:
    import jinja2

PAGE_FILE = "report.html"

_SCRIPTS = ("elements.js", "diff.js", "review.js", "case.js", "table.js", "address.js")


def render_page(report: Report) -> Iterator[str]:
    from importlib import resources

    assets = resources.files(__package__) / "assets"
    style = (assets / "report.css").read_text("utf-8")
    script = "\n".join((assets / name).read_text("utf-8") for name in _SCRIPTS)
    entries = case_data.listed_cases(report)
    return _template().generate(
        report=report,
        entries=entries,
        data_blocks=case_data.data_blocks(report, entries),
        style=style,
        script=script,
        policy=(
            f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
            "img-src data:; base-uri 'none'; form-action 'none'"
        ),
    )


@cache
def _template() -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Most runs write one page, so optimizing costs more than it saves.
    )
    environment.globals.update(phrases=phrases, priority=priority, link=_link)
    environment.globals.update(charts=charts, headline=headline, tables=tables)
    environment.filters.update(
        number=phrases.number, count="{:,}".format, plural=plural, short_label=short_label
    )
    return environment.get_template("report.html")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _link(**parameters: str) -> str:
    """An address within the page, which address.js reads: a case, or filters."""
    return "#" + urlencode({name: well_formed(text) for name, text in parameters.items() if text})

"""report.json: indented, but with a line for each case, so that it streams and greps."""

import json
from collections.abc import Iterator

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError

from pytest_rag.base.text import well_formed
from pytest_rag.model.report import Report


def render_json(report: Report) -> Iterator[str]:
    yield _up_to_list(report, "suites")
    for suite_number, suite in enumerate(report.suites):
        yield ",\n" if suite_number else "\n"
        yield "    " + _up_to_list(suite, "cases").replace("\n", "\n    ")
        for case_number, case in enumerate(suite.cases):
            yield f"{',' if case_number else ''}\n        {_dump(case)}"
        yield "\n      ]\n    }"
    yield "\n  ]\n}\n"


def _up_to_list(model: BaseModel, name: str) -> str:
    """The model's other fields, then the opening of the named list."""
    others = _dump(model, indent=2, exclude={name}).removesuffix("\n}")
    return f'{others},\n  "{name}": ['


def _dump(model: BaseModel, indent: int | None = None, exclude: set[str] | None = None) -> str:
    try:
        return model.model_dump_json(indent=indent, exclude=exclude)
    except PydanticSerializationError:
        # A lone surrogate, as from a file name in another encoding, must not cost the report.
        loose = json.dumps(model.model_dump(exclude=exclude))
        strict = json.loads(loose, parse_constant=lambda _: None)
        return well_formed(json.dumps(strict, indent=indent, ensure_ascii=False))

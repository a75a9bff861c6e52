"""Finds the one verdict in what a model wrote. When in doubt, it finds none."""

import json
import math
import re
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pytest_rag.base.text import well_formed

M = TypeVar("M", bound=BaseModel)

_THOUGHT = r"(?:think|thinking|thought|reasoning)"
_LANDMARK = re.compile(rf"""\{{\s*["'}}]|</?{_THOUGHT}>""", re.I)
_END_OF_THOUGHT = re.compile(rf"</{_THOUGHT}>", re.I)


def extract(text: str, shape: type[M], check: Callable[[M], None] | None) -> tuple[M, str]:
    """The verdict, and the JSON that it was read from. Raises ValueError with the cause."""
    verdicts: list[tuple[M, str]] = []
    cause = "it holds no JSON object"
    for data in _objects(text):
        source = well_formed(json.dumps(data, ensure_ascii=False))
        try:
            verdict = shape.model_validate_json(source)
        except ValidationError as error:
            cause = _misfit(error)
            continue
        if verdicts and verdict != verdicts[0][0]:
            # One may be a draft, or a quotation from the answer that is being graded.
            raise ValueError("it holds several verdicts that differ")
        if _takes_truth_for_number(data, verdict):
            raise ValueError("it has true or false where a number belongs")
        verdicts.append((verdict, source))
    if not verdicts:
        raise ValueError(cause)
    if check is not None:
        check(verdicts[0][0])
    return verdicts[0]


def _objects(text: str) -> list[Any]:
    """The outermost JSON objects that come after any reasoning."""
    found: list[Any] = []
    position = 0
    while landmark := _LANDMARK.search(text, position):
        cause = "it ends inside its reasoning"
        if landmark[0].startswith("{"):
            try:
                data, position = _DECODER.raw_decode(text, landmark.start())
            except (ValueError, RecursionError) as error:
                # An object nested in a broken one must not be mistaken for the verdict.
                cause = f"its JSON is broken ({error})"
            else:
                found.append(data)
                continue
        end = _END_OF_THOUGHT.search(text, landmark.start())
        if end is None:
            raise ValueError(cause)
        found.clear()
        position = end.end()
    return found


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs) and any(data[key] != value for key, value in pairs):
        raise ValueError("a key has two values")
    return data


# Not strict, since models put line breaks in strings.
_DECODER = json.JSONDecoder(
    strict=False, parse_float=_finite, parse_constant=_finite, object_pairs_hook=_unambiguous
)


def _takes_truth_for_number(written: object, read: object) -> bool:
    """pydantic reads `true` as 1, which is the worst mark on a scale of 1 to 5."""
    if isinstance(written, dict) and isinstance(read, (BaseModel, dict)):
        fields = dict(read)
        return any(_takes_truth_for_number(written[key], fields.get(key)) for key in written)
    if isinstance(written, list) and isinstance(read, (list, tuple)):
        return any(map(_takes_truth_for_number, written, read))
    return isinstance(written, bool) and type(read) in (int, float)


def _misfit(error: ValidationError) -> str:
    problems = (
        f"{'.'.join(map(str, problem['loc'])) or 'the object'}: {problem['msg']}"
        for problem in error.errors()[:3]
    )
    return f"it has the wrong shape ({'; '.join(problems)})"

"""Reads a chat completion and finds the one verdict in it. When in doubt, it finds none.

The wording of each problem is sent to the judge in the retry, so it is part of a prompt.
"""

import json
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from pytest_rag.base.text import parse_json, well_formed

M = TypeVar("M", bound=BaseModel)

LONGEST_REPLY = 1_000_000

_MORE_ROOM = (
    "raise the token cap or lower the reasoning effort, as with "
    "--rag-judge-option max_completion_tokens=8000 or reasoning_effort=low"
)
_THOUGHT = r"(?:think|thinking|thought|reasoning)"
_LANDMARK = re.compile(rf"""\{{\s*["'}}]|</?{_THOUGHT}>""", re.I)
_END_OF_THOUGHT = re.compile(rf"</{_THOUGHT}>", re.I)


class Completion(NamedTuple):
    text: str
    """What the model wrote, or else the whole body."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    problem: str | None = None
    """Why no verdict may be read from the text."""
    final: bool = False
    """Asking again would bring the same problem."""


def read_completion(body: str) -> Completion:
    if len(body) > LONGEST_REPLY:
        problem = f"it is longer than {LONGEST_REPLY:,} characters"
        return Completion(body, problem=problem, final=True)
    data = parse_json(body)
    tokens = _tokens(data)
    choice = dig(data, "choices", 0)
    message, finish = dig(choice, "message"), dig(choice, "finish_reason")
    content = _text(dig(message, "content"))
    text = content or body
    if finish == "content_filter":
        return Completion(text, *tokens, "it was filtered by the provider", final=True)
    if not isinstance(message, dict):
        return Completion(body, *tokens, "it is not a chat completion; check --rag-judge-url")
    if finish in ("length", "max_tokens"):
        when = "" if content else " before the model had done reasoning"
        return Completion(text, *tokens, f"it was truncated{when}; {_MORE_ROOM}")
    if refusal := _text(message.get("refusal")):
        return Completion(refusal, *tokens, "the model refused")
    if content is None:
        problem = (
            "its content is null: it was filtered, or this model writes nothing under a schema "
            "(try --rag-judge-option response_format=none)"
        )
        return Completion(body, *tokens, problem, final=True)
    return Completion(text, *tokens, None if content.strip() else "it is empty")


def dig(data: Any, *steps: str | int) -> Any:
    """None where the data has no such place."""
    try:
        for step in steps:
            data = data[step]
    except (LookupError, TypeError):
        return None
    return data


def _text(content: object) -> str | None:
    if isinstance(content, list):
        parts = (dig(part, "text") for part in content if dig(part, "type") == "text")
        content = "".join(part for part in parts if isinstance(part, str))
    return well_formed(content) if isinstance(content, str) else None


def _tokens(data: Any) -> tuple[int | None, int | None]:
    read, written, total = (
        _count(data, f"{name}_tokens") for name in ("prompt", "completion", "total")
    )
    # Gemini bills thinking as output, and counts it only in the total.
    if read is not None and total is not None and total > read + (written or 0):
        return read, total - read
    return read, written


def _count(data: Any, name: str) -> int | None:
    count = dig(data, "usage", name)
    return count if type(count) is int and 0 <= count < 2**53 else None


def extract_verdict(text: str, shape: type[M], check: Callable[[M], None] | None) -> tuple[M, str]:
    """The verdict, and the JSON that it was read from. Raises ValueError with the cause."""
    verdicts: list[tuple[M, str]] = []
    cause = "it holds no JSON object"
    for data in _objects(text):
        source = well_formed(json.dumps(data, ensure_ascii=False))
        try:
            verdict = shape.model_validate_json(source)
        except ValidationError as error:
            cause = _describe_wrong_shape(error)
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


def _describe_wrong_shape(error: ValidationError) -> str:
    problems = (
        f"{'.'.join(map(str, problem['loc'])) or 'the object'}: {problem['msg']}"
        for problem in error.errors()[:3]
    )
    return f"it has the wrong shape ({'; '.join(problems)})"

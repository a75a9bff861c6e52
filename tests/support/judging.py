"""Judged metrics bound to a scripted server."""

import re
import uuid

from pytest_rag.base import calls
from pytest_rag.judge.client import Judge, JudgeOptions
from pytest_rag.metrics import registry
from pytest_rag.metrics.definition import Attempt, Setup
from pytest_rag.metrics.metric import bind_one
from pytest_rag.model.case import Case
from pytest_rag.model.response import Response
from pytest_rag.store.database import Store

_BLOCK = re.compile(r"^<(\w+)-(\w+)>\n(.*?)\n</\1-\2>", re.DOTALL | re.MULTILINE)


class Bench:
    def __init__(self, url, folder):
        self.url = url
        self.store = Store(folder)

    def metric(self, spelling, **options):
        options = JudgeOptions(**{"model": "judge", "url": self.url, **options})
        judge = Judge(options, self.store, uuid.uuid4().hex)
        return bind_one(spelling, Setup(registry.known(), judge=judge))

    def score(self, spelling, **fields):
        metric = self.metric(spelling)
        metric.prepare()
        return calls.run(metric.score(attempt(**fields)))


def attempt(answer="Paris", contexts=("Paris is the capital.",), abstained=None, repeat=0, **gold):
    case = Case(**{"id": "a", "question": "Which city?", "expected": ["Paris"], **gold})
    return Attempt(case, Response(answer, contexts, abstained=abstained), repeat=repeat)


def blocks(request):
    """What the last message fenced, by the name of its block."""
    return {name: text for name, _, text in _BLOCK.findall(request.body["messages"][-1]["content"])}


def fitting(request, good=True):
    """The best or the worst reply that the request's schema allows."""

    def value(schema):
        if "anyOf" in schema:
            return value(schema["anyOf"][0])
        if "enum" in schema:
            return schema["enum"][0 if good else 1]
        match schema["type"]:
            case "object":
                return {name: value(part) for name, part in schema["properties"].items()}
            case "array":
                return [value(schema["items"])]
            case "integer" | "number":
                return schema.get("maximum", 10) if good else schema.get("minimum", 0)
            case "boolean":
                return good
        return "because"

    return value(request.schema)

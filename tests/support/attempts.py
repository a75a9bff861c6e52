"""Scores one response to a case that has any of a Case's fields."""

from pytest_rag import Case, Response
from pytest_rag.base import calls
from pytest_rag.metrics import registry
from pytest_rag.metrics.definition import Attempt, Setup
from pytest_rag.metrics.metric import bind_one


def bound(spelling):
    metric = bind_one(spelling, Setup(registry.known()))
    metric.prepare()
    return metric


def scored(spelling, answer="", *, contexts=(), abstained=None, question="", **case):
    response = Response(answer, contexts, abstained=abstained)
    return calls.run(
        bound(spelling).score(Attempt(Case(id="1", question=question, **case), response))
    )

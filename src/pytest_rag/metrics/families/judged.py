"""Judged metrics of the retrieved contexts. The judge gives verdicts, and the code counts them."""

from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from pytest_rag.base.text import clip, plural
from pytest_rag.judge.prompting import fence, numbered, read_prompt, system_message
from pytest_rag.metrics.definition import Attempt, Scorer, Setup, defines
from pytest_rag.metrics.judging.grader import (
    Grader,
    Reply,
    context_blocks,
    empty_answer,
    empty_contexts,
    lacks_answerable,
    no_claims,
)
from pytest_rag.model.case import Case
from pytest_rag.model.score import Score

_LONGEST_REASON = 2000
_TEXTS = ["context_texts"]


class Claim(Reply):
    claim: str
    reasoning: str
    supported: bool


class Claims(Reply):
    claims: list[Claim]


class Relevance(Reply):
    reasoning: str
    relevant: bool


class Fact(Reply):
    fact: str
    reasoning: str
    covered: bool


_Facts = Annotated[list[Fact], Field(min_length=1)]


@defines("faithfulness", "judged")
def faithfulness(setup: Setup, *, model: str | None = None) -> Scorer:
    """The share of the answer's claims that the retrieved contexts support."""
    grader = Grader(setup, model)
    task = system_message(read_prompt("faithfulness"))

    async def measure(attempt: Attempt) -> Score:
        if settled := empty_answer(attempt) or empty_contexts(attempt):
            return settled
        material = {
            **context_blocks(attempt),
            "question": str(attempt.case.query),
            "answer": attempt.response.answer,
        }
        reply, usage = await grader.ask([task, fence(material)], Claims, attempt)
        if not reply.claims:
            return no_claims(attempt.case, usage)
        findings = [(each.supported, f"{each.claim} ({each.reasoning})") for each in reply.claims]
        return Score(_share(findings), _summarize(findings, "claim", "supported"), usage=usage)

    return grader.scorer(measure, task, reads=_TEXTS, depends_on=["response"])


@defines("context_relevancy", "judged", cutoff="optional", aliases=["contextual_relevancy"])
def context_relevancy(setup: Setup, *, model: str | None = None) -> Scorer:
    """The share of the retrieved contexts that help to answer the question."""
    grader = Grader(setup, model)
    task = system_message(read_prompt("context_relevancy"))

    async def measure(attempt: Attempt) -> Score:
        if settled := empty_contexts(attempt, setup.cutoff):
            return settled
        contexts = context_blocks(attempt, setup.cutoff)
        material = {"question": str(attempt.case.query), **contexts}
        shape = _one_for_each(tuple(contexts), Relevance)
        reply, usage = await grader.ask([task, fence(material)], shape, attempt)
        findings = [(each.relevant, f"{name} ({each.reasoning})") for name, each in reply]
        blanks = len(attempt.response.contexts[: setup.cutoff]) - len(contexts)
        findings += [(False, "a blank context")] * blanks
        return Score(_share(findings), _summarize(findings, "context", "relevant"), usage=usage)

    return grader.scorer(
        measure,
        task,
        lacks=lacks_answerable,
        needs_answer=False,
        reads=_TEXTS,
        depends_on=["response"],
    )


@defines("context_coverage", "judged", cutoff="optional")
def context_coverage(setup: Setup, *, model: str | None = None) -> Scorer:
    """The share of the gold evidence's facts, else the gold answer's, that was retrieved."""
    grader = Grader(setup, model)
    task = system_message(read_prompt("context_coverage"))

    async def measure(attempt: Attempt) -> Score:
        if settled := empty_contexts(attempt, setup.cutoff):
            return settled
        case = attempt.case
        evidence = numbered("reference", case.evidence)
        references = evidence or numbered("reference", case.expected)
        contexts = context_blocks(attempt, setup.cutoff)
        material = {"question": str(case.query), **references, **contexts}
        shape = _one_for_each(tuple(references), _Facts)
        reply, usage = await grader.ask([task, fence(material)], shape, attempt)
        groups = [
            [(each.covered, f"{each.fact} ({each.reasoning})") for each in facts]
            for _, facts in reply
        ]
        if not evidence:  # Gold answers are alternatives, while every gold passage is needed.
            groups = [max(groups, key=_share)]
        reason = _summarize([finding for group in groups for finding in group], "fact", "covered")
        return Score(fmean(map(_share, groups)), reason, usage=usage)

    return grader.scorer(
        measure,
        task,
        lacks=_lacks_reference,
        needs_answer=False,
        reads=_TEXTS,
        depends_on=["expected", "evidence", "response"],
    )


@cache
def _one_for_each(names: tuple[str, ...], verdict: Any) -> type[BaseModel]:
    """A key for each block, so that no verdict can be missing, extra or out of order."""
    fields: dict[str, Any] = dict.fromkeys(names, (verdict, ...))
    return create_model("Verdicts", __config__=ConfigDict(extra="forbid"), **fields)


def _lacks_reference(case: Case) -> str | None:
    if any(text.strip() for text in (*case.evidence, *case.expected)):
        return lacks_answerable(case)
    return "the case has no gold evidence and no gold answer"


def _share(findings: Sequence[tuple[bool, str]]) -> float:
    return fmean(held for held, _ in findings)


def _summarize(findings: Sequence[tuple[bool, str]], noun: str, quality: str) -> str:
    """The count, then the findings that failed, or all of them if none failed."""
    failed = [detail for held, detail in findings if not held]
    count = f"{len(findings) - len(failed)} of {plural(len(findings), noun)} {quality}"
    lead = f"{count}. Not {quality}" if failed else count
    details = "; ".join(failed or [detail for _, detail in findings])
    return clip(f"{lead}: {details}", _LONGEST_REASON)

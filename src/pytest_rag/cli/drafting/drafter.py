"""Asks the judge's model for rows, and keeps those that pass the checks."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from pytest_rag.base.calls import run
from pytest_rag.base.errors import Halt
from pytest_rag.base.text import flattened
from pytest_rag.cli.drafting import checks
from pytest_rag.cli.drafting.checks import Fault
from pytest_rag.cli.drafting.passages import Passage, Spread, passages_of
from pytest_rag.cli.judge_options import in_order
from pytest_rag.judge.client import Judge
from pytest_rag.judge.errors import JudgeFailure
from pytest_rag.judge.prompting import Material, fence, numbered, read_prompt
from pytest_rag.judge.reply import M
from pytest_rag.metrics.match.yes_or_no import gold_polarity
from pytest_rag.model.corpus import Corpus, Document
from pytest_rag.model.score import JudgeUsage
from pytest_rag.systems.bm25 import BM25

UNANSWERABLE = "possibly unanswerable"

_UNCONFIRMED = "code can't confirm the answer"
_CALLS_FOR_A_ROW = 1.5
_PASSAGES_FOR_A_QUESTION = 4


# A model writes the fields in this order, and so has the quote before it.
class NewRow(BaseModel):
    quote: str
    question: str
    answer: str


class FoundAnswer(BaseModel):
    quote: str
    answer: str


class Row(NamedTuple):
    question: str
    answer: str = ""
    quote: str = ""
    document: str = ""
    review: str = ""
    """Why a person must look at it."""
    suggestion: str = ""
    """The model's answer, where it is no gold."""


class Drafter:
    def __init__(self, judge: Judge, concurrency: int) -> None:
        self.dropped: Counter[Fault] = Counter()
        self.usages: list[JudgeUsage] = []
        self.failure = ""
        """Why a call gave no reply."""
        self.halt: Halt | None = None
        self._judge = judge
        self._concurrency = concurrency
        self._asked: set[Hashable] = set()

    def new_rows(self, corpus: Corpus, count: int) -> Iterator[Row]:
        """A dropped row is made up for, until that would cost too many calls."""
        spread = Spread(corpus)
        calls_left = math.ceil(_CALLS_FOR_A_ROW * count)
        while not self.halt and (passages := spread.take(min(count, calls_left))):
            calls_left -= len(passages)
            materials = [{"title": each.title, "passage": each.text} for each in passages]
            replies = self._replies("draft_row", NewRow, materials)
            for passage, reply in zip(passages, replies, strict=True):
                if reply and (quote := passage.find(reply.quote)):
                    spread.give_back(passage, quote)
                if reply and (row := self._kept(self._new_row(reply, passage))):
                    count -= 1
                    yield row

    def answered_rows(self, corpus: Corpus, questions: Sequence[str]) -> Iterator[Row]:
        found = _search(corpus, questions)
        materials = [
            {**numbered("passage", list(map(_titled, passages))), "question": question}
            for question, passages in found.items()
            if passages
        ]
        replies = self._replies("draft_answer", FoundAnswer, materials)
        for question, passages in found.items():
            reply = next(replies) if passages else FoundAnswer(quote="", answer="")
            if reply and (row := self._kept(_answered_row(question, reply, passages))):
                yield row

    def _new_row(self, reply: NewRow, passage: Passage) -> Row | Fault:
        question = flattened(reply.question)
        row = _quoted_row(question, reply, [passage]) if question else Fault.NO_FACT
        if isinstance(row, Fault):
            return row
        fault = checks.fault_of_question(question)
        if fault := fault or checks.fault_of_answer(question, row.answer, row.quote):
            return fault
        # Other words may ask for the same fact, as where two documents share a sentence.
        keys = {checks.question_key(question), (row.quote, frozenset(checks.words_in(row.answer)))}
        if keys & self._asked:
            return Fault.REPEATS
        self._asked |= keys
        return row

    def _kept(self, outcome: Row | Fault) -> Row | None:
        if isinstance(outcome, Row):
            return outcome
        self.dropped[outcome] += 1
        return None

    def _replies(
        self, prompt: str, shape: type[M], materials: Sequence[Material]
    ) -> Iterator[M | None]:
        instructions = {"role": "system", "content": read_prompt(prompt)}

        def ask(material: Material) -> tuple[M, JudgeUsage] | JudgeFailure | Halt:
            try:
                return run(self._judge.ask([instructions, fence(material)], shape))
            except (JudgeFailure, Halt) as error:
                return error

        for outcome in in_order(ask, materials, self._concurrency):
            if isinstance(outcome, Halt):
                self.halt = outcome
            elif isinstance(outcome, JudgeFailure):
                self.usages.append(outcome.usage)
                self.dropped[Fault.NO_REPLY] += 1
                self.failure = str(outcome)
            else:
                self.usages.append(outcome[1])
            yield None if isinstance(outcome, Exception) else outcome[0]


def _answered_row(question: str, reply: FoundAnswer, passages: Sequence[Passage]) -> Row | Fault:
    row = _quoted_row(question, reply, passages)
    if isinstance(row, Fault):
        return row if row is Fault.SECRET else Row(question, review=UNANSWERABLE)
    fault = checks.fault_of_answer(question, row.answer, row.quote)
    # Code can't tell whether a quote means yes or no.
    if fault is Fault.UNSUPPORTED and gold_polarity(row.answer) is None:
        return Row(question, review=UNANSWERABLE)
    suggestion = f"{row.answer} ({row.document})"
    # A weak model would rather quote something beside the point than nothing.
    if checks.words_in(question).isdisjoint(checks.words_in(row.quote)):
        return Row(question, review=UNANSWERABLE, suggestion=suggestion)
    return row._replace(answer="", review=_UNCONFIRMED, suggestion=suggestion) if fault else row


def _quoted_row(
    question: str, reply: NewRow | FoundAnswer, passages: Sequence[Passage]
) -> Row | Fault:
    if not (answer := flattened(reply.answer)):
        return Fault.NO_FACT
    for passage in passages:
        if quote := passage.find(reply.quote):
            is_secret = checks.has_a_secret(f"{quote} {answer}")
            return Fault.SECRET if is_secret else Row(question, answer, quote, passage.document.id)
    return Fault.SECRET if checks.has_a_secret(reply.quote) else Fault.NOT_QUOTED


def _search(corpus: Corpus, questions: Sequence[str]) -> dict[str, list[Passage]]:
    passages = [passage for document in corpus for passage in passages_of(document)]
    by_id = {str(place): passage for place, passage in enumerate(passages)}
    index = BM25()
    index.index(Corpus([Document(id, p.title, p.text) for id, p in by_id.items()]))
    return {
        question: [by_id[str(c.doc_id)] for c in index.retrieve(question, _PASSAGES_FOR_A_QUESTION)]
        for question in questions
    }


def _titled(passage: Passage) -> str:
    return f"({passage.title})\n{passage.text}" if passage.title else passage.text

"""One row of a benchmark."""

import json
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pydantic import Field, JsonValue

from pytest_rag.base.credentials import is_secret_field
from pytest_rag.base.redaction import Redactor
from pytest_rag.model.base import Frozen, Text, digest

Part = Literal["question", "answerable", "expected", "evidence", "relevant"]
"""Of a row. `expected` stands for all the gold of the answer."""


Turn = dict[str, str]
"""One message of a conversation: its `role` and its `content`."""


class Query(NamedTuple):
    """All that a case puts to the system. Ids, pairing, recorded answers and judges go by it."""

    question: str
    history: Sequence[Turn] = ()
    inputs: Mapping[str, JsonValue] = {}

    @property
    def is_bare(self) -> bool:
        return not (self.history or self.inputs)

    @property
    def key(self) -> str:
        """The same for queries that differ only in their spacing. Generated ids depend on it."""
        question = " ".join(self.question.split())
        if self.is_bare:
            return question
        turns = [[turn["role"], " ".join(turn["content"].split())] for turn in self.history]
        return json.dumps([question, turns, self.inputs], sort_keys=True)

    @property
    def secrets(self) -> list[str]:
        return [
            v for name, v in self.inputs.items() if isinstance(v, str) and is_secret_field(name)
        ]

    def __str__(self) -> str:
        """As a judge reads it."""
        if self.is_bare:
            return self.question
        lines = [f"Earlier, from the {turn['role']}: {turn['content']}" for turn in self.history]
        lines += [
            f"Asked with {name} = {json.dumps(value, ensure_ascii=False, sort_keys=True)}"
            for name, value in sorted(Redactor().data(dict(self.inputs)).items())
        ]
        return "\n".join([*lines, f"The question: {self.question}"])


def generated_id(query: Query, occurrence: int = 1) -> str:
    """For a row without an id. It survives sorting the file and adding rows to it."""
    return digest(query.key)[:12] + (f"-{occurrence}" if occurrence > 1 else "")


class Case(Frozen):
    """A question with its gold. The system is shown `query` and `shown_id`, nothing else."""

    id: Text
    question: Text
    history: list[dict[str, Text]] = Field(default_factory=list)
    """The conversation before the question, oldest turn first."""
    inputs: dict[str, JsonValue] = Field(default_factory=dict)
    """The filled cells of the columns that the system gets as keyword arguments."""
    expected: list[Text] = Field(default_factory=list)
    """Gold answers; any one of them is right."""
    evidence: list[Text] = Field(default_factory=list)
    """Gold passages."""
    relevant: dict[Text, float] = Field(default_factory=dict)
    """Gold document ids and their grades. A grade above zero is relevant."""
    answerable: bool = True
    must_pass: bool = False
    must_contain: list[Text] = Field(default_factory=list)
    must_not_contain: list[Text] = Field(default_factory=list)
    labels: dict[Text, Text] = Field(default_factory=dict)
    """What the results can be sliced by."""
    gold: dict[str, JsonValue] = Field(default_factory=dict)
    """Gold that only some scorers read, such as supporting facts or code tests."""
    corpus: str | None = None
    """The name of the case's corpus within its benchmark."""
    alias: str | None = None
    """What the system is shown in place of an id that gives the gold away."""

    @property
    def query(self) -> Query:
        return Query(self.question, self.history, self.inputs)

    @property
    def has_phrases(self) -> bool:
        return bool(self.must_contain or self.must_not_contain)

    @property
    def shown_id(self) -> str:
        return self.alias or self.id

    @property
    def grounds(self) -> list[str]:
        """The gold passages, then any steps of reasoning: evidence that no document holds."""
        steps = self.gold.get("reasoning")
        return [*self.evidence, *map(str, steps)] if isinstance(steps, list) else self.evidence

    def row_hash(self) -> str:
        """Changes when the query or its gold does. Labels and phrases don't count."""
        asked = self.question if self.query.is_bare else self.query
        return digest(
            [asked, self.expected, self.evidence, self.relevant, self.answerable, self.gold]
        )

    def hashes(self) -> dict[str, str]:
        """One for each part that the row has, so that a baseline can tell what was edited."""
        parts: dict[Part, object] = {
            "question": [self.query.key],
            "answerable": not self.answerable,
            "expected": (self.expected or self.gold) and [self.expected, self.gold],
            "evidence": self.grounds,
            "relevant": self.relevant,
        }
        return {part: digest(content)[:8] for part, content in parts.items() if content}

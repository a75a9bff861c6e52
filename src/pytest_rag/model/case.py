"""One row of a benchmark."""

from typing import NamedTuple

from pydantic import Field, JsonValue

from pytest_rag.model.base import Frozen, Text, digest


class Query(NamedTuple):
    """All that a case puts to the system. Ids, pairing, recorded answers and judges go by it."""

    question: str

    @property
    def key(self) -> str:
        """The same for queries that differ only in their spacing. Generated ids depend on it."""
        return " ".join(self.question.split())

    def __str__(self) -> str:
        """As a judge reads it."""
        return self.question


class Case(Frozen):
    """A question with its gold. The system is shown `query` and `shown_id`, nothing else."""

    id: Text
    question: Text
    expected: list[Text] = Field(default_factory=list)
    """Gold answers; any one of them is right."""
    evidence: list[Text] = Field(default_factory=list)
    """Gold passages."""
    relevant: dict[Text, float] = Field(default_factory=dict)
    """Gold document ids and their grades. A grade above zero is relevant."""
    answerable: bool = True
    must_pass: bool = False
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
        return Query(self.question)

    @property
    def shown_id(self) -> str:
        return self.alias or self.id

    @property
    def grounds(self) -> list[str]:
        """The gold passages, then any steps of reasoning: evidence that no document holds."""
        steps = self.gold.get("reasoning")
        return [*self.evidence, *map(str, steps)] if isinstance(steps, list) else self.evidence

    def row_hash(self) -> str:
        """Changes when the query or its gold does. Labels don't count."""
        return digest(
            [*self.query, self.expected, self.evidence, self.relevant, self.answerable, self.gold]
        )

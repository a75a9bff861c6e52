"""What a baseline keeps of a suite."""

from __future__ import annotations

from collections.abc import Set

from pydantic import Field

from pytest_rag.model.base import Frozen, digest
from pytest_rag.model.dataset import BenchmarkInfo
from pytest_rag.model.replay import INDEX, JUDGE, Calls, recording_ids
from pytest_rag.model.report import MetricSummary, Suite
from pytest_rag.model.result import CaseResult, OtherAnswer
from pytest_rag.model.score import MetricInfo, Score

_MOST_REPEATS = 100_000
_LONGEST_GOLD_KEY = 60


def is_comparable(info: MetricInfo) -> bool:
    """Costs vary from run to run, and a whole-suite metric has no cases to pair."""
    return info.family != "cost" and not info.whole_suite


def gold_key(gold: str) -> str:
    """A gold document's id as it is, and a passage as its hash, to keep the file small."""
    return gold if len(gold) <= _LONGEST_GOLD_KEY else digest(gold)


def index_recordings(suite: Suite) -> list[str]:
    """They travel on whichever case came first to an index."""
    return recording_ids(case.calls.get(INDEX) for case in suite.cases)


class BaselineCase(Frozen):
    id: str
    row_hash: str
    hashes: dict[str, str] = Field(default_factory=dict)
    """Empty in a row of format 1."""
    repeats: int = Field(default=1, ge=1, le=_MOST_REPEATS)
    scores: dict[str, float | None]
    """The means over the repeats."""
    varied: dict[str, list[float | None]] = Field(default_factory=dict)
    """Each repeat's score, for the metrics on which they differ."""
    answer: str | None = None
    abstained: bool | None = None
    other_answers: list[OtherAnswer] = Field(default_factory=list)
    retrieved: list[str] = Field(default_factory=list)
    gold_ranks: dict[str, int | None] = Field(default_factory=dict)
    corpus: str | None = None
    prompts: list[str] = Field(default_factory=list)
    """Each repeat's hash of what it asked the replayed hosts."""
    recordings: list[str] = Field(default_factory=list)
    """The ids of the replies that it used."""

    @classmethod
    def of(cls, case: CaseResult, metrics: list[str]) -> BaselineCase:
        scores = {n: s for n in metrics if (s := case.scores.get(n)) and not s.failed}
        return cls(
            id=case.id,
            row_hash=case.row_hash,
            hashes=case.hashes,
            repeats=case.repeats,
            scores={name: score.value for name, score in scores.items()},
            varied={n: s.repeats for n, s in scores.items() if s.repeats and len({*s.repeats}) > 1},
            answer=case.answer,
            abstained=case.abstained,
            other_answers=case.other_answers,
            retrieved=[each.doc_id for each in case.contexts if each.doc_id is not None],
            gold_ranks={gold_key(gold): rank for gold, rank in sorted(case.gold_ranks.items())},
            corpus=case.corpus,
            prompts=case.prompts if any(case.prompts) else [],
            recordings=recording_ids([*case.calls_by_repeat, case.calls.get(JUDGE)]),
        )

    @property
    def may_be_averaged(self) -> bool:
        """Format 1 kept the mean of the repeats, and not their number."""
        return not self.hashes and self.repeats == 1

    def each_repeat(self, metric: str) -> list[float | None]:
        return self.varied.get(metric) or [self.scores.get(metric)] * self.repeats

    def answers(self) -> list[tuple[str | None, bool | None]]:
        """Each repeat's answer, and whether the system said that it abstained."""
        others = {n: (o.answer, o.abstained) for o in self.other_answers for n in o.repeats}
        return [others.get(n, (self.answer, self.abstained)) for n in range(self.repeats)]

    def as_result(self, replayed: Set[str]) -> CaseResult:
        is_replayed = not replayed.isdisjoint(self.recordings)
        calls = (Calls(prompts=each, is_replayed=is_replayed) for each in self.prompts)
        return CaseResult(
            **self.model_dump(exclude={"scores", "retrieved"}),
            question="",
            status="passed",
            calls={str(repeat): each for repeat, each in enumerate(calls)},
            scores={
                name: Score(value, repeats=self.each_repeat(name) if self.repeats > 1 else None)
                for name, value in self.scores.items()
            },
        )


class BaselineSuite(Frozen):
    benchmark: BenchmarkInfo
    headline: str | None = None
    metrics: dict[str, MetricInfo]
    cases: list[BaselineCase]
    recordings: list[str] = Field(default_factory=list)
    """The ids of the replies that the system's `index` used."""
    former_id: str | None = None
    """What the file that this was read from calls the suite, if that is not today's id."""
    siblings: list[str] = Field(default_factory=list)
    """The ids of the other suites in that file."""

    @classmethod
    def of(cls, suite: Suite) -> BaselineSuite:
        """The cases that ran, by id, with the metrics that can be compared."""
        ran = sorted((c for c in suite.cases if c.status != "not_run"), key=lambda c: c.id)
        names = [
            name
            for name, info in sorted(suite.metrics.items())
            if is_comparable(info) and any(name in case.scores for case in ran)
        ]
        source = suite.benchmark
        return cls(
            benchmark=BenchmarkInfo(name=source.name, version=source.version, split=source.split),
            headline=suite.headline,
            metrics={name: MetricInfo(**suite.metrics[name].model_dump()) for name in names},
            cases=[BaselineCase.of(case, names) for case in ran],
            recordings=index_recordings(suite),
        )

    @property
    def recording_ids(self) -> set[str]:
        return {*self.recordings, *(each for row in self.cases for each in row.recordings)}

    def as_suite(self, suite_id: str, replayed: Set[str]) -> Suite:
        """As much of the run as was kept, to compare with a baseline that has these recordings."""
        return Suite(
            id=suite_id,
            benchmark=self.benchmark,
            headline=self.headline,
            metrics={name: MetricSummary(**m.model_dump()) for name, m in self.metrics.items()},
            cases=[case.as_result(replayed) for case in self.cases],
        )

"""A metric with its options settled, ready to score."""

import inspect
import math
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from pydantic import ValidationError

from pytest_rag.base.calls import call
from pytest_rag.base.errors import Halt, describe_exception
from pytest_rag.base.text import clip
from pytest_rag.metrics.definition import Attempt, MetricFailure, Scorer
from pytest_rag.model.score import MetricInfo, Score

# A sum of fractions may land this far outside the range that it has on paper.
_ROUNDING = 1e-9
_LONGEST_CAUSE = 4000


@dataclass(frozen=True)
class Metric:
    name: str
    """The canonical spelling."""
    info: MetricInfo
    scorer: Scorer
    depth: int | None = None

    def prepare(self) -> None:
        if self.scorer.prepare is not None:
            self.scorer.prepare()

    async def score(self, attempt: Attempt) -> Score:
        """A failure costs this score alone. Only Halt is raised."""
        if reason := self.scorer.lacks(attempt.case):
            return Score(None, reason)
        assert self.scorer.measure is not None
        return await self._checked(self.scorer.measure, attempt)

    async def score_suite(self, answers: list[str], expected: list[list[str]]) -> Score:
        assert self.scorer.measure_suite is not None
        return await self._checked(self.scorer.measure_suite, answers, expected)

    async def _checked(self, measure: Any, *given: object) -> Score:
        try:
            if inspect.iscoroutinefunction(measure):
                score: Score = await measure(*given)
            else:
                score = cast(Score, await call(partial(measure, *given)))
        except Halt:
            raise
        except MetricFailure as failure:
            return Score(None, str(failure), failed=True, usage=failure.usage)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it becomes the score's reason
            return Score(None, _cause(error), failed=True)
        if score.value is None:
            return score
        low = -math.inf if self.info.minimum is None else self.info.minimum
        high = math.inf if self.info.maximum is None else self.info.maximum
        if low <= score.value <= high:
            return score
        if low - _ROUNDING <= score.value <= high + _ROUNDING:
            return score.model_copy(update={"value": min(max(score.value, low), high)})
        reason = f"it gave {score.value:g}, outside its range of {low:g} to {high:g}"
        return Score(None, reason, failed=True, usage=score.usage)


def _cause(error: BaseException) -> str:
    if isinstance(error, ValidationError) and error.title == "Score":
        return f"it gave {clip(repr(error.errors()[0]['input']), 80)}, which is not a score"
    return describe_exception(error, _LONGEST_CAUSE)

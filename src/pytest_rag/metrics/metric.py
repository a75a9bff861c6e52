"""From a spelling such as recall@1,5 to metrics that are ready to score."""

import math
from dataclasses import dataclass, replace
from functools import partial
from types import CoroutineType
from typing import Any

from pydantic import ValidationError

from pytest_rag.base.calls import call
from pytest_rag.base.errors import Halt, UsageError, describe_exception, suggest, validation_problem
from pytest_rag.base.text import clip
from pytest_rag.metrics.definition import Attempt, Definition, MetricFailure, Scorer, Setup
from pytest_rag.model.score import INPUTS, Family, Input, MetricInfo, Score
from pytest_rag.model.spec import Spec, checked_options, parse_spec

# A sum of fractions may land this far outside the range that it has on paper.
_ROUNDING = 1e-9
_USUAL_INPUTS: dict[Family, tuple[Input, ...]] = {
    "answer": ("expected",),
    "model": ("expected",),
    "retrieval": ("evidence", "relevant", "response"),
}


@dataclass(frozen=True, kw_only=True)
class Metric(Scorer):
    """A scorer under the name that it has in a run."""

    name: str
    """The canonical spelling."""
    info: MetricInfo

    async def score(self, attempt: Attempt) -> Score:
        """A failure costs this score alone. Only Halt is raised."""
        if reason := self.lacks(attempt.case):
            return Score(None, reason)
        assert self.measure is not None
        return await self._checked(self.measure, attempt)

    async def score_suite(self, answers: list[str], expected: list[list[str]]) -> Score:
        assert self.measure_suite is not None
        return await self._checked(self.measure_suite, answers, expected)

    async def _checked(self, measure: Any, *given: object) -> Score:
        try:
            found: Any = call(partial(measure, *given)) if self.may_block else measure(*given)
            score: Score = await found if type(found) is CoroutineType else found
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
        return f"it gave {clip(repr(validation_problem(error).given), 80)}, which is not a score"
    return describe_exception(error)


def bind(text: str, setup: Setup) -> list[Metric]:
    """A metric for each cut-off that the spelling names."""
    spec = parse_spec(text)
    definition = _definition(spec, setup)
    cutoffs: tuple[int | None, ...] = spec.cutoffs or (None,)
    return [
        _build(definition, spec, replace(setup, cutoff=cutoff, subset=spec.subset))
        for cutoff in cutoffs
    ]


def bind_one(text: str, setup: Setup) -> Metric:
    first, *others = bind(text, setup)
    if others:
        raise UsageError(f"{text} names several metrics. Name one here, such as {first.name}.")
    return first


def _definition(spec: Spec, setup: Setup) -> Definition:
    definition = setup.definitions.get(spec.name) or _by_alias(spec.name, setup)
    name = definition.name
    if definition.cutoff == "required" and not spec.cutoffs:
        raise UsageError(f"The metric {name} needs a cut-off: write {name}@5.")
    if definition.cutoff == "never" and spec.cutoffs:
        raise UsageError(f"The metric {name} takes no cut-off: write {name}.")
    if definition.takes_subset != bool(spec.subset):
        form = f"{name}:NAME" if definition.takes_subset else name
        raise UsageError(f"Can't read the metric {spec}: write {form}.")
    return definition


def _by_alias(name: str, setup: Setup) -> Definition:
    for definition in setup.definitions.values():
        if name.casefold() in map(str.casefold, (definition.name, *definition.aliases)):
            return definition
    raise UsageError(
        f"There is no metric {name!r}.{suggest(name, setup.definitions)} "
        "`pytest-rag list metrics` shows them all."
    )


def _build(definition: Definition, spec: Spec, setup: Setup) -> Metric:
    implied = setup.benchmark_options.get(definition.name, {})
    options = checked_options(definition.build, {**implied, **spec.options}, definition.name)
    scorer = definition.build(setup, **options)
    cutoffs = (setup.cutoff,) if setup.cutoff else ()
    canonical = Spec(
        definition.name, spec.subset, cutoffs, {key: options[key] for key in spec.options}
    )
    # Defaults are left out, so that a new option doesn't outdate every stored baseline.
    defaults = getattr(definition.build, "__kwdefaults__", None) or {}
    chosen = {key: value for key, value in options.items() if defaults.get(key, ...) != value}
    shape = replace(canonical, options={**chosen, **scorer.shaped_by})
    usual = _USUAL_INPUTS.get(definition.family, INPUTS)
    inputs = usual if scorer.depends_on is None else scorer.depends_on
    info = MetricInfo(
        signature=f"{shape}|v{definition.version}",
        family=definition.family,
        minimum=scorer.bounds[0],
        maximum=scorer.bounds[1],
        higher_is_better=scorer.higher_is_better,
        judged=scorer.judge_calls > 0,
        whole_suite=scorer.measure is None,
        depends_on=tuple(each for each in INPUTS if each in inputs),
    )
    fields: dict[str, Any] = vars(scorer) | {"depth": scorer.depth or setup.cutoff}
    return Metric(name=str(canonical), info=info, **fields)

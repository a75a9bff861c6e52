"""From a spelling such as recall@1,5 to metrics that are ready to score."""

from dataclasses import replace

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.metrics.bound import Metric
from pytest_rag.metrics.definition import Definition, Setup
from pytest_rag.model.score import MetricInfo
from pytest_rag.model.spec import Spec, checked_options, parse_spec


def bind(text: str, setup: Setup) -> list[Metric]:
    """A metric for each cut-off that the spelling names."""
    spec = parse_spec(text)
    definition = _definition(spec, setup)
    cutoffs: tuple[int | None, ...] = spec.cutoffs or (None,)
    return [
        _built(definition, spec, replace(setup, cutoff=cutoff, subset=spec.subset))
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


def _built(definition: Definition, spec: Spec, setup: Setup) -> Metric:
    implied = setup.benchmark_options.get(definition.name, {})
    options = checked_options(definition.build, {**implied, **spec.options}, definition.name)
    scorer = definition.build(setup, **options)
    cutoffs = (setup.cutoff,) if setup.cutoff else ()
    spelt = Spec(definition.name, spec.subset, cutoffs, {key: options[key] for key in spec.options})
    # Defaults are left out, so that a new option doesn't outdate every stored baseline.
    defaults = getattr(definition.build, "__kwdefaults__", None) or {}
    chosen = {key: value for key, value in options.items() if defaults.get(key, ...) != value}
    shape = replace(spelt, options={**chosen, **scorer.shaped_by})
    info = MetricInfo(
        signature=f"{shape}|v{definition.version}",
        family=definition.family,
        minimum=scorer.bounds[0],
        maximum=scorer.bounds[1],
        higher_is_better=scorer.higher_is_better,
        judged=scorer.judge_calls > 0,
        whole_suite=scorer.measure is None,
    )
    return Metric(str(spelt), info, scorer, scorer.depth or setup.cutoff)

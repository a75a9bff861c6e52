"""A bridge to the modules of Hugging Face's evaluate."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_rag.base.errors import UsageError
from pytest_rag.metrics.custom import Range, as_score, checked_range
from pytest_rag.metrics.definition import (
    Attempt,
    MetricFailure,
    Scorer,
    Setup,
    defines,
    lacks_answer,
)
from pytest_rag.metrics.extras import borrowed, loading, require
from pytest_rag.model.base import digest
from pytest_rag.model.score import Score

# A module declares neither its range nor its direction.
_OUT_OF_100 = ("chrf", "sacrebleu", "sari", "squad", "squad_v2")
_ERROR_RATES = ("cer", "character", "mae", "mape", "mse", "perplexity", "smape", "ter", "wer")


@defines("evaluate", "model", takes_subset=True)
def evaluate(
    setup: Setup,
    *,
    key: str | None = None,
    load: dict[str, Any] | None = None,
    compute: dict[str, Any] | None = None,
    suite: bool = False,
    range: tuple[float | None, float | None] | None = None,
    higher_is_better: bool | None = None,
    **more: Any,
) -> Scorer:
    """Any module of Hugging Face's evaluate, by its name or its folder."""
    assert setup.subset is not None
    name = Path(setup.subset).stem
    usual = (0, None) if name in _ERROR_RATES else (0, 100) if name in _OUT_OF_100 else (0, 1)
    bounds: Range = checked_range(range or usual, f"evaluate:{setup.subset}")
    higher = name not in _ERROR_RATES if higher_is_better is None else higher_is_better
    module = _Module(setup.subset, json.dumps(load or {}), {**more, **(compute or {})}, key)

    def measure(attempt: Attempt) -> Score:
        answer, golds = attempt.response.answer, attempt.case.expected
        if not answer.strip() and higher and bounds[0] is not None:
            return Score(bounds[0], "the answer is empty")
        choices = [golds] if module.takes_several_golds() else [[gold] for gold in golds]
        scores = [module.score([answer], [choice]) for choice in choices]
        return (max if higher else min)(scores, key=lambda score: score.value or 0.0)

    return Scorer(
        measure=None if suite else measure,
        may_block=True,
        measure_suite=module.score if suite else None,
        lacks=lacks_answer,
        prepare=module.check,
        shaped_by=_script_hash(Path(setup.subset)),
        bounds=bounds,
        higher_is_better=higher,
    )


@dataclass(frozen=True)
class _Module:
    path: str
    load_arguments: str
    """As JSON, by which the loaded module is found again."""
    compute_arguments: Mapping[str, Any]
    key: str | None

    def check(self) -> None:
        """A wrong argument or key would otherwise show only after the system has been paid."""
        with borrowed(_load, self.path, self.load_arguments) as module:
            is_text = _kind(_features(module).get("predictions")) in (str, dict)
        trial = ["one short trial text", "and another one"] if is_text else ["0", "1"]
        try:
            self.score(trial, [[each] for each in trial])
        except Exception as error:
            raise UsageError(f"evaluate:{self.path} failed on a trial input: {error}") from error

    def takes_several_golds(self) -> bool:
        with borrowed(_load, self.path, self.load_arguments) as module:
            return _kind(_features(module).get("references")) in (list, dict)

    def score(self, answers: list[str], expected: list[list[str]]) -> Score:
        with borrowed(_load, self.path, self.load_arguments) as module:
            inputs = _inputs(_features(module), answers, expected)
            results = module.compute(**inputs, **self.compute_arguments)
        if not isinstance(results, Mapping):
            return as_score(results)
        key = self._key_in(results)
        value = results[key]
        if isinstance(value, list) and value:
            value = sum(value) / len(value)
        return as_score((value, key))

    def _key_in(self, results: Mapping[str, Any]) -> str:
        usual = [Path(self.path).stem, "score", "f1", *(results if len(results) == 1 else ())]
        for key in [self.key] if self.key else usual:
            if key in results:
                return key
        raise MetricFailure(f"it gives {', '.join(results)}. Choose one with key=NAME.")


def _load(path: str, arguments: str) -> Any:
    require("evaluate", "evaluate", f"evaluate:{path}")
    fix = "A name is downloaded from the Hugging Face Hub; offline, write evaluate:FOLDER."
    with loading(f"evaluate:{path}", fix):
        import evaluate

        evaluate.config.HF_UPDATE_DOWNLOAD_COUNTS = False
        # On disk, all of a run's processes would share one Arrow file.
        return evaluate.load(path, **{"keep_in_memory": True, **json.loads(arguments)})


def _script_hash(path: Path) -> dict[str, str]:
    script = path / f"{path.name}.py" if path.is_dir() else path
    if not script.is_file():
        return {}
    return {"script": digest(script.read_text(encoding="utf-8", errors="replace"))}


def _features(module: Any) -> Mapping[str, Any]:
    """Of the forms of input that a module takes, the one with lists of references if any."""
    forms = module.features if isinstance(module.features, list) else [module.features]
    best: Mapping[str, Any] = max(forms, key=lambda form: _kind(form.get("references")) is list)
    return best


def _kind(feature: Any) -> type:
    if isinstance(feature, Mapping):
        return dict
    if isinstance(feature, list) or hasattr(feature, "feature"):
        return list
    dtype = getattr(feature, "dtype", "string")
    return int if "int" in dtype else float if "float" in dtype else str


def _inputs(
    features: Mapping[str, Any], answers: list[str], expected: list[list[str]]
) -> dict[str, list[Any]]:
    if "references" not in features:
        return {next(iter(features)): answers}
    prediction, reference = _kind(features["predictions"]), _kind(features["references"])
    if prediction is dict:
        return _as_squad(features, answers, expected)
    return {
        "predictions": [prediction(answer) for answer in answers],
        "references": [golds if reference is list else reference(golds[0]) for golds in expected],
    }


def _as_squad(
    features: Mapping[str, Any], answers: list[str], expected: list[list[str]]
) -> dict[str, list[Any]]:
    sure = {"no_answer_probability": 0.0} if len(features["predictions"]) > 2 else {}
    return {
        "predictions": [
            {"id": str(row), "prediction_text": answer, **sure}
            for row, answer in enumerate(answers)
        ],
        "references": [
            {"id": str(row), "answers": {"text": golds, "answer_start": [0] * len(golds)}}
            for row, golds in enumerate(expected)
        ],
    }

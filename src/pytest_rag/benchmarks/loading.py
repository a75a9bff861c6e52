"""From what --rag-benchmark says to the cases and corpora of a run."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.base.garbage import rare_gc
from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.assembly import assemble, with_corpus
from pytest_rag.benchmarks.definition import Benchmark, DataRequest
from pytest_rag.benchmarks.download.locating import is_zip, locate
from pytest_rag.benchmarks.golden.loading import build_golden_set, load_golden_set, read_files
from pytest_rag.benchmarks.published.beir import benchmark_at
from pytest_rag.benchmarks.registry import HUB
from pytest_rag.model.base import digest
from pytest_rag.model.dataset import Dataset
from pytest_rag.model.spec import Spec, checked_options, parse_spec
from pytest_rag.reading.findings import Findings

_SUFFIX = re.compile(r"\.[A-Za-z]\w*$")


@rare_gc()
def load(request: DataRequest, benchmarks: Mapping[str, Benchmark]) -> Dataset:
    if _is_on_hub(request):
        dataset = _load_from_hub(request)
    elif benchmark := _find_benchmark(request, benchmarks):
        dataset = _load_named(benchmark, _spec(request), request)
    else:
        dataset = _load_path(request, benchmarks)
    rows = sorted((case.id, case.row_hash()) for case in dataset.cases)
    return replace(dataset, info=dataset.info.model_copy(update={"fingerprint": digest(rows)}))


def fetch(request: DataRequest, benchmarks: Mapping[str, Benchmark]) -> list[Path]:
    """Download what `load` would need, and say where it is. Several processes may call at once."""
    if request.data is not None:
        return []
    if _is_on_hub(request):
        from pytest_rag.benchmarks.download.hub import hub_source

        return list(hub_source(request.benchmark, request).places)
    if benchmark := _find_benchmark(request, benchmarks):
        spec = _spec(request)
        _check_options(benchmark, spec, request)
        return list(locate(benchmark, spec.subset, request).places)
    return []


def benchmark_key(request: DataRequest, benchmarks: Mapping[str, Benchmark]) -> str:
    """The name, or the real path: one text can mean two files, and two texts one file."""
    if _is_on_hub(request) or _find_benchmark(request, benchmarks):
        return request.benchmark
    path = _path(request)
    return str(path.resolve() if _exists(path) else path)


def _is_on_hub(request: DataRequest) -> bool:
    return request.benchmark.strip().casefold().startswith(f"{HUB}:")


def _find_benchmark(request: DataRequest, benchmarks: Mapping[str, Benchmark]) -> Benchmark | None:
    """A name wins over a file or folder of that name, which ./NAME reaches."""
    text = request.benchmark.strip()
    # "squad (1).csv" only begins like a name with options.
    name = (text if _SUFFIX.search(text) else _head(text)).casefold()
    return next((each for key, each in benchmarks.items() if key.casefold() == name), None)


def _head(text: str) -> str:
    return re.split(r"[:(@]", text)[0].strip()


def _spec(request: DataRequest) -> Spec:
    spec = parse_spec(request.benchmark)
    if spec.cutoffs:
        raise UsageError(f"{spec.name} takes no cut-off. For a sample, use --rag-limit=N.")
    return spec


def _check_options(benchmark: Benchmark, spec: Spec, request: DataRequest) -> dict[str, object]:
    """The benchmark's options. Mistakes show here, before anything is downloaded."""
    if request.columns:
        raise UsageError(
            f"--rag-columns does not apply to {benchmark.name}, whose layout is fixed. "
            "Leave it out, or name a golden set with --rag-benchmark=PATH."
        )
    if request.inputs:
        raise UsageError(
            f"--rag-inputs does not apply to {benchmark.name}, which has no columns of yours. "
            "Leave it out, or name a golden set with --rag-benchmark=PATH."
        )
    return checked_options(benchmark.read, spec.options, benchmark.name)


def _load_named(benchmark: Benchmark, spec: Spec, request: DataRequest) -> Dataset:
    options = _check_options(benchmark, spec, request)
    dataset = assemble(benchmark, locate(benchmark, spec.subset, request), options, request)
    return dataset if request.corpus is None else _with_users_corpus(dataset, request.corpus)


def _load_from_hub(request: DataRequest) -> Dataset:
    from pytest_rag.benchmarks.download.hub import hub_source

    edition, files, _ = hub_source(request.benchmark, request)
    findings = Findings(f"hf:{parse_spec(request.benchmark).subset}")
    dataset, _ = build_golden_set(
        lambda found: read_files(files, request.columns, found.notices), request, findings
    )
    findings.raise_problems()
    facts = {"version": edition.version, "split": edition.split, "licence": edition.licence}
    return replace(dataset, info=dataset.info.model_copy(update=facts))


def _with_users_corpus(dataset: Dataset, path: Path) -> Dataset:
    from pytest_rag.benchmarks.golden.corpus import read_corpus

    if dataset.corpora:
        raise UsageError(
            f"--rag-corpus does not apply to {dataset.info.name}, which brings its own corpus. "
            "Leave it out. A local copy of the benchmark goes in --rag-data."
        )
    notices = list(dataset.notices)
    corpus = read_corpus(path, notices)
    return with_corpus(replace(dataset, notices=notices), corpus)


def _load_path(request: DataRequest, benchmarks: Mapping[str, Benchmark]) -> Dataset:
    path = _path(request)
    if not _exists(path):
        raise _unknown(request.benchmark, path, benchmarks)
    if request.data is not None:
        raise UsageError(
            f"--rag-data names a copy of a named benchmark, but {request.benchmark} is a path. "
            "Leave it out. Documents to index go in --rag-corpus."
        )
    if path.is_dir() or is_zip(path):
        benchmark = benchmark_at(path)
        return _load_named(benchmark, Spec(benchmark.name), request)
    return load_golden_set(request, path)


def _path(request: DataRequest) -> Path:
    return request.base / Path(request.benchmark).expanduser()


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except (OSError, ValueError) as error:
        raise UsageError(
            f"Can't look for {one_line(str(path))}: {one_line(str(error))}."
        ) from error


def _unknown(text: str, path: Path, benchmarks: Mapping[str, Benchmark]) -> UsageError:
    if Path(text).anchor or re.search(r"[/\\]", _head(text)) or _SUFFIX.search(text):
        beside = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
        return UsageError(
            f"There is no file {path}.{suggest(path.name, beside)} Check --rag-benchmark."
        )
    subsets = {
        subset: f"{name}:{subset}" for name, each in benchmarks.items() for subset in each.subsets
    }
    head = _head(text)
    offer = f" Did you mean {subsets[head]!r}?" if head in subsets else suggest(head, benchmarks)
    return UsageError(
        f"There is no benchmark {one_line(head, 80)!r}, and no file of that name.{offer} "
        "`pytest-rag list benchmarks` shows them all."
    )

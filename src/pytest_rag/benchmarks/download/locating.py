"""Finds the edition that a request means, and its files: in a local copy, or downloaded.

Every run imports this, so the code that downloads and unzips is imported only where it is used.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.benchmarks.definition import Benchmark, DataRequest, Edition, Source, full_name
from pytest_rag.model.base import digest

_SEARCH_DEPTH = 4
_SAME_SPLIT = {"dev": "validation", "val": "validation", "valid": "validation"}


def locate(benchmark: Benchmark, subset: str | None, request: DataRequest) -> Source:
    editions = _matching_editions(benchmark, subset, request.split)
    if benchmark.locate is not None:
        return benchmark.locate(request)
    data = request.data
    if data is not None and data.is_file() and not is_zip(data):
        return Source(_edition_of(data, benchmark, editions, subset), [data], [data.parent])
    edition = _default_edition(benchmark, editions, subset)
    name = full_name(benchmark, edition)
    if data is not None:
        splits = [each for each in editions if each.subset == edition.subset]
        source = _find_in_copy(data, name, splits, request)
        _editions_named_by(source.files[0], benchmark, [source.edition])
        return source
    if not edition.downloads:
        raise UsageError(
            f"The {edition.split} split of {name} is too large to download here. "
            "Name a copy with --rag-data=PATH."
        )
    from pytest_rag.benchmarks.download.cache import cache_folder, obtain

    cache, licence = cache_folder(request), edition.licence or benchmark.licence
    places = [
        unzip_if_needed(obtain(each, cache, name, licence), request) for each in edition.downloads
    ]
    return _first_found(places, name, [edition])


def pick_split(
    name: str, splits: Sequence[str], wanted: str | None, usual: Iterable[str] = ()
) -> str:
    """The split that is wanted, or else the first of the usual ones, or else the first."""
    for candidate in [wanted] if wanted else [*usual, *splits]:
        if found := [split for split in splits if _same_split(split, candidate)]:
            return found[0]
    offer = _offer(wanted or "", splits, "splits", "Leave --rag-split out.")
    raise UsageError(f"{name} has no split {wanted!r}.{offer}")


def _same_split(one: str, other: str) -> bool:
    one, other = one.casefold(), other.casefold()
    return _SAME_SPLIT.get(one, one) == _SAME_SPLIT.get(other, other)


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def unzip_if_needed(path: Path, request: DataRequest) -> Path:
    """A file or folder as it is; for a zip file, the folder in the cache that holds its content."""
    if not path.exists():
        raise UsageError(f"There is no file or folder {path}. Check the path in --rag-data.")
    if not is_zip(path):
        return path
    from pytest_rag.benchmarks.download.cache import cache_folder, make_once
    from pytest_rag.reading.archives import unpack

    status = path.stat()
    stamp = digest([str(path.resolve()), status.st_size, status.st_mtime_ns])
    cache = cache_folder(request)
    # A download never changes, but its time and place do when CI restores the cache.
    is_download = path.parent.parent == cache
    folder = path.with_name("unpacked") if is_download else cache / stamp / "unpacked"
    make_once(folder, lambda: unpack(path, folder), is_made=Path.is_dir)
    return folder


def find(places: Sequence[Path], *names: str) -> list[Path]:
    """What the first glob that matches anything finds, in the shallowest folder that has it."""
    for name in names:
        if found := [place for place in places if place.is_file() and place.match(name)]:
            return found
        for depth in range(_SEARCH_DEPTH):
            pattern = "*/" * depth + name
            found = sorted(path for place in places for path in place.glob(pattern))
            if len({path.parent for path in found}) > 1:
                raise UsageError(
                    f"Both {found[0]} and {found[-1]} could be meant. Name a folder with only one."
                )
            if found:
                return found
    return []


def _find_in_copy(
    data: Path, name: str, editions: Sequence[Edition], request: DataRequest
) -> Source:
    """A folder may hold the publisher's archives, still packed."""
    folder = unzip_if_needed(data, request)
    archives = [
        Path(each.path).name for each in editions[0].downloads if each.path.endswith(".zip")
    ]
    packed = [path for archive in archives for path in find([folder], archive)]
    unpacked = [
        unzip_if_needed(path, request) for path in packed if not path.with_suffix("").is_dir()
    ]
    return _first_found([folder, *unpacked], name, editions)


def _first_found(places: Sequence[Path], name: str, editions: Sequence[Edition]) -> Source:
    for edition in editions:
        if files := find(places, *edition.names):
            return Source(edition, files, places)
    raise UsageError(
        f"{places[0]} holds no file of {name}'s {editions[0].split} split "
        f"({', '.join(editions[0].names)}). Check the subset and --rag-split, "
        "or name the file itself with --rag-data."
    )


def _matching_editions(
    benchmark: Benchmark, subset: str | None, split: str | None
) -> Sequence[Edition]:
    name, editions = benchmark.name, benchmark.editions
    if subset:
        editions = [each for each in editions if each.subset == subset.casefold()]
        if not editions:
            offer = _offer(subset, benchmark.subsets, "subsets", f"Write {name}.")
            raise UsageError(f"{name} has no subset {subset!r}.{offer}")
    if split and benchmark.locate is None:
        found = pick_split(name, list(dict.fromkeys(each.split for each in editions)), split)
        editions = [each for each in editions if _same_split(each.split, found)]
    return editions


def _offer(given: str, choices: Sequence[str], noun: str, otherwise: str) -> str:
    listed = f"Its {noun} are {', '.join(choices)}." if choices else otherwise
    return f"{suggest(given, choices)} {listed}"


def _default_edition(
    benchmark: Benchmark, editions: Sequence[Edition], subset: str | None
) -> Edition:
    if benchmark.needs_subset and not subset:
        raise UsageError(
            f"{benchmark.name} needs a subset, as in {benchmark.name}:{benchmark.subsets[0]}. "
            f"Its subsets are {', '.join(benchmark.subsets)}."
        )
    return editions[0]


def _edition_of(
    file: Path, benchmark: Benchmark, editions: Sequence[Edition], subset: str | None
) -> Edition:
    fitting = _editions_named_by(file, benchmark, editions)
    return (
        fitting[0]
        if len(fitting) == 1
        else _default_edition(benchmark, fitting or editions, subset)
    )


def _editions_named_by(
    file: Path, benchmark: Benchmark, editions: Sequence[Edition]
) -> list[Edition]:
    """Those that the file is named for. It must not be reported as another edition."""
    matches = file.absolute().match
    named = [each for each in benchmark.editions if any(map(matches, each.names))]
    # Editions may share their vaguer names.
    named = [each for each in named if matches(each.names[0])] or named
    fitting = [each for each in named if each in editions]
    if named and not fitting:
        raise UsageError(
            f"By its name, {file} is the {named[0].split} split of "
            f"{full_name(benchmark, named[0])}, which is not what was asked for. "
            "Ask for that, or name another file with --rag-data."
        )
    return fitting

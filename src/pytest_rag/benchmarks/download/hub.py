"""Any Hugging Face data set, as hf:ORG/DATASET."""

import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import AliasPath, BaseModel, Field

from pytest_rag.base.errors import UsageError
from pytest_rag.base.files import replacing
from pytest_rag.base.text import one_line
from pytest_rag.benchmarks.definition import DataRequest, Edition, Source
from pytest_rag.benchmarks.download import Download, hub_client, hub_files
from pytest_rag.benchmarks.download.cache import USE_A_COPY, cache_folder, make_once, obtain
from pytest_rag.benchmarks.download.locating import pick_split, unzip_if_needed
from pytest_rag.benchmarks.download.transfers import TransferFailure
from pytest_rag.model.base import digest
from pytest_rag.model.spec import checked_options, parse_spec

_CONVERTED = "refs/convert/parquet"
"""The branch on which the hub keeps a Parquet copy of a data set that needs a script."""


class _File(BaseModel):
    rfilename: str


class _Listing(BaseModel, coerce_numbers_to_str=True):
    """What the hub says of one revision."""

    sha: str = Field(pattern=r"^\w+$")
    siblings: tuple[_File, ...] = ()
    configs: list[dict[str, Any]] = Field([], validation_alias=AliasPath("cardData", "configs"))
    licence: str | list[str] | None = Field(None, validation_alias=AliasPath("cardData", "license"))

    def paths(self) -> list[str]:
        return [file.rfilename for file in self.siblings]


def hub_source(text: str, request: DataRequest) -> Source:
    spec = parse_spec(text)
    if spec.cutoffs or not re.fullmatch(r"\w[\w.-]*(?:/\w[\w.-]*)?", spec.subset or ""):
        raise UsageError(f"Can't read {one_line(text, 80)!r}. Write hf:ORG/DATASET(OPTION=VALUE).")
    repository = str(spec.subset)
    options = checked_options(_source, spec.options, f"hf:{repository}")
    return _source(repository, request, **options)


def _source(
    repository: str,
    request: DataRequest,
    *,
    config: str | None = None,
    name: str | None = None,
    revision: str | None = None,
    data_dir: str | None = None,
    data_files: str | list[str] | None = None,
) -> Source:
    """The options are spelled as for `datasets.load_dataset`, whose `name` is the config."""
    owner = f"hf:{repository}"

    def choose(paths: Sequence[str], configs: Sequence[dict[str, Any]]) -> tuple[str, list[str]]:
        if (config or name) and (data_dir or data_files or (config and name)):
            raise UsageError(f"{owner}: config, or name, chooses the files. Give it alone.")
        if data_files:
            globs = [data_files] if isinstance(data_files, str) else data_files
            if files := hub_files.matching(paths, globs, data_dir or ""):
                return request.split or "", files
            raise UsageError(f"{owner} has no data file like {data_files!r}. Check data_files.")
        configs = [{"data_dir": data_dir}] if data_dir else configs
        splits = hub_files.splits_of(owner, paths, configs, config or name)
        if not splits:
            formats = ", ".join(hub_files.FORMATS)
            raise UsageError(f"{owner} holds no data file ({formats}). Check its name.")
        split = pick_split(owner, list(splits), request.split, hub_files.SPLIT_WORDS)
        return split, splits[split]

    if request.data is not None:
        copy = unzip_if_needed(request.data, request)
        if copy.is_file():
            return Source(Edition(request.split or ""), [copy])
        found = [path.relative_to(copy).as_posix() for path in copy.rglob("*") if path.is_file()]
        split, paths = choose(found, [])
        return Source(Edition(split), [copy / path for path in paths])
    cache = cache_folder(request)
    listing = _listing(repository, revision or "main", cache)
    licence = ", ".join(listing.licence) if isinstance(listing.licence, list) else listing.licence
    if not hub_files.data_files(listing.paths()) and revision is None:
        listing = _listing(repository, _CONVERTED, cache)
    split, paths = choose(listing.paths(), listing.configs)
    wanted = [Download(path=path, repository=repository, revision=listing.sha) for path in paths]
    edition = Edition(split, version=listing.sha, licence=one_line(licence or ""))
    files = [obtain(each, cache, owner, edition.licence) for each in wanted]
    return Source(edition, files, files)


def _listing(repository: str, revision: str, cache: Path) -> _Listing:
    """Kept once it is known, so that every worker and every later run reads the same commit."""
    kept = cache / digest([repository, revision]) / "listing-1.json"
    make_once(kept, partial(_save_listing, repository, revision, kept), is_made=Path.is_file)
    try:
        return _Listing.model_validate(json.loads(kept.read_text(encoding="utf-8")))
    except ValueError as error:
        kept.unlink(missing_ok=True)
        raise UsageError(
            f"The hub's list of the files of hf:{repository} can't be read. Check HF_ENDPOINT, "
            f"then run again. {USE_A_COPY}"
        ) from error


def _save_listing(repository: str, revision: str, path: Path) -> None:
    try:
        answer = hub_client.asking(lambda: hub_client.listing(repository, revision))
    except TransferFailure as failure:
        raise UsageError(
            f"Can't list the files of hf:{repository} {failure}. {USE_A_COPY}"
        ) from failure
    with replacing(path) as stream:
        stream.write(answer)

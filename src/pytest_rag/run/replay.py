"""A suite's replay: the recordings that its baseline brings, and a recorder for each call."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pytest_rag.base.text import plural
from pytest_rag.model.baseline import BaselineSuite
from pytest_rag.model.case import Case
from pytest_rag.model.replay import INDEX, Recording
from pytest_rag.replay.recorder import Recorder
from pytest_rag.reports import baseline_file, replay_file
from pytest_rag.reports.json_file import read_report
from pytest_rag.settings.values import Settings
from pytest_rag.store.replies import ReplyCache


@dataclass(frozen=True)
class Replay:
    hosts: tuple[str, ...]
    cache: ReplyCache
    by_key: dict[str, Recording]
    by_case: Mapping[str, dict[str, Recording]]
    """Where two suites or shards got different replies to one request, each keeps its own."""
    notices: list[str]

    @classmethod
    def load(cls, settings: Settings, baseline: BaselineSuite | None, cache: ReplyCache) -> Replay:
        """A file that is to be saved over counts too, so that only changed prompts cost."""
        found: dict[str, Recording] = {}
        notices: list[str] = []
        old = settings.save_baseline
        if old and old.is_file() and old.read_bytes().strip() and old != settings.baseline:
            found |= _recordings_of(old, notices)
        if baseline and settings.baseline:
            found |= _recordings_of(settings.baseline, notices)
            if not baseline.recording_ids and not any(row.prompts for row in baseline.cases):
                notices.append(
                    f"The baseline {settings.baseline.name} has no recordings, so its own replies "
                    "can't be replayed. Save it again with --rag-replay."
                )

        def by_key(ids: list[str]) -> dict[str, Recording]:
            return {found[each].key: found[each] for each in ids if each in found}

        shared = by_key([*found, *(baseline.recordings if baseline else ())])
        by_case = {row.id: by_key(row.recordings) for row in (baseline.cases if baseline else ())}
        return cls(settings.replay, cache, shared, by_case, notices)

    def of_call(self, case: Case, repeat: int, failed: Recorder | None) -> Recorder:
        draw, secrets = (case.id, repeat), case.query.secrets
        return Recorder(self._of_case(case), self.cache, self.hosts, draw, secrets, failed)

    def of_index(self) -> Recorder:
        return Recorder(self.by_key, self.cache, self.hosts, INDEX)

    def of_judge(self, case: Case) -> Recorder:
        return Recorder(self._of_case(case), self.cache)

    def _of_case(self, case: Case) -> Mapping[str, Recording]:
        return ChainMap(self.by_case.get(case.id, {}), self.by_key)


def _recordings_of(path: Path, notices: list[str]) -> dict[str, Recording]:
    if not baseline_file.is_baseline(path):
        return replay_file.in_suites(read_report(path).suites)
    suites = baseline_file.read_suites(path).values()
    if not (named := {each for suite in suites for each in suite.recording_ids}):
        return {}
    beside = replay_file.path_beside(path)
    recordings, problem = replay_file.read(beside)
    if (lost := len(named - recordings.keys())) or problem:
        cost = (
            f", so {lost:,} of its {plural(len(named), 'reply', 'replies')} may be paid for again"
        )
        notices.append(
            f"{beside.name} {problem or f'is not the one that was saved with {path.name}'}"
            f"{cost if lost else ''}. Restore it from the baseline's commit, or save the "
            "baseline again."
        )
    return {each: recordings[each] for each in sorted(named) if each in recordings}

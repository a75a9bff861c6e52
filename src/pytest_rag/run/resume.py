"""Saves each response as it arrives, so that a run that was cut short can be resumed."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from pytest_rag.base.redaction import TAG, Redactor
from pytest_rag.metrics.definition import Attempt
from pytest_rag.metrics.text.phrases import forbidden_in
from pytest_rag.model.base import digest
from pytest_rag.model.case import Case
from pytest_rag.model.ranking import ranked
from pytest_rag.model.replay import Calls
from pytest_rag.model.report import RunInfo, Shard, Suite
from pytest_rag.model.response import Response, json_metadata
from pytest_rag.model.result import TOLERABLE_ERRORS
from pytest_rag.run.git import GitState
from pytest_rag.run.plan import Plan
from pytest_rag.run.session import Run
from pytest_rag.store.responses import ENV_FILE, SavedResponses, part_key
from pytest_rag.verdict.status import fails

# Narrower than what is masked: PROMPT_KEY may choose a prompt.
_LEFT_OUT = re.compile(
    r"\s*#|\W*(?:export\s+)?(?:PYTEST_RAG_\w+|\w*(?:API_?KEY|ACCESS_KEY|TOKEN|SECRET|PASSWORD))\s*="
)


class SavedAttempts:
    """One suite's. Making it fails if the run is to resume one with other inputs."""

    def __init__(self, run: Run, plan: Plan, is_part: bool) -> None:
        self._settings = settings = plan.settings
        # A worker may be given a case that another has already asked.
        self._may_exist = settings.resume or run.is_worker
        self._table = SavedResponses(run.store, _key(plan.suite.id, settings.shard))
        self._table.begin(run.id, _inputs(plan, run.git), settings.resume, is_part)

    def load(self, case: Case, repeat: int) -> Attempt | None:
        stored = self._may_exist and self._table.get(Redactor().name(case.id), repeat)
        if not stored:
            return None
        latency, has_answer, fields, *later = json.loads(stored)
        response = Response(**fields)
        if TAG in stored:
            response = Redactor().untagged(response)
        if TAG in response.answer:  # Its variable is no longer set.
            return None
        first_token = later[0] if later else latency
        is_reused = self._settings.resume
        unpaid = {"replayed": 0, "sent": 0} if is_reused else {}
        made = Calls(**later[1] | unpaid) if later[1:] else None
        return Attempt(
            case, response, latency, repeat, has_answer, is_reused, first_token, calls=made
        )

    def save(self, attempt: Attempt) -> None:
        redactor, response = Redactor(), attempt.response
        if {*attempt.leaked} - {*forbidden_in(response.answer, attempt.case)}:
            return  # The response alone would pass.
        if response.metadata:
            response = response.model_copy(update={"metadata": json_metadata(response)})
        masked = redactor.masked(redactor.tagged(response))
        if masked is response or self._score_alike(attempt, redactor.untagged(masked)):
            parts = [json.dumps(attempt.latency), f"{attempt.has_answer:d}"]
            parts += [masked.model_dump_json(), json.dumps(attempt.first_token)]
            parts += [attempt.calls.model_dump_json()] if attempt.calls else []
            stored = f"[{','.join(parts)}]"
            self._table.put(redactor.name(attempt.case.id), attempt.repeat, stored)

    def _score_alike(self, attempt: Attempt, restored: Response) -> bool:
        """What is masked for its shape can't be put back, and a metric may need it."""
        first, second = (
            (each.answer, ranked(attempt.case, each.contexts, self._settings.doc_match, None))
            for each in (attempt.response, restored)
        )
        return first == second


def still_needed(run: RunInfo, suite: Suite, is_part: bool, resumed: bool) -> dict[str, bool]:
    """Whether a later run may use the responses under each key. Empty if it was cut short."""
    is_broken = any(case.error_kind not in (None, *TOLERABLE_ERRORS) for case in suite.cases)
    if run.interrupted is not None or is_broken:
        return {}
    blocking = [gate for gate in suite.gates if gate.blocks]
    has_gaps = any(case.error_kind or case.skipped for case in suite.cases)
    # Where --rag-resume is always given, an allowed error must not keep old responses for ever.
    is_done = resumed and not blocking and not any(map(fails, suite.cases))
    needed = any(gate.verdict == "skipped" for gate in blocking) or (has_gaps and not is_done)
    key = _key(suite.id, run.shard)
    return {key: needed or is_part, part_key(key): needed}


def _key(suite_id: str, shard: Shard | None) -> str:
    name = Redactor().name(suite_id)
    return f"{name} {shard.index}/{shard.count}" if shard else name


def _inputs(plan: Plan, git: GitState) -> dict[str, str]:
    """What must be the same for one run to resume another.

    Settings for speed and timeouts are left out: they may be why the run stopped.
    """
    rules, settings, benchmark = plan.suite.rules, plan.settings, plan.suite.benchmark
    if benchmark.citation and not settings.corpus:
        # A published benchmark's version stands for its corpus, which may take minutes to read.
        corpus = [benchmark.version, *benchmark.departures]
    else:
        corpus = [each.key for each in plan.dataset.corpora.values()]
    return {
        "the data": benchmark.fingerprint,
        "the corpus": digest(sorted(corpus)),
        "the git state" if git.commit or git.branch else "the source files": git.fingerprint,
        ENV_FILE: digest(_env_lines(settings.env_file) + _env_lines(settings.root / ".env")),
        "the system": digest([settings.system, settings.repeats, *settings.replay]),
        "the metrics": digest(sorted(plan.suite.metrics)),
        "the rules": digest([*map(str, rules.thresholds), *map(str, rules.gates), rules.baseline]),
    }


def _env_lines(path: Path | None) -> list[str]:
    """Without keys and our own settings: an expired key or a short timeout may be what failed."""
    if not (path and path.is_file() and os.access(path, os.R_OK)):
        return []
    lines = path.read_bytes().replace(b"\0", b"").decode(errors="replace").splitlines()
    return [line.strip() for line in lines if line.strip() and not _LEFT_OUT.match(line)]

"""What must be the same for one run to continue another, and when none needs to."""

import os
import re
from pathlib import Path

from pytest_rag.base.redaction import Redactor
from pytest_rag.model.base import digest
from pytest_rag.model.report import Report, Shard, Suite
from pytest_rag.model.result import TOLERABLE_ERRORS
from pytest_rag.run.git import GitState
from pytest_rag.run.plan import Plan
from pytest_rag.store.responses import ENV_FILE, part_key
from pytest_rag.verdict.excuses import fails

# Narrower than what is masked: PROMPT_KEY may choose a prompt.
_LEFT_OUT = re.compile(
    r"\s*#|\W*(?:export\s+)?(?:PYTEST_RAG_\w+|\w*(?:API_?KEY|ACCESS_KEY|TOKEN|SECRET|PASSWORD))\s*="
)


def replies_key(suite_id: str, shard: Shard | None) -> str:
    name = Redactor().name(suite_id)
    return f"{name} {shard.index}/{shard.count}" if shard else name


def still_needed(report: Report, suite: Suite, is_part: bool, resumed: bool) -> dict[str, bool]:
    """Whether a later run may take over the replies under each key. Empty if it was cut short."""
    is_broken = any(case.error_kind not in (None, *TOLERABLE_ERRORS) for case in suite.cases)
    if report.run.interrupted is not None or is_broken:
        return {}
    blocking = [gate for gate in suite.gates if gate.blocks]
    has_gaps = any(case.error_kind or case.skipped for case in suite.cases)
    # Where --rag-resume is always given, an allowed error must not keep old replies for ever.
    is_content = resumed and not blocking and not any(map(fails, suite.cases))
    needed = any(gate.verdict == "skipped" for gate in blocking) or (has_gaps and not is_content)
    key = replies_key(suite.id, report.run.shard)
    return {key: needed or is_part, part_key(key): needed}


def identity(plan: Plan, git: GitState) -> dict[str, str]:
    """Settings on how fast or how patiently to run are left out: they may be why it stopped."""
    rules, settings = plan.suite.rules, plan.settings
    env = _env_lines(settings.env_file) + _env_lines(settings.root / ".env")
    return {
        "the data": plan.suite.benchmark.fingerprint,
        "the corpus": digest(sorted(_corpus_keys(plan))),
        "the git state" if git.commit or git.branch else "the source files": git.fingerprint,
        ENV_FILE: digest(env),
        "the system": digest([settings.system, settings.repeats]),
        "the metrics": digest(sorted(plan.suite.metrics)),
        "the rules": digest([*map(str, rules.thresholds), *map(str, rules.gates), rules.baseline]),
    }


def _env_lines(path: Path | None) -> list[str]:
    """Without keys and our own settings: an expired key or a short timeout may be what failed."""
    if not (path and path.is_file() and os.access(path, os.R_OK)):
        return []
    lines = []
    for line in path.read_bytes().replace(b"\0", b"").decode(errors="replace").splitlines():
        if line.strip() and not _LEFT_OUT.match(line):
            lines.append(line.strip())
    return lines


def _corpus_keys(plan: Plan) -> list[str]:
    """A named benchmark's version stands for its corpus, which may take minutes to read."""
    if plan.suite.benchmark.citation and not plan.settings.corpus:
        return [plan.suite.benchmark.version, *plan.suite.benchmark.departures]
    return [corpus.key for corpus in plan.job.dataset.corpora.values()]

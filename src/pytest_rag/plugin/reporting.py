"""From the controller's ledgers to the run's report."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_rag.model.report import Report
from pytest_rag.plugin.ledger import Ledger
from pytest_rag.plugin.run import Run
from pytest_rag.run.finish import conclude, run_info


def decided(
    run: Run, ledgers: Sequence[Ledger], interruption: str | None, unmet: list[str]
) -> Report:
    """The run's report, once its baselines are saved and it is in the history."""
    metrics = (info for ledger in ledgers for info in ledger.listing.suite.metrics.values())
    info = run_info(
        run.id,
        run.started,
        run.planner.git,
        rerun=run.rerun_command(judged=any(info.judged for info in metrics)),
        shard=run.settings.shard,
        interrupted=interruption,
        unmet=unmet,
    )
    root, listings = run.config.rootpath, [ledger.listing for ledger in ledgers]
    suites = [ledger.suite(_notices(run, ledger)) for ledger in ledgers]
    baselines = {each.suite.id: each.baseline for each in listings if each.baseline}
    paths = {each.suite.id: root / each.save_to for each in listings if each.save_to}
    return conclude(suites, baselines, info, run.catalog, run.planner.store, paths, root)


def _notices(run: Run, ledger: Ledger) -> list[str]:
    notices = [each for each in run.notices() if each not in ledger.listing.suite.notices]
    mode = run.config.getoption("dist", "no")
    if ledger.listing.window and mode not in ("no", "load"):
        notices.append(f"Under --dist={mode} each worker asks one case at a time.")
    return notices

"""Every setting. pytest loads this in every run, so it imports next to nothing."""

from typing import NamedTuple

from pytest_rag.judge import KEY_VARIABLE


class Setting(NamedTuple):
    name: str
    form: str
    """What a value looks like. Empty for a switch."""
    help: str
    repeats: bool = False
    """Its values add up from every source."""

    @property
    def flag(self) -> str:
        return f"--rag-{self.name}"

    @property
    def keyword(self) -> str:
        return self.name.replace("-", "_")

    @property
    def config_key(self) -> str:
        return f"rag_{self.keyword}"

    @property
    def variable(self) -> str:
        return f"PYTEST_RAG_{self.keyword.upper()}"


SETTINGS = (
    Setting("benchmark", "NAME", "a benchmark's name, hf:ORG/DATASET, or the path of a golden set"),
    Setting("data", "PATH", "a local copy of the named benchmark, in place of its download"),
    Setting("split", "NAME", "the benchmark's split, or a workbook's sheet"),
    Setting("corpus", "PATH", "the documents to index: a folder or a table"),
    Setting("columns", "PLAIN=OWN,...", "which of your file's columns holds what"),
    Setting("inputs", "COLUMN,...", "columns that the system gets as keyword arguments"),
    Setting(
        "doc-match", "exact|stem|url|glob", "how gold ids meet retrieved ones (default: exact)"
    ),
    Setting("limit", "N", "run a sample of N cases, the same one everywhere"),
    Setting("seed", "N", "the seed of the sample and of the statistics (default: 0)"),
    Setting("system", "bm25|MODULE:NAME", "the system to test, in place of the rag_system fixture"),
    Setting("answers", "PATH", "score recorded answers, and ask no system"),
    Setting("timeout", "SECONDS", "a slower response is an error (default: no limit)"),
    Setting("retries", "N", "ask again up to N times after an exception (default: 0)"),
    Setting("repeats", "N", "ask each case N times, and average its scores (default: 1)"),
    Setting("reuse-index", "", "attach to the index that an earlier run made"),
    Setting("replay", "HOST[:PORT],...", "record and replay the system's requests to these hosts"),
    Setting("metric", "SPEC", "a metric to compute, in place of the defaults", repeats=True),
    Setting("threshold", "METRIC=VALUE", "a bound that each case must reach", repeats=True),
    Setting("gate", "METRIC>=VALUE", "a bound on the whole suite", repeats=True),
    Setting("max-errors", "N|N%", "how many cases may end in an error (default: 0)"),
    Setting("allow-partial", "", "exit 0 although a gate lacked cases and was not evaluated"),
    Setting("baseline", "PATH", "fail on a significant drop against this file"),
    Setting("save-baseline", "PATH", "save the results as a baseline"),
    Setting("tolerance", "METRIC=DROP", "a drop that never fails the run", repeats=True),
    Setting("alpha", "RATE", "the rate of false alarms against a baseline (default: 0.05)"),
    Setting("stop-early", "", "stop as soon as a drop against the baseline is certain"),
    Setting("judge", "MODEL", f"the judge's model; its key is {KEY_VARIABLE}"),
    Setting("judge-url", "URL", "an OpenAI-compatible or Azure endpoint (default: OpenAI's)"),
    Setting("judge-timeout", "SECONDS", "the deadline of one request (default: 60)"),
    Setting("judge-rpm", "N", "the most requests a minute, over all of a machine's workers"),
    Setting("judge-budget", "N", "the most requests in the run; cache hits are free"),
    Setting("judge-price", "IN,OUT", "the prices of a million input and output tokens"),
    Setting("judge-option", "FIELD=VALUE", "a field of the request; none omits it", repeats=True),
    Setting("concurrency", "N", "how many cases each process asks at once (default: 1)"),
    Setting("shard", "I/N", "run the Ith of N parts, for `pytest-rag merge` to join"),
    Setting("resume", "", "keep the responses of an unfinished run, and ask the rest"),
    Setting("cache-dir", "PATH", "where the cache and the history live (default: .rag-cache)"),
    Setting("report-dir", "PATH", "where the reports go (default: rag-report)"),
    Setting("env-file", "PATH", "a .env file to load; it never overrides the environment"),
)

BY_KEYWORD = {setting.keyword: setting for setting in SETTINGS}

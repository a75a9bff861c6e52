"""The script that runs an answer's code and its tests. It imports nothing of this package."""

import inspect
import json
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from types import ModuleType

_LARGEST_FILE = 64 * 2**20


def main() -> None:
    job_file, outcome_file = map(Path, sys.argv[1:])
    job = json.loads(job_file.read_text(encoding="utf-8"))
    job_file.unlink()
    _limit(job["memory"] * 2**20, job["seconds"])
    try:
        _run(job["code"], job["tests"])
        outcome = ""
    except BaseException as error:  # noqa: BLE001 - sys.exit(0) must not pass for success
        outcome = _describe(error, job["tests"])
    outcome_file.write_text(json.dumps(outcome), encoding="utf-8")
    # A thread that the answer left running would hold up a normal exit.
    os._exit(0)


def _limit(memory: int, seconds: float) -> None:
    if sys.platform == "win32":
        return
    import resource

    # The parent keeps the time. The limit on CPU time is for when the parent itself is killed.
    cpu = int(seconds * (os.cpu_count() or 1)) + 2
    limits = {
        resource.RLIMIT_AS: memory,
        resource.RLIMIT_CPU: cpu,
        resource.RLIMIT_FSIZE: _LARGEST_FILE,
        resource.RLIMIT_CORE: 0,
    }
    for kind, most in limits.items():
        with suppress(ValueError):  # A lower limit is in force, or macOS rejects this one.
            resource.setrlimit(kind, (most, most))


def _run(code: str, tests: str) -> None:
    module = sys.modules["answer"] = ModuleType("answer")
    names = vars(module)
    exec(compile(code, "<answer>", "exec"), names)
    earlier = dict(names)
    names["__name__"] = "__main__"
    exec(compile(tests, "<tests>", "exec"), names)
    for name, test in list(names.items()):
        if name.startswith("test") and inspect.isfunction(test) and test is not earlier.get(name):
            result = test()
            if inspect.iscoroutine(result):
                import asyncio

                asyncio.run(result)


def _describe(error: BaseException, tests: str) -> str:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == "<tests>"]
    cause = f"{type(error).__name__}: {error}".removesuffix(": ")[:300]
    return f"{cause}, at {tests.split(chr(10))[lines[-1] - 1].strip()}" if lines else cause


if __name__ == "__main__":
    main()

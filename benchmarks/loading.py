"""Measures the time and memory that loading a HotpotQA-shaped file takes.

    python benchmarks/loading.py

Each load runs in a fresh process and is measured from its start to its exit. The exit code is 1
if a target is missed. It needs a Unix, and 500 MB in the temporary folder.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS = 7_405
MAX_SECONDS = 3
MAX_MEGABYTES = 400

LOAD = """
import sys
from pathlib import Path
from pytest_rag.benchmarks.loading import load
from pytest_rag.benchmarks.registry import known
from pytest_rag.benchmarks.definition import DataRequest

path, limit, named = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "hotpotqa"
if named:
    dataset = load(DataRequest("hotpotqa", data=Path(path), limit=limit), known())
    assert len(dataset.corpora["all"]) == 10 * limit
else:
    dataset = load(DataRequest(path, limit=limit), known())
assert len(dataset.cases) == limit
"""


def write_rows(path: Path, count: int) -> None:
    """As in the real file: ten paragraphs of four sentences, and about 6 kB a row."""
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(3, 9))) for _ in range(5_000)]
    sentences = [" " + " ".join(chance.choices(words, k=20)) + "." for _ in range(20_000)]
    with path.open("w", encoding="utf-8") as stream:
        for number in range(count):
            context = [[f"Page {number}.{n}", chance.choices(sentences, k=4)] for n in range(10)]
            row = {
                "_id": f"{number:024x}",
                "question": chance.choice(sentences),
                "answer": chance.choice(words),
                "type": "bridge",
                "level": "hard",
                "supporting_facts": [[title, 1] for title, _ in chance.sample(context, 2)],
                "context": context,
            }
            stream.write(("," if number else "[") + json.dumps(row))
        stream.write("]")


def measure(rows: int, limit: int, reader: str = "hotpotqa") -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.json")
        write_rows(path, rows)
        size = path.stat().st_size / 1e6
        start = time.perf_counter()
        child = subprocess.Popen([sys.executable, "-c", LOAD, str(path), str(limit), reader])
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise SystemExit("The load failed.")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(
        f"{limit:,} of {rows:,} rows ({size:.0f} MB) as {reader}: {seconds:.1f} s "
        f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {megabytes:.0f} MB at the peak"
    )
    return seconds, megabytes


def main() -> int:
    seconds, megabytes = measure(ROWS, limit=ROWS)
    _, sampled_megabytes = measure(10 * ROWS, limit=100)
    _, golden_megabytes = measure(10 * ROWS, limit=100, reader="a golden set")
    peak = max(megabytes, sampled_megabytes, golden_megabytes)
    met = seconds <= MAX_SECONDS and peak <= MAX_MEGABYTES
    print(
        f"Targets ({MAX_SECONDS} s for the first, {MAX_MEGABYTES} MB):", "met" if met else "missed"
    )
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())

"""How well offline metrics agree with people's verdicts on EVOUNA and NQ301, and match's speed.

python benchmarks/agreement.py FOLDER, where FOLDER holds evouna/ and nq301/.
"""

import argparse
import csv
import hashlib
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_rag import Case, Response
from pytest_rag.base import calls
from pytest_rag.cli.calibration import agreement as calibration
from pytest_rag.metrics import registry
from pytest_rag.metrics.definition import Attempt, Setup
from pytest_rag.metrics.metric import bind_one
from pytest_rag.metrics.text.words import squad_words

SYSTEMS = ("fid", "gpt35", "chatgpt", "gpt4", "newbing")
METRICS = ("match", "contains(ignore_case=true,ignore_punctuation=true)", "f1")


class Judged(NamedTuple):
    attempt: Attempt
    right: bool

    @property
    def half(self) -> str:
        """The rules were developed on one half of the questions. The other is held out."""
        question = normalised(self.attempt.case.question)
        return "held out" if hashlib.sha256(question.encode()).digest()[0] % 2 else "development"


def judged(question: str, golds: list[str], answer: str, right: bool) -> Judged:
    return Judged(Attempt(Case(id="-", question=question, expected=golds), Response(answer)), right)


def normalised(text: str) -> str:
    return " ".join(squad_words(text))


def json_lines(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def evouna(path: Path) -> Iterator[Judged]:
    for row in json_lines(path):
        if row["improper"] or not row["golden_answer"]:
            continue
        golds = row["golden_answer"].split("/")
        for system in SYSTEMS:
            if isinstance(verdict := row[f"judge_{system}"], bool):
                yield judged(row["question"], golds, str(row[f"answer_{system}"] or ""), verdict)


def nq301(folder: Path) -> Iterator[Judged]:
    outputs = json_lines(folder / "model_outputs/NQ301_text-davinci-003_zeroshot.jsonl")
    golds = {normalised(row["question"]): row["answer"] for row in outputs}
    with (folder / "NQ301_human.tsv").open(encoding="utf-8", newline="") as lines:
        for row in csv.DictReader(lines, delimiter="\t"):
            question, right = row["Question"], row["Acceptable?"] == "Yes"
            yield judged(question, golds[normalised(question)], row["Model answer"], right)


def data_sets(folder: Path) -> dict[str, list[Judged]]:
    return {
        "EVOUNA NQ": list(evouna(folder / "evouna/NQ.jsonl")),
        "EVOUNA TriviaQA": list(evouna(folder / "evouna/TQ.jsonl")),
        "NQ301": list(nq301(folder / "nq301")),
    }


def agreement(spelling: str, rows: list[Judged]) -> tuple[float, float]:
    """Cohen's kappa, and the share of wrong answers that pass. A score of 0.5 passes."""
    metric = bind_one(spelling, Setup(registry.known()))
    pairs = [(calls.run(metric.score(row.attempt)).value or 0, row.right) for row in rows]
    found = calibration.agreement(pairs, 0.5, higher_is_better=True)
    return found.kappa, found.false_passes / found.rejected


def milliseconds(attempts: list[Attempt]) -> float:
    """CPU time for each case."""
    metric = bind_one("match", Setup(registry.known()))
    started = time.process_time()
    for attempt in attempts:
        calls.run(metric.score(attempt))
    return 1000 * (time.process_time() - started) / len(attempts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("../shared/data/labels"))
    sets = data_sets(parser.parse_args().folder)
    attempts = [row.attempt for rows in sets.values() for row in rows]
    each = milliseconds(attempts)
    short = milliseconds([each for each in attempts if len(each.response.answer) <= 40])
    prose = " ".join(each.response.answer for each in attempts)[:1_000_000]
    long = milliseconds([Attempt(attempts[0].case, Response(prose))])

    print(
        "| Data | Questions | Answers | `match` | `contains` | `f1` of 0.5 |\n" + "|---" * 6 + "|"
    )
    for name, rows in sets.items():
        for half in ("development", "held out", "all"):
            chosen = [row for row in rows if half in (row.half, "all")]
            cells = ["{:.3f} ({:.1%})".format(*agreement(metric, chosen)) for metric in METRICS]
            print(f"| {name} | {half} | {len(chosen):,} | {' | '.join(cells)} |")
    print("\nCohen's kappa, with the share of wrong answers that pass.")
    print(f"match takes {each:.3f} ms a case, {short:.3f} ms for answers of up to 40 characters,")
    print(f"and {long:.0f} ms for an answer of {len(prose):,} characters.")


if __name__ == "__main__":
    main()

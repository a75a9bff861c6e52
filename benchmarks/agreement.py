"""How well the offline metrics agree with people's verdicts, and how fast they are.

python benchmarks/agreement.py FOLDER, where FOLDER holds evouna/, nq301/ and long_answers/.
"""

import argparse
import csv
import hashlib
import json
import random
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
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
LABELLED_ROWS = (
    ("match_wrong.jsonl", "match", 0),
    ("match_right.jsonl", "match", 1),
    ("abstention.jsonl", "abstention", 1),
)
GROUNDED = {"RAGTruth QA": "ragtruth_qa.jsonl", "LFQA": "lfqa.jsonl", "MTRAG": "mtrag.jsonl"}
PLEASANTRIES = (
    "Hello, and thanks for asking! {} I hope this helps. Let me know if you have other questions.",
    "Great question! Here is what I found:\n\n{} [1]\n\nIs there anything else I can do for you?",
    "Good morning to you. I have had a look through our files.\n{}\nWishing you a pleasant week!",
)


class Judged(NamedTuple):
    attempt: Attempt
    right: bool

    @property
    def part(self) -> str:
        """The rules were written without reading a quarter of the questions."""
        question = normalised(self.attempt.case.question)
        return (
            "held out" if hashlib.sha256(question.encode()).digest()[0] % 4 == 3 else "development"
        )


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
    scored = zip(values(spelling, [row.attempt for row in rows]), rows, strict=True)
    pairs = [(value or 0, row.right) for value, row in scored]
    found = calibration.agreement(pairs, 0.5, higher_is_better=True)
    return found.kappa, found.false_passes / found.rejected


def values(spelling: str, attempts: list[Attempt]) -> list[float]:
    metric = bind_one(spelling, Setup(registry.known()))
    return [calls.run(metric.score(each)).value for each in attempts]


def milliseconds(spelling: str, attempts: list[Attempt]) -> float:
    """CPU time for each case."""
    started = time.process_time()
    values(spelling, attempts)
    return 1000 * (time.process_time() - started) / len(attempts)


def attempt(question: str, answer: str, gold: str = "", contexts: Sequence[str] = ()) -> Attempt:
    case = Case(id="-", question=question, expected=[gold] if gold else [])
    return Attempt(case, Response(answer, contexts))


def is_held_out(row: dict) -> bool:
    """A third of the questions, which the metrics were written without."""
    return hashlib.sha256(f"aside {row['group']}".encode()).digest()[0] % 3 == 0


def with_contexts(path: Path) -> list[dict]:
    return [row for row in json_lines(path) if row["contexts"]]


def groundedness_auroc(rows: list[dict]) -> float:
    """The chance that an answer which people found grounded outscores one that they didn't."""
    attempts = [attempt(row["question"], row["answer"], contexts=row["contexts"]) for row in rows]
    scored = list(zip(values("groundedness", attempts), rows, strict=True))
    good = [value for value, row in scored if row["grounded"]]
    bad = [value for value, row in scored if not row["grounded"]]
    return statistics.fmean((one > other) + (one == other) / 2 for one in good for other in bad)


def marked_shares(rows: list[dict]) -> dict[str, tuple[float, int]]:
    """On RAGTruth: how often a marked sentence is faulty, and how often a fault is marked."""
    metric = bind_one("groundedness", Setup(registry.known()))
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for row in rows:
        answer = row["answer"]
        score = calls.run(metric.score(attempt(row["question"], answer, "", row["contexts"])))
        marks = [(answer.index(each), answer.index(each) + len(each)) for each in score.weak or ()]
        meets = [
            [start < span["end"] and span["start"] < end for span in row["spans"]]
            for start, end in marks
        ]
        outcomes["marked sentences that are faulty"] += map(any, meets)
        for place, span in enumerate(row["spans"]):
            kind = "contradictions" if "Conflict" in span["type"] else "inventions"
            outcomes[f"{kind} that are marked"].append(any(each[place] for each in meets))
    return {name: (statistics.fmean(each), len(each)) for name, each in outcomes.items()}


def preference_r(spelling: str, pairs: list[dict]) -> float:
    """Pearson's r of the difference in score with the annotators' mean overall preference."""
    first, second = (
        values(spelling, [attempt(row["question"], row[side], row["expected"]) for row in pairs])
        for side in ("answer_a", "answer_b")
    )
    differences = [b - a for a, b in zip(first, second, strict=True)]
    return statistics.correlation(differences, [statistics.fmean(row["overall"]) for row in pairs])


def long_golds(data: Path) -> dict[str, list[tuple[str, str]]]:
    def table(path: str, question: str, answer: str) -> list[tuple[str, str]]:
        with (data / "golden_sets" / path).open(encoding="utf-8-sig", newline="") as lines:
            return [(row[question], row[answer]) for row in csv.DictReader(lines)]

    mtrag = json_lines(data / "mtrag/reference.jsonl")
    return {
        "Docugami": table("docugami/qna_data.csv", "Question", "Answer"),
        "VAIS": table("vais/ground_truth.csv", "question", "answer"),
        "MTRAG": [(row["input"][-1]["text"], row["targets"][0]["text"]) for row in mtrag],
    }


def courtesy_wins(spelling: str, golds: list[tuple[str, str]], falsified: int) -> tuple[int, float]:
    """How often the gold amid pleasantries outscores the gold with that many figures changed."""
    generator, kind, false = random.Random(0), [], []
    for question, gold in golds:
        cited = [each.span() for each in re.finditer(r"(?i)\(?sources?(?:\(s\))?:.*", gold)]
        figures = [
            each
            for each in re.finditer(r"(?<![\w.,\[-])\d(?![.)]\s)", gold)
            if not any(start <= each.start() < end for start, end in cited)
        ]
        if figures:
            changed = list(gold)
            for each in generator.sample(figures, min(falsified, len(figures))):
                changed[each.start()] = str(int(each[0]) % 9 + 1)
            kind.append(attempt(question, generator.choice(PLEASANTRIES).format(gold), gold))
            false.append(attempt(question, "".join(changed), gold))
    pairs = zip(values(spelling, kind), values(spelling, false), strict=True)
    return len(kind), statistics.fmean(right > wrong for right, wrong in pairs)


def print_table(*rows: Sequence[object]) -> None:
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    print("", head, "|---" * len(rows[0]) + "|", *body, sep="\n")


def print_short_answers(folder: Path) -> None:
    sets = data_sets(folder)
    table = [("Kappa (wrong answers that pass)", "Part", "Answers", "match", "contains", "f1")]
    for name, rows in sets.items():
        for part in ("held out", "all"):
            chosen = [row for row in rows if part in (row.part, "all")]
            cells = ["{:.3f} ({:.1%})".format(*agreement(metric, chosen)) for metric in METRICS]
            table.append((name, part, f"{len(chosen):,}", *cells))
    print_table(*table)
    attempts = [row.attempt for rows in sets.values() for row in rows]
    prose = " ".join(each.response.answer for each in attempts)[:1_000_000]
    long = milliseconds("match", [Attempt(attempts[0].case, Response(prose))])
    print(f"\nmatch takes {milliseconds('match', attempts):.2f} ms a case,", end=" ")
    print(f"and {long:.0f} ms for an answer of {len(prose):,} characters.")


def print_labelled_rows(folder: Path) -> None:
    """In each file, every row should have the same score."""
    table = [("File", "Rows", "Right")]
    for name, metric, right in LABELLED_ROWS:
        attempts = [
            Attempt(
                Case(
                    id="-",
                    question=row["question"],
                    expected=[row["ground_truth"]] if row["ground_truth"] else [],
                    answerable=row.get("answerable", True),
                ),
                Response(row["response"]),
            )
            for row in json_lines(folder / name)
        ]
        table.append((name, len(attempts), values(metric, attempts).count(right)))
    print_table(*table)


def print_long_answers(folder: Path) -> None:
    sets = {name: with_contexts(folder / file) for name, file in GROUNDED.items()}
    pairs = json_lines(folder / "ragchecker.jsonl")
    measures = [
        (f"groundedness, AUROC on {n}", groundedness_auroc, rows) for n, rows in sets.items()
    ]
    for metric in ("completeness", "rougeL"):
        measures.append((f"{metric}, r on RAGChecker", partial(preference_r, metric), pairs))
    table = [("Measure", "Rows", "All", "Held out")]
    for name, measure, rows in measures:
        held_out = list(filter(is_held_out, rows))
        table.append((name, len(rows), f"{measure(rows):.3f}", f"{measure(held_out):.3f}"))
    print_table(*table)
    shares = marked_shares(sets["RAGTruth QA"]).items()
    print_table(("On RAGTruth QA", "Count", "Share"), *((n, k, f"{s:.0%}") for n, (s, k) in shares))
    rows = [row for each in sets.values() for row in each]
    grounded = [attempt(row["question"], row["answer"], "", row["contexts"]) for row in rows]
    complete = [attempt(row["question"], row["answer_a"], row["expected"]) for row in pairs]
    print(f"\ngroundedness takes {milliseconds('groundedness', grounded):.1f} ms a case,", end=" ")
    print(f"and completeness {milliseconds('completeness', complete):.1f} ms.")


def print_falsified(data: Path) -> None:
    table = [("Pleasantries win", "Rows", "completeness", "with one figure changed", "rougeL")]
    for name, golds in long_golds(data).items():
        rows, every = courtesy_wins("completeness", golds, 1000)
        one, rouge = courtesy_wins("completeness", golds, 1), courtesy_wins("rougeL", golds, 1000)
        table.append((name, rows, f"{every:.0%}", f"{one[1]:.0%}", f"{rouge[1]:.0%}"))
    print_table(*table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("../shared/data/labels"))
    parser.add_argument("--rows", type=Path, help="a folder with match_wrong.jsonl and its like")
    arguments = parser.parse_args()
    folder = arguments.folder
    print_short_answers(folder)
    rows = arguments.rows or folder.parents[1] / "faults/inputs"
    if rows.is_dir():
        print_labelled_rows(rows)
    print_long_answers(folder / "long_answers")
    if (folder.parent / "golden_sets").is_dir():
        print_falsified(folder.parent)


if __name__ == "__main__":
    main()

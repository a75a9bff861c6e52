"""The questions in a team's log, without those that repeat or can't be asked alone."""

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import partial
from pathlib import Path

from pytest_rag.base.text import printable
from pytest_rag.benchmarks.golden.conversations import query_in
from pytest_rag.benchmarks.golden.names import CLEAR, VAGUE, first_named, keys, role_in
from pytest_rag.cli.drafting.checks import Fault, fault_of_question, question_key
from pytest_rag.model.case import Query
from pytest_rag.reading.cells import as_text
from pytest_rag.reading.findings import Findings, some
from pytest_rag.reading.opening import read_text, suffix_of
from pytest_rag.reading.tables import read_table

_COLUMNS = {
    "question": CLEAR["question"] + VAGUE["question"] + keys("message text utterance messages"),
    "history": CLEAR["history"],
}


def read_questions(path: Path, findings: Findings, dropped: Counter[Fault]) -> list[str]:
    """Those that were asked most often come first, each in its commonest wording."""
    wordings: dict[Hashable, Counter[str]] = {}
    for query in _queries(path, findings):
        question = printable(" ".join(query.question.split()))
        follows_up = any(turn["role"] == "user" for turn in query.history)
        if question and (fault := Fault.LEANS if follows_up else fault_of_question(question)):
            dropped[fault] += 1
        elif question:
            wordings.setdefault(question_key(question), Counter())[question] += 1
    findings.raise_problems()
    if not (wordings or dropped):
        raise findings.error("it has no questions. Write one on each line.")
    dropped[Fault.REPEATS] += sum(each.total() - 1 for each in wordings.values())
    often_first = sorted(wordings.values(), key=lambda each: -each.total())
    return [each.most_common(1)[0][0] for each in often_first]


def _queries(path: Path, findings: Findings) -> Iterator[Query]:
    if suffix_of(path) in ("", ".txt", ".log"):
        lines = map(as_text, read_text(path, findings).splitlines())
        yield from (Query(line) for line in lines if not role_in(_COLUMNS, line))
        return
    names: dict[str, None] = {}
    for place, fields in read_table(path, partial(role_in, _COLUMNS), findings):
        names |= dict.fromkeys(fields)
        cells = {role: fields[name] for role, name in first_named(_COLUMNS, fields).items()}
        try:
            yield query_in(cells.get("question", ""), cells.get("history"), fields, set())
        except ValueError as error:
            findings.problems.append(f"{place} has a cell that {error}")
    if names and "question" not in first_named(_COLUMNS, names):
        raise findings.error(
            f"no column holds the questions. The columns are {some(list(names), 12)}. "
            "Name one of them question, or give a .txt file with a question on each line."
        )

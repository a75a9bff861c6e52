"""Have a model draft a golden set from your documents, or from logged questions."""

import argparse
import csv
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from pytest_rag.base.errors import Halt, UsageError
from pytest_rag.base.files import unwritable
from pytest_rag.base.text import one_line, plural, printable
from pytest_rag.benchmarks.golden.corpus import read_corpus
from pytest_rag.cli.drafting.drafter import UNANSWERABLE, Drafter, Row
from pytest_rag.cli.drafting.logged import read_questions
from pytest_rag.cli.judge_options import add_judge_arguments, judge_settings
from pytest_rag.model.corpus import Corpus
from pytest_rag.model.score import JudgeUsage
from pytest_rag.reading.findings import Findings
from pytest_rag.reading.own_tables import DRAFT_ORIGIN, guarded, list_cell
from pytest_rag.reports.json_file import json_line
from pytest_rag.reports.phrases import judge_usage
from pytest_rag.run.catalog import Catalog
from pytest_rag.run.session import Run

_DEFAULT_COUNT = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--corpus", "--rag-corpus", metavar="PATH", help="a folder or table of documents"
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("golden.csv"),
        metavar="FILE",
        help="a new .csv or .jsonl file (default: golden.csv)",
    )
    parser.add_argument(
        "--count",
        type=int,
        metavar="N",
        help=f"how many rows (default: {_DEFAULT_COUNT}, or one for each logged question)",
    )
    parser.add_argument(
        "--questions", type=Path, metavar="FILE", help="logged questions: lines, or a table"
    )
    add_judge_arguments(parser)


def run(options: argparse.Namespace) -> int:
    settings = judge_settings(options, "corpus")
    _check(options)
    if settings.corpus is None:
        raise UsageError("Name the documents to draft from, as in --corpus=docs.")
    if settings.judge is None:
        raise UsageError(
            "Name the model that drafts with --judge=MODEL or rag_judge, and a server other than "
            "OpenAI with --judge-url."
        )
    with closing(Run(settings, Catalog.discover())) as this_run:
        judge, notices = this_run.judge(settings), this_run.store.notices
        judge.check_ready()
        corpus = read_corpus(settings.corpus, notices)
        drafter = Drafter(judge, settings.concurrency)
        rows = _draft(drafter, corpus, options, notices)
    lines = list(_account(drafter, notices))
    if is_usable := any(row.quote for row in rows):
        origin = "logged question with model-written gold" if options.questions else "model-written"
        _write(options.output, rows, f"{origin} ({settings.judge})")
        lines += _describe(rows, corpus, options.output)
    print(printable("\n".join(lines)), flush=True)
    if drafter.halt:
        advice = f" Delete {options.output} first, since it is never overwritten." * is_usable
        raise Halt(f"{drafter.halt}{advice}")
    if not is_usable:
        raise Halt(f"No row is usable, so nothing was written: {_why_none(drafter, rows)}.")
    return 0


def _check(options: argparse.Namespace) -> None:
    output = options.output
    if os.path.lexists(output):
        raise UsageError(f"{output} exists, and is never overwritten. Name another --output.")
    if output.suffix.lower() not in (".csv", ".jsonl"):
        raise UsageError(f"--output can't be {output}. Name a .csv or .jsonl file.")
    if options.count is not None and options.count < 1:
        raise UsageError(f"--count can't be {options.count}. Write a number from 1.")


def _draft(
    drafter: Drafter, corpus: Corpus, options: argparse.Namespace, notices: list[str]
) -> list[Row]:
    if options.questions:
        findings = Findings(options.questions.name, notices)
        questions = read_questions(options.questions, findings, drafter.dropped)
        count = min(options.count or len(questions), len(questions))
        if count < len(questions):
            findings.notice(f"--count took the {count:,} most asked of {len(questions):,}.")
        drafting = drafter.answered_rows(corpus, questions[:count])
    else:
        count = options.count or _DEFAULT_COUNT
        drafting = drafter.new_rows(corpus, count)
    rows = list(tqdm(drafting, "Drafting", total=count, unit="row", disable=None))
    if 0 < len(rows) < count and not (options.questions or drafter.halt):
        notices.append(
            f"There are fewer than {count:,} rows: the documents hold too little text, or too "
            "many rows were dropped. A larger --count pays only for the further calls."
        )
    return rows


def _write(path: Path, rows: Sequence[Row], origin: str) -> None:
    has_review = any(row.review for row in rows)
    records = [
        {
            "question": row.question,
            "answer": [row.answer] if row.answer else [],
            "evidence": [row.quote] if row.quote else [],
            "doc_ids": [row.document] if row.document else [],
            **({"review": row.review, "suggestion": row.suggestion} if has_review else {}),
            DRAFT_ORIGIN: origin,
        }
        for row in rows
    ]
    is_csv = path.suffix.lower() == ".csv"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Without a byte order mark, Excel reads the file in the machine's legacy encoding.
        with path.open("x", encoding="utf-8-sig" if is_csv else "utf-8", newline="") as stream:
            if is_csv:
                cells = (map(_cell, record.values()) for record in records)
                csv.writer(stream).writerows([records[0], *cells])
            else:
                stream.writelines(f"{json_line(record)}\n" for record in records)
    except OSError as error:
        raise unwritable(path, error) from error


def _cell(value: Sequence[str]) -> str:
    return guarded(value) if isinstance(value, str) else list_cell(value)


def _account(drafter: Drafter, notices: Sequence[str]) -> Iterator[str]:
    if dropped := +drafter.dropped:
        yield f"Dropped {plural(dropped.total(), 'row')}:"
        yield from (f"{count:>7,}  {fault.value}" for fault, count in dropped.most_common())
    if drafter.failure:
        yield f"The last failed call: {one_line(drafter.failure, 400)}"
    usage = JudgeUsage.total(drafter.usages) or JudgeUsage()
    yield f"Judge: {judge_usage(usage)}"
    yield from (f"Note: {notice}" for notice in (*notices, *usage.notices))


def _describe(rows: Sequence[Row], corpus: Corpus, output: Path) -> Iterator[str]:
    used = len({row.document for row in rows if row.document})
    documents = f"{used:,} of {plural(len(corpus), 'document')}"
    yield f"Wrote {plural(len(rows), 'row')} from {documents} to {output}."
    for remark, count in Counter(row.review for row in rows if row.review).most_common():
        yield f"{count:>7,}  marked for review, with no gold answer: {remark}"
    yield "The gold is model-written. Run it, and review it in the report."


def _why_none(drafter: Drafter, rows: Sequence[Row]) -> str:
    if rows:
        return f"each question is {UNANSWERABLE}. Check --corpus, or try a stronger model"
    if dropped := +drafter.dropped:
        ((fault, _),) = dropped.most_common(1)
        return f"most often, {fault.value}. Try a stronger model, or other documents or questions"
    return "the documents hold no text to ask about. A scanned PDF has none"

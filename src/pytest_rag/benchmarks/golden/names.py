"""What people and other tools call each column."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from pytest_rag.reading.cells import name_key


def keys(names: str) -> tuple[str, ...]:
    return tuple(map(name_key, names.split()))


CLEAR = {
    "id": keys("id case_id question_id query_id qid test_id test_case_id q_uid"),
    "question": keys(
        "question questions query queries user_input question_text query_text user_question "
        "user_query"
    ),
    "answer": keys(
        "answer answers expected_output expected_answer expected_answers expected_response "
        "expected_responses expected expected_result ground_truth ground_truths "
        "ground_truth_answer gold gold_answer gold_answers golden_answer golden_answers "
        "reference_answer reference_answers correct_answer ideal ideal_answer ideal_response "
        "accepted_answers"
    ),
    "evidence": keys(
        "evidence reference_contexts reference_context ground_truth_context "
        "ground_truth_contexts expected_context expected_contexts gold_context gold_contexts "
        "gold_passage gold_passages gold_evidence supporting_passages evidence_list"
    ),
    "doc_ids": keys(
        "doc_ids doc_id document_ids document_id reference_context_ids relevant relevant_ids "
        "relevant_docs relevant_doc_ids relevant_documents gold_docs gold_doc_ids expected_docs "
        "expected_doc_ids expected_documents expected_source expected_sources source_file "
        "source_files source_doc source_docs source_document source_documents"
    ),
    "content": keys("content"),
    "answerable": keys("answerable is_answerable unanswerable is_unanswerable is_impossible"),
    "must_pass": keys("must_pass"),
    "tests": keys("tests test_list"),
}
"""The plain name, then the names that can mean nothing else."""

VAGUE = {
    "id": keys("uid uuid"),
    "question": keys("input inputs prompt q"),
    "answer": keys("reference references target a"),
    "evidence": keys("context passage passages quote"),
    "doc_ids": keys(
        "source sources document documents doc docs doc_name document_name source_url url file "
        "file_name"
    ),
}
"""Taken, in this order, only where no column has a clear name."""

NEGATED = keys("unanswerable is_unanswerable is_impossible")

RECORDED = {
    "answer": keys(
        "actual_output actual_answer actual_response actual generated_answer generated_response "
        "predicted_answer prediction prediction_text model_output model_response bot_answer "
        "response output reply"
    ),
    "contexts": keys(
        "retrieval_context retrieval_contexts retrieved_contexts retrieved_context contexts "
        "retrieved_chunks retrieved retrieved_docs retrieved_documents"
    ),
    "doc_ids": keys("retrieved_context_ids retrieved_doc_ids retrieved_ids"),
}
"""What a system returned. It is never gold and never a label."""

_ROLES = {key: role for table in (VAGUE, CLEAR) for role, known in table.items() for key in known}


@lru_cache(maxsize=4096)
def role_of(name: str) -> str | None:
    """The plain name for a column's name."""
    return _ROLES.get(answer_stem(name) or name_key(name))


def answer_stem(name: str) -> str | None:
    """For answer_1, answer_2 and so on, which are one column with several answers."""
    numbered = re.fullmatch(r"(\D+)\d\d?", name_key(name))
    return numbered[1] if numbered and numbered[1] in CLEAR["answer"] else None


def first_named(table: Mapping[str, tuple[str, ...]], names: Iterable[str]) -> dict[str, str]:
    """For each entry of the table, the column that has the earliest of its names."""
    by_key = {name_key(name): name for name in names}
    return {
        role: by_key[key]
        for role, known in table.items()
        for key in reversed(known)
        if key in by_key
    }


def role_in(table: Mapping[str, tuple[str, ...]], name: str) -> str | None:
    return next((role for role, known in table.items() if name_key(name) in known), None)

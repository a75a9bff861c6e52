"""What people and other tools call each column."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from pytest_rag.benchmarks.golden.layouts import LAYOUTS
from pytest_rag.reading.cells import name_key


def keys(names: str) -> tuple[str, ...]:
    return tuple(map(name_key, names.split()))


CLEAR = {
    "id": keys("id case_id question_id query_id qid test_id test_case_id q_uid"),
    "question": keys(
        "question questions query queries user_input question_text query_text user_question "
        "user_query"
    ),
    "history": keys(
        "history chat_history conversation_history message_history dialog_history "
        "dialogue_history previous_messages previous_turns prior_messages prior_turns"
    ),
    "answer": keys(
        "answer answers expected_output expected_answer expected_answers expected_response "
        "expected_responses expected expected_result ground_truth ground_truths "
        "ground_truth_answer gold gold_answer gold_answers golden_answer golden_answers "
        "reference_answer reference_answers correct_answer ideal ideal_answer ideal_response "
        "accepted_answers truth reference_response generation_gt"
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
        "source_files source_doc source_docs source_document source_documents retrieval_gt"
    ),
    "content": keys("content"),
    "answerable": keys("answerable is_answerable unanswerable is_unanswerable is_impossible"),
    "must_pass": keys("must_pass"),
    "must_contain": keys("must_contain"),
    "must_not_contain": keys("must_not_contain"),
    "tests": keys("tests test_list"),
}
"""The plain name, then the names that can mean nothing else."""

VAGUE = {
    "id": keys("uid uuid"),
    "question": keys("input inputs prompt q"),
    "history": keys("messages conversation conversations turns dialog dialogue"),
    "answer": keys("reference references target a"),
    "evidence": keys("context passage passages quote"),
    "doc_ids": keys(
        "source sources document documents doc docs doc_name document_name source_url url file "
        "file_name"
    ),
}
"""Taken, in this order, only where no column has a clear name."""

GOLD = (
    *("answer", "evidence", "doc_ids", "answerable", "tests"),
    *("must_pass", "must_contain", "must_not_contain"),
)
WEAK = keys("truth reference_response generation_gt")
"""Clear, unless the file has another column of gold answers."""
NEGATED = keys("unanswerable is_unanswerable is_impossible")

LIKE_PHRASES = {
    "must_contain": keys(
        "must_include must_mention must_contain_all should_contain answer_contains "
        "required_phrases expected_keywords"
    ),
    "must_not_contain": keys(
        "must_not_include must_not_mention must_not_say must_exclude must_avoid "
        "should_not_contain forbidden forbidden_phrases"
    ),
}
"""They may as well hold ids or descriptions, so they get a notice and stay labels."""

SPEAKERS = {
    name: speaker
    for speaker, names in {
        "user": "user human customer client q question query input inputs prompt user_input "
        "user_message",
        "assistant": "assistant ai bot chatbot agent support model gpt a answer response reply "
        "output outputs actual_output assistant_message",
        "system": "system developer",
        "tool": "tool function",
    }.items()
    for name in keys(names)
}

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

OF_LAYOUTS = {layout.column_for(role): role for layout in LAYOUTS for role in layout.columns}
"""The columns that other tools' layouts are read into."""


@lru_cache(maxsize=4096)
def role_of(name: str) -> str | None:
    """The plain name for a column's name."""
    if name in OF_LAYOUTS:
        return OF_LAYOUTS[name] if OF_LAYOUTS[name] in CLEAR else None
    return _ROLES.get(answer_stem(name) or name_key(name))


def answer_stem(name: str) -> str | None:
    """For answer_1, answer_2 and so on, which are one column with several answers."""
    numbered = re.fullmatch(r"(\D+)\d\d?", name_key(name))
    return numbered[1] if numbered and numbered[1] in CLEAR["answer"] else None


def first_named(table: Mapping[str, tuple[str, ...]], names: Iterable[str]) -> dict[str, str]:
    """For each entry of the table, the column that has the earliest of its names."""
    by_key = {name_key(OF_LAYOUTS.get(name, name)): name for name in names}
    return {
        role: by_key[key]
        for role, known in table.items()
        for key in reversed(known)
        if key in by_key
    }


def role_in(table: Mapping[str, tuple[str, ...]], name: str) -> str | None:
    key = name_key(OF_LAYOUTS.get(name, name))
    return next((role for role, known in table.items() if key in known), None)
